import { CHECK_STATUS, NUMBER, scene } from "../../../support/github/scene.js";
import { eventually } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

function deferred() {
  let resolve;
  return { promise: new Promise((settle) => (resolve = settle)), resolve };
}

const sizeOf = ({ query }) => query.match(/\bp\d+:/g).length;
const answered = ({ agents }) =>
  agents.filter(({ metadata, errors }) => metadata[CHECK_STATUS] === "passing" && !errors).length;
const stale = ({ agents }, reason) =>
  agents.filter(({ metadata, errors }) => metadata[NUMBER] && reason.test(errors?.[NUMBER])).length;

test("one table shows 50 worktrees' pull requests for 6 requests at most, and again for none", async (t) => {
  const { github, cli, growFleet } = await scene(t, { latency: 300 });
  growFleet(50);
  const { stdout } = await cli(["list"]);
  for (let number = 1; number < 50; number++) {
    t.regex(stdout, new RegExp(`^agent-${number} .* #?${number} .*passing`, "m"));
  }
  t.regex(stdout, /^app .* #?50 .*passing/m);
  const { length } = github.requests;
  t.true(length <= 6);
  t.is((await cli(["list"])).stdout, stdout);
  t.is(github.requests.length, length);
});

test("a crowd of callers and local work that trickles in cost no more requests", async (t) => {
  const { github, host, growFleet } = await scene(t);
  growFleet(30);
  let delay = 0;
  const collect = () => new Promise((resolve) => setTimeout(resolve, (delay += 10) % 300));
  const { list, host: running } = await host({
    plugins: [{ apiVersion: 1, name: "slow", setup: () => ({ collect }) }],
  });
  const [first] = await Promise.all([
    list(),
    list(),
    running.getMetadata("agent-7"),
    running.listAgents(),
  ]);
  t.is(answered(first), 30);
  await list();
  t.true(github.requests.length <= 4);
  t.is(Math.max(...github.requests.map(sizeOf)), 25);
});

test("55 workspaces keep their last values when the quota runs out", async (t) => {
  const { github, host, growFleet } = await scene(t);
  growFleet(55);
  const { list } = await host();
  t.is(answered(await list()), 55);
  t.true(github.requests.splice(0).length <= 6);

  github.quota.remaining = 0;
  t.is(stale(await list({ forceRefresh: true }), /rate limit/), 55);
  t.is(stale(await list(), /rate limit/), 55);
  t.is(github.requests.length, 1);
});

test("batches that GitHub gives up on are split until they succeed", async (t) => {
  const { github, host, growFleet } = await scene(t);
  growFleet(12);
  const refusals = [
    { status: 502 },
    { body: { errors: [{ type: "RESOURCE_LIMITS_EXCEEDED", message: "Too much" }] } },
  ];
  github.intercept = (request) => (sizeOf(request) > 4 ? refusals.shift() : undefined);
  const { list } = await host();
  t.is(answered(await list()), 12);
  t.deepEqual(github.requests.map(sizeOf).slice(0, 3), [12, 6, 3]);

  github.requests.length = 0;
  github.intercept = () => ({ status: 504 });
  t.is(stale(await list({ forceRefresh: true }), /HTTP 504/), 12);
  t.deepEqual(
    github.requests.map(sizeOf),
    [6, 3, 1],
    "eight good batches had doubled the size again",
  );
});

test("a silent GitHub is waited for once, and the last values are served", async (t) => {
  const { github, host, growFleet } = await scene(t);
  growFleet(30);
  await (await host()).list();
  github.requests.length = 0;
  github.intercept = () => "hang";
  const { list } = await host({ options: { ttl: 0 }, config: { timeouts: { collection: 5 } } });
  const reason = /: github\.com did not answer in 4 s; raise timeouts\.collection/;
  t.is(stale(await list(), reason), 30);
  t.is(stale(await list({ forceRefresh: true }), reason), 30);
  const [unanswered, ...others] = github.requests.splice(0);
  t.deepEqual(others, []);

  github.intercept = () => undefined;
  t.is(answered(await (await host()).list({ forceRefresh: true })), 30);
  t.is(sizeOf(github.requests[0]), sizeOf(unanswered) >> 1, "the next process sends less");
});

test("an answer that comes after the list has ended still fills the cache", async (t) => {
  const { github, host } = await scene(t);
  const pull = github.pullRequest({ checks: [{ name: "test" }] });
  const { promise: released, resolve: release } = deferred();
  github.before = ({ variables }) => variables.id0 && released;
  const { list } = await host({ config: { timeouts: { collection: 4 } } });
  const [{ metadata, errors }] = (await list()).agents;
  t.is(metadata[NUMBER], pull.number);
  t.deepEqual(Object.keys(errors), [CHECK_STATUS]);
  t.regex(errors[CHECK_STATUS], /did not answer.*timeouts\.collection/);

  release();
  await eventually(async () => answered(await list()));
  t.is(github.requests.length, 2);
});

test("slow checks are asked for a few at a time, down to one", async (t) => {
  const { github, host, growFleet } = await scene(t, { latencyOfChecks: 60, timeLimit: 100 });
  growFleet(8);
  t.is(answered(await (await host()).list()), 8);
  t.deepEqual(github.requests.map(sizeOf).slice(0, 4), [8, 6, 3, 1]);
});

test("a repository that the token cannot see fails alone", async (t) => {
  const { box, host, growFleet } = await scene(t);
  growFleet(2);
  box.repository("private");
  box.git("private", "remote", "add", "origin", "https://github.com/acme/private");
  const result = await (await host({ paths: ["app", "private"] })).list();
  t.is(answered(result), 2);
  t.regex(result.agents.find(({ name }) => name === "private").errors[NUMBER], /acme\/private/);
});
