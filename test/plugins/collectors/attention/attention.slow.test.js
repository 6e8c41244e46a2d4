import { runCollector } from "fleetmeta/testing";
import * as z from "zod";
import { REMOTE, startGitHub } from "../../../support/github/index.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const FIELDS = ["attention", "attention_reason"];
const GREEN = { checks: [{ name: "test" }], reviewDecision: "APPROVED" };

async function verdictIn(box, scenario) {
  const values = await runCollector("attention", {
    sandbox: box,
    folder: "app",
    plugins: ["git", "github-pr"],
    fields: FIELDS,
    ...scenario,
  });
  return FIELDS.map((name) => values[name]);
}

/** A pushed branch with a pull request that is ready, unless `pull` says otherwise. */
async function withPullRequest(t, pull) {
  const box = sandbox(t);
  const github = await startGitHub(t);
  box.repository("app");
  box.git("app", "remote", "add", "origin", REMOTE);
  box.git("app", "update-ref", "refs/remotes/origin/main", "HEAD");
  box.git("app", "switch", "--create", "feat");
  const commit = box.commit("app", { a: "" });
  box.git("app", "update-ref", "refs/remotes/origin/feat", commit);
  const made = github.pullRequest({ commit, ...GREEN, ...pull });
  return {
    box,
    github,
    pull: made,
    verdict: () => verdictIn(box, { config: github.config, env: github.env }),
  };
}

test("a plain folder has no attention until it has a status", async (t) => {
  const box = sandbox(t);
  t.deepEqual(
    await runCollector("attention", { sandbox: box, folder: "app", plugins: ["git"] }),
    {},
  );
  await box.cli(["report", "waiting", "Which provider?"], { cwd: "app" });
  t.deepEqual(await verdictIn(box), ["needs_input", "Which provider?"]);
});

test("a merge that stopped on a conflict is a conflict", async (t) => {
  const box = sandbox(t);
  box.repository("app", { a: "1" });
  box.git("app", "branch", "feat");
  box.commit("app", { a: "2" });
  box.git("app", "switch", "feat");
  box.commit("app", { a: "3" });
  t.throws(() => box.git("app", "merge", "main"));
  t.deepEqual(await verdictIn(box), ["conflict", "Conflicts in 1 file; resolve them"]);
});

const REJECTED = { state: "CHANGES_REQUESTED", author: "reviewer", commit: "b".repeat(40) };
const CHANGES = { reviewDecision: "CHANGES_REQUESTED", mergeState: "BLOCKED", reviews: [REJECTED] };
const RERUN = [{ name: "test", conclusion: "FAILURE" }, { name: "test" }];

/** How the pull request differs from a ready one, its verdict, and a pattern for the reason. */
const PULL_REQUESTS = [
  [{}, "ready_to_merge", /^Checks pass, and approved/],
  [{ checks: [], reviewDecision: null }, "ready_to_merge", /^No checks, and no review/],
  [{ checks: [{ name: "li\nnt", conclusion: "FAILURE" }] }, "checks_failing", /: li nt;/],
  [{ checks: [{ name: "test", status: "IN_PROGRESS" }], mergeState: "BLOCKED" }, null],
  [CHANGES, "changes_requested", /asked for changes/],
  [{ ...CHANGES, reviewRequests: ["reviewer"] }, "needs_review", /again/],
  [{ reviewDecision: "REVIEW_REQUIRED", mergeState: "BLOCKED" }, "needs_review", /review it/],
  [{ checks: RERUN.slice(0, 1), checksForbidden: true }, "checks_failing", /^Checks fail; fix/],
  [{ state: "MERGED", base: "parent" }, "unmerged", /only into parent/],
  [{ mergeable: "CONFLICTING" }, "conflict", /conflicts with main/],
  [{ mergeState: "BLOCKED" }, "blocked", /^A rule/],
  [{ mergeState: "BLOCKED", threads: [true, false] }, "blocked", /^1 unresolved thread/],
  [{ mergeState: "BEHIND" }, "blocked", /^Behind main/],
  [{ suites: [{ conclusion: "ACTION_REQUIRED" }] }, "blocked", /awaits approval/],
  [{ mergeState: "UNSTABLE" }, "blocked", /not listed/],
  [{ mergeState: "UNSTABLE", checks: [] }, "blocked", /not listed/],
  [{ mergeState: "UNSTABLE", checks: RERUN }, "ready_to_merge", /^Checks pass/],
  [{ inMergeQueue: true }, null],
  [{ autoMerge: true }, null],
  [{ autoMerge: true, mergeState: "BLOCKED" }, "blocked", /^A rule/],
  [{ autoMerge: true, inMergeQueue: true, mergeState: "BLOCKED" }, null],
  [{ draft: true }, "unmerged", /draft/],
  [{ state: "CLOSED" }, "unmerged", /closed/],
  [{ branch: "other" }, "unmerged", /open a pull request/],
  [{ mergeable: "UNKNOWN", mergeState: "DIRTY" }, "unknown", /not worked out yet/],
];

