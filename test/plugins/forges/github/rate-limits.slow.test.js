import { NUMBER, scene } from "../../../support/github/scene.js";
import { eventually } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const inAnHour = Math.ceil(Date.now() / 1000) + 3600;
const typed = (type) => ({ body: { errors: [{ type, message: "Slow down" }] } });

/** Each refusal, and for how many seconds it stops all requests. */
const REFUSALS = {
  "an error of type RATE_LIMIT": [typed("RATE_LIMIT"), 60],
  "an error of type RATE_LIMITED": [typed("RATE_LIMITED"), 60],
  "a secondary limit": [{ status: 403, body: { message: "A secondary rate limit" } }, 60],
  "retry-after in seconds": [{ status: 403, headers: { "retry-after": "300" } }, 300],
  "retry-after as a date": [
    { status: 429, headers: { "retry-after": new Date(inAnHour * 1000).toUTCString() } },
    3600,
  ],
  "an empty quota": [
    { status: 403, headers: { "x-ratelimit-remaining": 0, "x-ratelimit-reset": inAnHour } },
    3600,
  ],
};

const secondsOfPause = (error) => (Date.parse(/after (\S+)$/.exec(error)[1]) - Date.now()) / 1000;

for (const [name, [reply, seconds]] of Object.entries(REFUSALS)) {
  test(`${name} pauses the host for every process, even a forced refresh`, async (t) => {
    const { github, field, host } = await scene(t, { intercept: () => reply });
    const { error } = await field(NUMBER);
    t.regex(error, /^the rate limit of github\.com is reached; asking again after/);
    t.true(secondsOfPause(error) > seconds / 2 && secondsOfPause(error) <= seconds + 1);
    t.is((await (await host()).field(NUMBER, { forceRefresh: true })).error, error);
    t.is(github.requests.length, 1);
  });
}

test("answers resume when a pause ends, and a second refusal doubles the wait", async (t) => {
  const replies = [{ status: 429, headers: { "retry-after": "1" } }, undefined, { status: 429 }];
  const { github, host } = await scene(t, { intercept: () => replies.shift() });
  const { field } = await host({ options: { ttl: 0 } });
  await eventually(async () => !(await field(NUMBER)).error);
  t.is(github.requests.length, 2);
  const seconds = secondsOfPause((await field(NUMBER)).error);
  t.true(seconds > 60 && seconds <= 120);
});

test("a tenth of the quota is left for the agents, and another token has its own", async (t) => {
  const { github, field } = await scene(t);
  github.pullRequest({});
  github.quota.remaining = 502;
  t.deepEqual(await field(NUMBER), { value: 1 });
  const spared = await field(NUMBER);
  t.is(spared.value, 1);
  t.regex(spared.error, /left for agents/);
  t.is(github.quota.remaining, 500);
  t.regex((await field(NUMBER, { env: { GH_TOKEN: "another" } })).error, /rejected the token/);
  t.deepEqual(await field(NUMBER, { options: { reserve: 5 } }), { value: 1 });
});

test("an answer that spends the last point is a success", async (t) => {
  const { github, field } = await scene(t);
  github.pullRequest({ checks: [{ name: "test" }] });
  github.quota.remaining = 2;
  t.deepEqual(await field("pull_request_check_status", { options: { reserve: 0 } }), {
    value: "passing",
  });
});
