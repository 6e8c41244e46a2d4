import { existsSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { CHECK_STATUS, NUMBER, scene } from "../../../support/github/scene.js";
import { MINUTE, passTime } from "../../../support/forges/scene.js";
import { eventually } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const CACHE = "home/.cache/fleetmeta/plugins/github-pr";
const HEAD = "pull_request_head_commit";
const MERGEABLE = "pull_request_mergeable";
const cached = { options: { ttl: 600 } };

test("a running host answers from memory until it is told to refresh", async (t) => {
  const { github, host } = await scene(t);
  const pull = github.pullRequest({ checks: [{ name: "test" }] });
  const { list } = await host(cached);
  const first = await list();
  pull.checks = [{ name: "test", conclusion: "FAILURE" }];
  t.deepEqual(await list(), first);
  t.is(github.requests.length, 2);
  t.is((await list({ forceRefresh: true })).agents[0].metadata[CHECK_STATUS], "failing");
});

test("an answer is asked for again once its TTL ends", async (t) => {
  const { github, host } = await scene(t);
  const { field } = await host({ options: { ttl: "200ms" } });
  t.deepEqual(await field(NUMBER), { value: null });
  github.pullRequest({});
  t.is(await eventually(async () => (await field(NUMBER)).value), 1);
});

test("a new commit and a branch switch show at once", async (t) => {
  const { box, github, git, host } = await scene(t);
  const pull = github.pullRequest({ number: 1 });
  github.pullRequest({ number: 2, branch: "other" });
  const { field } = await host(cached);
  t.is((await field(NUMBER)).value, 1);
  pull.commit = box.commit("app", { "more.txt": "" });
  t.is((await field(HEAD)).value, pull.commit);
  git("switch", "--create", "other");
  t.is((await field(NUMBER)).value, 2);
});

test("a push shows at once, in a running host and in the next process", async (t) => {
  const { box, github, git, commit, host, value } = await scene(t);
  const pull = github.pullRequest({ commit, checks: [{ name: "test", conclusion: "FAILURE" }] });
  const push = (pushed) => {
    git("update-ref", "refs/remotes/origin/feat", pushed);
    Object.assign(pull, { commit: pushed, checks: [{ name: "test", status: "QUEUED" }] });
  };
  const fix = box.commit("app", { "fix.txt": "" });
  const { field, list } = await host(cached);
  t.is((await field(CHECK_STATUS)).value, "failing");
  t.deepEqual(await list(), await list());
  t.is(github.requests.length, 2);
  push(fix);
  t.is((await field(CHECK_STATUS)).value, "pending");

  const next = box.commit("app", { "next.txt": "" });
  t.is(await value(HEAD, cached), fix);
  push(next);
  t.is(await value(HEAD, cached), next);
});

test("a push that GitHub has yet to notice is asked about again", async (t) => {
  const { box, github, git, commit, value } = await scene(t);
  const pull = github.pullRequest({ commit });
  const fix = box.commit("app", { "fix.txt": "" });
  git("update-ref", "refs/remotes/origin/feat", fix);
  t.is(await value(HEAD, cached), commit);
  pull.commit = fix;
  t.is(await value(HEAD, cached), fix);
});

test("the lack of checks is not cached for long after a push, but is later", async (t) => {
  const { github, commit, value } = await scene(t);
  const pull = github.pullRequest({ commit, updatedAt: new Date().toISOString() });
  t.is(await value(CHECK_STATUS, cached), null);
  passTime(t, 4 * MINUTE);
  t.is(await value(CHECK_STATUS, cached), null);
  pull.checks = [{ name: "test", conclusion: "FAILURE" }];
  passTime(t, MINUTE / 3);
  t.is(await value(CHECK_STATUS, cached), "failing");

  pull.checks = [];
  passTime(t, 10 * MINUTE);
  t.is(await value(CHECK_STATUS, cached), null);
  github.requests.length = 0;
  passTime(t, 5 * MINUTE);
  t.is(await value(CHECK_STATUS, cached), null);
  t.is(github.requests.length, 0);
});

test("a running host notices when the time for checks to start is over", async (t) => {
  const { box, github, git, host } = await scene(t);
  box.env.GIT_COMMITTER_DATE = "2026-01-01T00:00:00Z";
  const commit = box.commit("app", { "old.txt": "" });
  git("update-ref", "refs/remotes/origin/feat", commit);
  const pull = github.pullRequest({ commit });
  const { field } = await host(cached);
  github.before = () => {
    pull.updatedAt = new Date(Date.now() - 5 * MINUTE + 3000).toISOString();
  };
  t.is((await field("attention")).value, null);
  t.is(await eventually(async () => (await field("attention")).value), "ready_to_merge");
});

test("an update that is older than the commit is not taken for its push", async (t) => {
  const { github, git, commit, host } = await scene(t);
  git("update-ref", "refs/remotes/origin/feat", commit);
  github.pullRequest({ commit, updatedAt: "2026-01-01T00:00:00Z" });
  const { field } = await host(cached);
  t.is((await field("attention")).value, null);
  passTime(t, 5 * MINUTE);
  t.is((await field("attention")).value, "ready_to_merge");
});

for (const base of ["main", "release/2"]) {
  test(`mergeability is asked for again once ${base} has moved`, async (t) => {
    const { github, git, commit, host, value } = await scene(t);
    const move = (to) => git("update-ref", `refs/remotes/origin/${base}`, to);
    move("main");
    const pull = github.pullRequest({ commit, base, checks: [{ name: "test" }] });
    const { field } = await host(cached);
    t.is((await field(MERGEABLE)).value, "mergeable");
    pull.mergeable = "CONFLICTING";
    git("update-ref", "refs/remotes/origin/another", commit);
    t.is((await field(MERGEABLE)).value, "mergeable");
    move(git("commit-tree", "-p", "main", "-m", "Moved", "main^{tree}"));
    t.is((await field(MERGEABLE)).value, "conflicting");

    pull.mergeable = "MERGEABLE";
    t.is(await value(MERGEABLE, cached), "conflicting");
    move("main");
    t.is(await value(MERGEABLE, cached), "mergeable");
  });
}

test("a merge that one workspace sees renews the others' mergeability, without a fetch", async (t) => {
  const { github, git, commit, host } = await scene(t);
  git("worktree", "add", "--quiet", "-b", "first", "../first");
  const checks = [{ name: "test" }];
  const first = github.pullRequest({ commit, checks, branch: "first" });
  const second = github.pullRequest({ commit, checks });
  const running = await host(cached);
  await running.list();
  t.is((await running.field(MERGEABLE)).value, "mergeable");
  first.state = "MERGED";
  second.mergeable = "CONFLICTING";
  await running.host.getMetadata("first", { fields: [NUMBER], forceRefresh: true });
  t.is((await running.field(MERGEABLE)).value, "conflicting");
});

test("a branch that is behind its pull request costs no further request", async (t) => {
  const { box, github, git, value } = await scene(t);
  const theirs = box.commit("app", { "theirs.txt": "" });
  github.pullRequest({ commit: theirs });
  git("update-ref", "refs/remotes/origin/feat", theirs);
  git("reset", "--hard", "HEAD~");
  t.is(await value(HEAD, cached), theirs);
  t.is(await value(HEAD, cached), theirs);
  t.is(github.requests.length, 2);
});

test("a failure serves the last value as stale, and is not kept like a value", async (t) => {
  const { github, host } = await scene(t);
  github.pullRequest({});
  const { field } = await host(cached);
  const before = new Date().toISOString();
  await field(NUMBER);
  const after = new Date().toISOString();

  github.intercept = () => ({ status: 500, body: "<html>Unicorn!</html>" });
  const stale = await field(NUMBER, { forceRefresh: true });
  t.like(stale, { value: 1, error: "github.com answered HTTP 500 without data" });
  t.true(before <= stale.stale_since && stale.stale_since <= after);
  github.intercept = () => undefined;
  t.deepEqual(await field(NUMBER), { value: 1 });
});

test("no kind of failure reads as no pull request", async (t) => {
  const { github, git, field } = await scene(t);
  const replies = [
    { status: 403, body: { message: "Forbidden" } },
    { status: 502 },
    { body: "not JSON" },
    { body: { data: {} } },
    { body: { data: { p0: { pullRequests: "none" } } } },
    { body: { data: null, errors: [{ message: "Something went wrong" }] } },
  ];
  for (const reply of replies) {
    github.intercept = () => reply;
    t.like(await field(NUMBER), { value: null, stale_since: undefined });
    t.regex((await field(NUMBER)).error, /^github\.com (answered|gave)/);
  }
  github.intercept = () => undefined;
  git("remote", "set-url", "origin", "https://github.com/acme/private");
  t.regex((await field(NUMBER)).error, /Could not resolve to a Repository/);
  github.intercept = () => "drop";
  t.regex((await field(NUMBER)).error, /^cannot reach github\.com: /);
});

test("another branch's pull request is never served as this one's last value", async (t) => {
  const { github, git, field } = await scene(t);
  github.pullRequest({});
  await field(NUMBER);
  github.intercept = () => ({ status: 500 });
  git("switch", "--create", "other");
  t.like(await field(NUMBER), { value: null, stale_since: undefined });
});

test("a failure that repeats is retried less often than it is asked about", async (t) => {
  const { github, host } = await scene(t, { intercept: () => ({ status: 500 }) });
  const { field } = await host(cached);
  for (let asked = 0; asked < 20; asked++) t.truthy((await field(NUMBER)).error);
  t.true(github.requests.length < 6);
});

test("when only the second request fails, the pull request is fresh and its checks stale", async (t) => {
  const { github, collect } = await scene(t);
  github.pullRequest({ checks: [{ name: "test" }] });
  await collect();
  github.intercept = ({ variables }) => (variables.id0 ? { status: 500 } : undefined);
  const { data } = await collect();
  t.like(data, { [NUMBER]: { value: 1, error: undefined }, [CHECK_STATUS]: { value: "passing" } });
  t.truthy(data[CHECK_STATUS].stale_since);
});

test("a cache file that is damaged or of another version is passed over", async (t) => {
  const { box, github, value } = await scene(t);
  github.pullRequest({});
  await value(NUMBER, cached);
  const file = box.path(CACHE, readdirSync(box.path(CACHE))[0]);
  for (const text of [
    '{"version":2,"comm',
    '{"version":1,"value":{}}',
    '{"version":2,"commit":7}',
  ]) {
    writeFileSync(file, text);
    t.is(await value(NUMBER, cached), 1);
  }
  t.is(github.requests.length, 8);
});

test("a cache that cannot be written still spares GitHub", async (t) => {
  const { box, github, host } = await scene(t);
  github.pullRequest({});
  box.write("home", { ".cache": "a file in the folder's place" });
  const { field } = await host({ ...cached, watch: false });
  t.deepEqual([await field(NUMBER), await field(NUMBER)], [{ value: 1 }, { value: 1 }]);
  t.is(github.requests.length, 2);
});

test("cache files are removed after two weeks", async (t) => {
  const { box, value } = await scene(t);
  box.write(CACHE, { "old.json": "", "recent.json": "" });
  utimesSync(box.path(CACHE, "old.json"), 0, 0);
  await value(NUMBER);
  t.false(existsSync(box.path(CACHE, "old.json")));
  t.true(existsSync(box.path(CACHE, "recent.json")));
});

test("a cached value of the wrong type, or from an absurd time, is a miss", async (t) => {
  const { box, github, field } = await scene(t);
  github.pullRequest({});
  await field(NUMBER, cached);
  const file = box.path(CACHE, readdirSync(box.path(CACHE))[0]);
  const intact = readFileSync(file, "utf8");
  const at = Date.now();
  github.intercept = () => ({ status: 500 });
  for (const [name, reading] of [
    [NUMBER, { known: { value: "one", at } }],
    [NUMBER, { known: { value: 1, at: 1e300 } }],
    [NUMBER, { known: { value: 1, at: -1 } }],
    [NUMBER, {}],
    [CHECK_STATUS, { known: { value: "green", at } }],
    ["pull_request_failing_checks", { known: { value: 7, at } }],
  ]) {
    const stored = JSON.parse(intact);
    stored.readings[name] = reading;
    writeFileSync(file, JSON.stringify(stored));
    t.deepEqual(await field(NUMBER, cached), {
      value: null,
      error: "github.com answered HTTP 500 without data",
    });
  }
});