test("each state of a pull request has its verdict", async (t) => {
  const { box, github, pull } = await withPullRequest(t);
  const ready = { ...pull };
  const config = { plugins: { "github-pr": { ...github.options, ttl: 0 } } };
  for (const [changes, expected, pattern] of PULL_REQUESTS) {
    Object.assign(pull, ready, changes);
    const [attention, reason] = await verdictIn(box, { config, env: github.env });
    t.is(attention, expected, `${JSON.stringify(changes)}: ${reason}`);
    if (pattern) t.regex(reason, pattern);
  }
});

test("a stacked pull request waits for its parent, and is merged only into a lasting branch", async (t) => {
  const { box, github, pull } = await withPullRequest(t, { base: "parent" });
  github.repository("acme/app", { branches: { staging: "protected" } });
  const parent = github.pullRequest({ branch: "parent", reviewDecision: "REVIEW_REQUIRED" });
  const config = { plugins: { "github-pr": { ...github.options, ttl: 0 } } };
  const attention = async () => (await verdictIn(box, { config, env: github.env }))[0];
  t.is(await attention(), null);
  pull.state = "MERGED";
  t.is(await attention(), null);
  parent.state = "CLOSED";
  t.is(await attention(), "unmerged");
  pull.base = "staging";
  t.is(await attention(), "merged");
});

test("a Jujutsu bookmark is judged as a branch is, and a plain detached HEAD is not", async (t) => {
  const { box, github, verdict } = await withPullRequest(t, { checks: RERUN.slice(0, 1) });
  box.git("app", "switch", "--detach");
  t.deepEqual(await verdict(), [null, null]);
  box.write("app", { ".jj/.gitignore": "/*\n" });
  t.is((await verdict())[0], "checks_failing");
  const withoutForge = await verdictIn(box, { plugins: ["git"] });
  t.is(withoutForge[0], "unmerged");
  github.intercept = () => ({ status: 401 });
  const config = { plugins: { "github-pr": { ...github.options, ttl: 0 } } };
  t.is((await verdictIn(box, { config, env: github.env }))[0], "unknown");
});

test("green checks on an earlier commit do not make a newer one ready", async (t) => {
  const { box, verdict } = await withPullRequest(t);
  box.commit("app", { b: "" });
  t.deepEqual(await verdict(), ["unpushed", "1 commit on no remote; push the branch"]);
  box.git("app", "update-ref", "refs/remotes/origin/feat", "HEAD");
  t.deepEqual(await verdict(), ["unknown", "Its pull request is at another commit: pull or push"]);
});

test("a merged pull request stays merged when its branch is deleted, but not over later work", async (t) => {
  const { box, verdict } = await withPullRequest(t, { state: "MERGED" });
  box.git("app", "update-ref", "-d", "refs/remotes/origin/feat");
  t.deepEqual(await verdict(), ["merged", "The pull request is merged; move on to another branch"]);
  box.commit("app", { b: "" });
  t.is((await verdict())[0], "unpushed");
  box.git("app", "update-ref", "refs/remotes/origin/feat", "HEAD");
  t.deepEqual(await verdict(), [
    "unmerged",
    "Commits came after the merge; open a new pull request",
  ]);
});

test("a worktree whose pull request is merged is safe to remove, until its agent is busy again", async (t) => {
  const { box, github, pull } = await withPullRequest(t, { state: "MERGED" });
  // Someone added a commit on the forge before merging.
  pull.earlierCommits = [pull.commit];
  box.git("app", "switch", "--detach");
  pull.commit = box.commit("app", { suggestion: "" });
  box.git("app", "switch", "main");
  box.git("app", "worktree", "add", "../feat", "feat");
  const host = await box.host({ paths: ["app"], config: github.config, env: github.env });
  const safe = async () => (await host.listAgents({ where: "safe_to_remove=true" })).agents;
  t.like(await safe(), [{ name: "feat", metadata: { attention: "merged" } }]);
  await box.cli(["report", "busy"], { cwd: "feat" });
  t.deepEqual(await safe(), []);
});

for (const [title, pull] of Object.entries({
  "without a pull request": { branch: "other" },
  "whose pull request was closed": { state: "CLOSED" },
})) {
  test(`a branch ${title} is merged once the base has its commits`, async (t) => {
    const { box, verdict } = await withPullRequest(t, pull);
    box.git("app", "update-ref", "refs/remotes/origin/main", "HEAD");
    t.deepEqual(await verdict(), [
      "merged",
      "Its work is in origin/main; move on to another branch",
    ]);
  });
}

test("without a token, only a branch that may have a pull request is unknown, and the cause is told once", async (t) => {
  const { box, github } = await withPullRequest(t);
  for (const name of ["fresh", "local", "done", "busy"]) {
    box.git("app", "worktree", "add", "-b", name, `../${name}`, "main");
    if (name !== "fresh") box.commit(name, { [name]: name });
  }
  box.git("app", "update-ref", "refs/remotes/origin/main", "done");
  await box.cli(["report", "busy"], { cwd: "busy" });
  // The stand-in's token is in `github.env`.
  const host = await box.host({ paths: ["app"], config: github.config });
  const { agents } = await host.listAgents();
  t.deepEqual(Object.fromEntries(agents.map(({ name, metadata }) => [name, metadata.attention])), {
    app: "unknown",
    busy: null,
    done: "merged",
    fresh: null,
    local: "unpushed",
  });
  box.write(".", { "config.json": JSON.stringify(github.config) });
  const { stdout } = await box.cli(["list", "app", "--config", "config.json"]);
  t.is(stdout.match(/no token for github\.com/g).length, 1);
});

