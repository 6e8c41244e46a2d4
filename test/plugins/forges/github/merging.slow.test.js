import { scene } from "../../../support/github/scene.js";
import { test } from "../../../support/test.js";

/** Changes a pull request, and gives the named fields, internal ones included, as one list. */
async function prober(t, ...names) {
  const { github, host } = await scene(t);
  const pull = github.pullRequest({ checks: [{ name: "test" }] });
  const collect = (workspace) => {
    const valueOf = (name) =>
      workspace.field(`pull_request_${name}`, { from: "github-pr" }).catch(() => "failed");
    return { probe: { type: "json", read: () => Promise.all(names.map(valueOf)) } };
  };
  const plugins = [{ apiVersion: 1, name: "probe", setup: () => ({ collect }) }];
  const { field } = await host({ options: { ttl: 0 }, plugins });
  const probe = async (changes) => {
    Object.assign(pull, changes);
    return (await field("probe")).value;
  };
  return { github, pull, probe };
}

test("a merge queue and auto-merge both count as queued, while it is open", async (t) => {
  const { probe } = await prober(t, "queued");
  t.deepEqual(await probe({}), [false]);
  t.deepEqual(await probe({ inMergeQueue: true }), [true]);
  t.deepEqual(await probe({ inMergeQueue: false, autoMerge: true }), [true]);
  t.deepEqual(await probe({ state: "MERGED" }), [null]);
});

test("unresolved threads are counted on every page, up to a stated limit", async (t) => {
  const { probe } = await prober(t, "unresolved_threads");
  t.deepEqual(await probe({ threads: [true, false] }), [1]);
  t.deepEqual(await probe({ threads: [false, ...Array(150).fill(true), false] }), [2]);
  t.deepEqual(await probe({ threads: Array(1001).fill(true) }), ["failed"]);
});

test("a parent's branch in a stack is told from a lasting one, also after the merge", async (t) => {
  const { github, probe } = await prober(t, "base", "base_lasting", "stacked_on");
  const from = (branch, state = "OPEN") => github.pullRequest({ branch, state });
  from("main");
  t.deepEqual(await probe({}), ["main", true, null]);
  t.deepEqual(await probe({ base: "staging" }), ["staging", true, null]);
  t.deepEqual(await probe({ base: "below" }), ["below", false, null]);

  const parent = from("below");
  t.deepEqual(await probe({ base: "below" }), ["below", false, parent.number]);
  t.deepEqual(await probe({ state: "MERGED" }), ["below", false, parent.number]);
  parent.state = "MERGED";
  t.deepEqual(await probe({}), ["below", false, null]);

  for (const state of ["MERGED", "MERGED", "OPEN"]) from("develop", state);
  t.deepEqual(await probe({ base: "develop" }), ["develop", true, null]);
  from("release");
  for (const [release, lasting] of Object.entries({ protected: 1, ruleset: 1, deleted: 0 })) {
    github.repository("acme/app", { branches: { release } });
    t.deepEqual(await probe({ base: "release" }), ["release", Boolean(lasting), null]);
  }
});

test("requested changes are answered by a newer commit and a new request, to everyone", async (t) => {
  const { pull, probe } = await prober(t, "changes_answered");
  const old = "0".repeat(40);
  const by = (author, commit) => ({ state: "CHANGES_REQUESTED", author, commit });
  t.deepEqual(await probe({}), [null]);
  t.deepEqual(await probe({ reviews: [by("first", old)] }), [false]);
  t.deepEqual(await probe({ reviewRequests: ["first"] }), [true]);
  t.deepEqual(await probe({ reviews: [by("first", pull.commit)] }), [false]);
  t.deepEqual(await probe({ reviews: [by("first", old), by("second", old)] }), [false]);
});

test("an unstable state has its cause: a workflow that has not run, or an old failure", async (t) => {
  const { probe } = await prober(t, "workflow_problem", "superseded_failure");
  const suites = (...conclusions) =>
    conclusions.map((conclusion, index) => ({ workflow: "Build", run: index + 1, conclusion }));
  t.deepEqual(await probe({ mergeState: "UNSTABLE" }), [null, false]);
  t.deepEqual(await probe({ suites: suites("ACTION_REQUIRED") }), ["awaiting_approval", false]);
  t.deepEqual(await probe({ suites: suites("STARTUP_FAILURE") }), ["failed_to_start", false]);
  t.deepEqual(await probe({ suites: suites("STARTUP_FAILURE", "SUCCESS") }), [null, false]);
  const rerun = [{ name: "test", conclusion: "FAILURE" }, { name: "test" }];
  t.deepEqual(await probe({ checks: rerun }), [null, true]);
  const refused = { checksForbidden: true, checks: [{ name: "test" }] };
  t.deepEqual(await probe(refused), ["failed", false]);
  t.deepEqual(await probe({ mergeState: "CLEAN" }), [null, false]);
});

test("an older Enterprise Server is asked again without the fields that it lacks", async (t) => {
  const { github, probe } = await prober(t, "check_status", "merge_state", "queued");
  github.missingFields = [
    ...["WorkflowRun.event", "WorkflowRun.runAttempt"],
    ...["PullRequest.isInMergeQueue", "Ref.rules"],
  ];
  t.deepEqual(await probe({}), ["passing", "clean", false]);
  t.is(github.requests.splice(0).length, 3);
  github.missingFields.push("PullRequest.mergeable");
  t.deepEqual(await probe({}), ["failed", "failed", "failed"]);
  t.is(github.requests.length, 2);
});
