import fc from "fast-check";
import { summariseChecks } from "../../../../dist/plugins/forges/github/checks.js";
import { CHECK_STATUS, NUMBER, scene } from "../../../support/github/scene.js";
import { valuesOf } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const failed = { name: "test", conclusion: "FAILURE" };
const many = (length) => Array.from({ length }, (_, index) => ({ name: `job ${index}` }));

/** Changes a pull request, and gives one of its fields. */
async function prober(t, name) {
  const { github, host } = await scene(t);
  const pull = github.pullRequest({});
  const { field } = await host({ options: { ttl: 0 } });
  return async (changes) => {
    Object.assign(pull, changes);
    const { value, error } = await field(name);
    return error ?? value;
  };
}

test("a workflow that is queued has no checks yet, but an app's idle suite counts for nothing", async (t) => {
  const { github, value } = await scene(t);
  const idle = { app: "idle", workflow: null, run: 2, status: "QUEUED" };
  const pull = github.pullRequest({ checks: [{ name: "lint" }], suites: [idle] });
  t.is(await value("pull_request_check_status"), "passing");
  pull.suites.push({ workflow: "Tests", run: 3, status: "QUEUED" });
  t.is(await value("pull_request_check_status"), "pending");
});

test("where a server names no event, one run does not hide another's failure", async (t) => {
  const { github, value } = await scene(t, { missingFields: ["WorkflowRun.event"] });
  const checks = [{ name: "test", event: "push", conclusion: "FAILURE" }, { name: "test" }];
  github.pullRequest({ checks });
  t.is(await value("pull_request_check_status"), "failing");
});

test("the last of 150 checks fails the pull request", async (t) => {
  const { github, collect, field } = await scene(t);
  const pull = github.pullRequest({ checks: [...many(149), failed] });
  t.like(valuesOf(await collect()), {
    pull_request_check_status: "failing",
    pull_request_check_count: 150,
    pull_request_failing_checks: [{ name: "test" }],
  });
  pull.checks = many(1001);
  t.is((await field(CHECK_STATUS)).error, "more than 1000 check runs");
});

test("a green re-run passes, beside GitHub's own merge state", async (t) => {
  const { github, collect } = await scene(t);
  github.pullRequest({
    mergeState: "UNSTABLE",
    checks: [failed, { context: "ci", state: "ERROR" }, { name: "test" }, { context: "ci" }],
  });
  t.like(valuesOf(await collect()), {
    pull_request_check_status: "passing",
    pull_request_check_count: 2,
    pull_request_failing_checks: [],
    pull_request_merge_state: "unstable",
  });
});

test("each result counts as passing, failing or pending", async (t) => {
  const status = await prober(t, CHECK_STATUS);
  t.is(await status({ checks: [] }), null);
  const expected = {
    passing: ["SUCCESS", "NEUTRAL", "SKIPPED"],
    failing: ["FAILURE", "TIMED_OUT", "ACTION_REQUIRED", "STARTUP_FAILURE", "CANCELLED"],
    pending: ["STALE", null],
  };
  for (const [verdict, conclusions] of Object.entries(expected)) {
    for (const conclusion of conclusions) {
      t.is(await status({ checks: [{ name: "lint" }, { name: "test", conclusion }] }), verdict);
    }
  }
  t.is(await status({ checks: [{ context: "ci", state: "EXPECTED" }] }), "pending");
  t.is(await status({ checks: [{ name: "lint", status: "IN_PROGRESS" }, failed] }), "failing");
});

test("only a run of the same name, workflow, event and app supersedes another", async (t) => {
  const status = await prober(t, CHECK_STATUS);
  t.is(await status({ checks: [{ name: "test", status: "QUEUED", run: 3 }, failed] }), "pending");
  for (const other of [{ workflow: "Nightly" }, { event: "push" }, { app: "other" }]) {
    t.is(await status({ checks: [failed, { name: "test", ...other }] }), "failing");
  }
  t.is(await status({ checks: [failed, { context: "test" }] }), "failing");
});

test("the order in which GitHub lists the runs changes nothing", (t) => {
  const run = fc.record({
    name: fc.constantFrom("lint", "test"),
    conclusion: fc.constantFrom("SUCCESS", "FAILURE", null),
    startedAt: fc.constantFrom(null, "2026-01-05T10:00:00Z", "2026-01-05T11:00:00Z"),
  });
  const property = fc.property(fc.array(run), (runs) => {
    const nodes = runs.map((each, databaseId) => ({
      ...each,
      __typename: "CheckRun",
      databaseId,
      status: each.conclusion ? "COMPLETED" : "QUEUED",
      checkSuite: { databaseId: databaseId >> 1 },
    }));
    t.deepEqual(summariseChecks(nodes.toReversed()), summariseChecks(nodes));
  });
  fc.assert(property, { seed: 1 });
});

