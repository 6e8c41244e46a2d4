import nock from "nock";
import { readFileSync } from "node:fs";
import { CASSETTES, collectFor, recordAll } from "../../../support/github/cassettes.js";
import { startGitHub } from "../../../support/github/index.js";
import { NUMBER } from "../../../support/github/scene.js";
import { test } from "../../../support/test.js";

/** Replays a cassette with the network locked. A query that has changed since matches nothing. */
async function replay(t, name) {
  const { scenario, calls } = JSON.parse(readFileSync(new URL(`${name}.json`, CASSETTES), "utf8"));
  const github = await startGitHub(t);
  if (!nock.isActive()) nock.activate();
  nock.disableNetConnect();
  t.teardown(() => {
    nock.cleanAll();
    nock.enableNetConnect();
  });
  nock.define(calls.map((call) => ({ ...call, scope: new URL(github.url).origin })));
  const { data } = await collectFor(scenario, github);
  t.deepEqual(nock.pendingMocks(), []);
  t.deepEqual(github.requests, []);
  return { data, replies: calls.map(({ response }) => response.data.p0) };
}

for (const name of ["open-pull-request", "pull-request-by-number"]) {
  test(`the cassette ${name} fills every field`, async (t) => {
    const { data, replies } = await replay(t, name);
    const details = replies.find((reply) => reply.headRefOid);
    t.deepEqual(
      Object.values(data).flatMap(({ error }) => error ?? []),
      [],
    );
    t.true(data.pull_request_url.value.endsWith(`/pull/${data[NUMBER].value}`));
    t.is(data.pull_request_head_commit.value, details.headRefOid);
    t.is(data.pull_request_mergeable.value, details.mergeable.toLowerCase());
  });
}

test("the cassette no-pull-request reads as none", async (t) => {
  t.like((await replay(t, "no-pull-request")).data[NUMBER], { value: null, error: undefined });
});

test("the cassette missing-repository reads as a failure", async (t) => {
  t.regex((await replay(t, "missing-repository")).data[NUMBER].error, /Could not resolve/);
});

test("a recording holds neither the token nor a cookie", async (t) => {
  const github = await startGitHub(t);
  github.pullRequest({ title: `Remove ${github.token}` });
  const text = JSON.stringify(await recordAll(github, { repository: "acme/app", branch: "feat" }));
  t.true(text.includes("Remove [secret]"));
  t.notRegex(text, new RegExp(`${github.token}|cookie|authorization`, "i"));
});