test("a plugin that merely offers some pull request fields is read, and what it lacks is named", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  let values = { state: "OPEN", number: 7, check_status: "failing" };
  const collect = () =>
    Object.fromEntries(
      Object.entries(values).map(([name, value]) => [
        `pull_request_${name}`,
        { type: typeof value, read: () => value },
      ]),
    );
  const plugins = ["git", { apiVersion: 1, name: "forge", setup: () => ({ collect }) }];
  const verdict = () => verdictIn(box, { plugins });
  t.deepEqual(await verdict(), ["checks_failing", "Checks fail; fix or rerun them"]);
  values.check_status = "passing";
  const doubt = "Its pull request cannot be read: forge";
  t.deepEqual(await verdict(), ["unknown", `${doubt} does not provide pull_request_mergeable`]);
  values.check_status = "red";
  Object.assign(values, {
    mergeable: "mergeable",
    draft: false,
    review: "approved",
  });
  values.merge_state = "clean";
  values.head_commit = box.git("app", "rev-parse", "HEAD");
  t.regex((await verdict())[1], /must give pull_request_check_status as pending or/);
  values.check_status = "passing";
  t.is((await verdict())[0], "ready_to_merge");
  Object.assign(values, { review: "review_required", merge_state: "blocked" });
  t.is((await verdict())[0], "needs_review");

  const { head_commit: commit } = values;
  for (const [expected, few] of Object.entries({
    conflict: { state: "OPEN", mergeable: "conflicting" },
    changes_requested: { state: "OPEN", review: "changes_requested" },
    merged: { state: "MERGED", head_commit: commit },
  })) {
    values = few;
    t.is((await verdict())[0], expected);
  }
});

test("a source's failed or live agent decides the verdict and keeps the worktree", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  box.git("app", "worktree", "add", "../feat");
  const agents = {
    died: { status: "offline", failed: true },
    open: { status: "idle", live: true },
    silent: { status: "waiting", task: "Fix the form", question: null },
  };
  const list = ({ machine }) =>
    Object.entries(agents).map(([key, agent]) => ({
      key,
      names: [key],
      machine,
      path: box.path("feat"),
      agent,
    }));
  const sources = {
    given: { config: z.object({ given: z.boolean() }), open: () => ({ label: "given", list }) },
  };
  const plugins = [{ apiVersion: 1, name: "given", setup: () => ({ sources }) }];
  const host = await box.host({ config: { workspaces: [{ given: true }] }, plugins });
  const rows = await host.listAgents({ fields: [...FIELDS, "safe_to_remove"] });
  t.deepEqual(
    rows.agents.map(({ metadata }) => Object.values(metadata)),
    [
      ["failed", "The agent failed; look into it, and resume it", false],
      [null, null, false],
      ["needs_input", "Waiting", false],
    ],
  );
});

test("a pull request that was ready is unknown while GitHub is down", async (t) => {
  const { box, github } = await withPullRequest(t);
  const host = await box.host({ paths: ["app"], config: github.config, env: github.env });
  const look = async () =>
    (await host.listAgents({ fields: FIELDS, forceRefresh: true })).agents[0].metadata;
  t.is((await look()).attention, "ready_to_merge");
  github.intercept = () => ({ status: 503 });
  const { attention, attention_reason: reason } = await look();
  t.is(attention, "unknown");
  t.regex(reason, /^#1 was open when last seen; .* cannot be read: .*503/);
});

test("redefining a git field does not change the verdict", async (t) => {
  const { box, github } = await withPullRequest(t);
  box.write("app", { b: "" });
  const collect = () => ({ git_dirty: { type: "boolean", read: () => false } });
  const plugins = [
    "git",
    "github-pr",
    { apiVersion: 1, name: "clean", setup: () => ({ collect }) },
  ];
  t.deepEqual(await verdictIn(box, { config: github.config, env: github.env, plugins }), [
    "unpushed",
    "Uncommitted changes; commit or discard them",
  ]);
});

test("asking for attention costs GitHub no more requests for six workspaces than for one", async (t) => {
  const { box, github, verdict } = await withPullRequest(t);
  await verdict();
  const forOne = github.requests.splice(0).length;
  for (const branch of ["a", "b", "c", "d", "e"]) {
    box.git("app", "worktree", "add", `../${branch}`);
    github.pullRequest({ branch, commit: box.commit(branch, { [branch]: branch }), ...GREEN });
  }
  const config = { ...github.config, timeouts: { field: "1m", collection: "2m" } };
  const host = await box.host({ paths: ["app"], config, env: github.env });
  const query = { fields: ["attention"], where: "attention=ready_to_merge", forceRefresh: true };
  t.is((await host.listAgents(query)).total_count, 6);
  t.is(github.requests.length, forOne);
});