test("an earlier commit's checks are never shown as the head commit's", async (t) => {
  const { github, host } = await scene(t);
  const pull = github.pullRequest({ checks: [{ name: "test" }] });
  const { field } = await host();
  t.is((await field(CHECK_STATUS)).value, "passing");

  pull.pushed = "e".repeat(40);
  t.deepEqual(await field(CHECK_STATUS, { forceRefresh: true }), {
    value: null,
    error: "GitHub has not listed the checks of the latest commit yet",
  });
  Object.assign(pull, { commit: pull.pushed, checks: [failed] });
  t.deepEqual(await field(CHECK_STATUS), { value: "failing" });
  t.deepEqual(await field("pull_request_head_commit"), { value: pull.pushed });
});

test("a merge that GitHub has not tried yet is unknown, and asked about again", async (t) => {
  const { github, collect } = await scene(t);
  const pull = github.pullRequest({ mergeable: "UNKNOWN", mergeState: "DIRTY" });
  const merging = async () => {
    const values = valuesOf(await collect({ options: { ttl: 60 } }));
    return [values.pull_request_mergeable, values.pull_request_merge_state];
  };
  t.deepEqual(await merging(), ["unknown", "unknown"]);
  Object.assign(pull, { mergeable: "MERGEABLE", mergeState: "CLEAN" });
  t.deepEqual(await merging(), ["mergeable", "clean"]);
});

test("green and approved is not ready to merge while mergeable is unknown", async (t) => {
  const { github, git, commit, value } = await scene(t);
  git("update-ref", "refs/remotes/origin/feat", commit);
  const pull = github.pullRequest({
    commit,
    checks: [{ name: "test" }],
    reviewDecision: "APPROVED",
    mergeable: "UNKNOWN",
  });
  const attention = () => value("attention", { plugins: ["git", "attention"] });
  t.not(await attention(), "ready_to_merge");
  pull.mergeable = "MERGEABLE";
  t.is(await attention(), "ready_to_merge");
});

test("without a decision from GitHub, the reviews decide and none is demanded", async (t) => {
  const review = await prober(t, "pull_request_review");
  t.is(await review({}), null);
  t.is(await review({ reviews: ["APPROVED", "CHANGES_REQUESTED"] }), "changes_requested");
  t.is(await review({ reviews: ["APPROVED", "DISMISSED"] }), "approved");
  t.is(await review({ reviewDecision: "REVIEW_REQUIRED" }), "review_required");
});

test("a fine-grained token still gives the checks' overall state", async (t) => {
  const { github, collect } = await scene(t);
  const checks = [{ context: "ci" }, failed];
  const pull = github.pullRequest({ checksForbidden: true, checks, reviews: ["APPROVED"] });
  await collect();
  const { data } = await collect({ options: { ttl: 60 } });
  const refused = {
    value: null,
    error: "GitHub says: Resource not accessible by personal access token",
  };
  t.like(data, {
    [NUMBER]: { value: 1, error: undefined },
    pull_request_review: { value: "approved", error: undefined },
    [CHECK_STATUS]: { value: "failing", error: undefined },
    pull_request_check_count: refused,
    pull_request_failing_checks: refused,
  });
  t.is(github.requests.length, 2);

  pull.checks = [{ name: "test" }];
  t.like((await collect()).data, {
    [CHECK_STATUS]: { value: "passing", error: undefined },
    pull_request_failing_checks: { value: [], error: undefined },
  });
});

test("checks stay readable when only their workflows are refused", async (t) => {
  const status = await prober(t, CHECK_STATUS);
  t.is(await status({ workflowsForbidden: true, checks: [{ name: "test" }] }), "passing");
  t.is(await status({ checks: [failed, { name: "test", workflow: "Nightly" }] }), "failing");
});

test("a job is superseded by a later run or attempt, never by a namesake in its own", async (t) => {
  const status = await prober(t, CHECK_STATUS);
  const after = (first, second) => status({ checks: [first, { name: "test", ...second }] });
  const cancelled = { name: "test", conclusion: "CANCELLED" };
  t.is(await after(failed, { run: 1, conclusion: "SKIPPED" }), "failing");
  t.is(await after(failed, { run: 1 }), "failing");
  t.is(await after(failed, { run: 1, attempt: 2 }), "passing");
  t.is(await after(failed, { run: 1, attempt: 2, conclusion: "SKIPPED" }), "failing");
  t.is(await after(cancelled, { run: 2, conclusion: "SKIPPED" }), "passing");
  t.is(await after({ ...cancelled, name: "test (${{ matrix.os }})" }, { run: 2 }), "passing");
  t.is(await after({ ...failed, name: "test (linux)" }, { run: 2 }), "failing");
  const otherApp = { app: "buildkite", workflow: null, run: 1 };
  t.is(await after({ ...failed, ...otherApp }, otherApp), "passing");
});

test("a stranger's review does not count", async (t) => {
  const review = await prober(t, "pull_request_review");
  t.is(await review({ reviews: [{ state: "APPROVED", writer: false }] }), null);
  const objection = { state: "CHANGES_REQUESTED", writer: false };
  t.is(await review({ reviews: ["APPROVED", objection] }), "approved");
});
