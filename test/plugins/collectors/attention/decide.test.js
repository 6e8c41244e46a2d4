import fc from "fast-check";
import {
  ATTENTION,
  decide,
  explain,
} from "../../../../dist/plugins/collectors/attention/decide.js";
import {
  isSafeToRemove,
  keepReasons,
} from "../../../../dist/plugins/collectors/attention/removal.js";
import { test } from "../../../support/test.js";

const failure = { code: "timeout", message: "no answer" };
const FAILED = Object.assign(new Error("some_field failed: no answer"), { failure });
const stale = (value) =>
  Object.assign(new Error("some_field is stale: no answer"), { failure, value });
const CONFLICTS = { base: "origin/main", paths: ["a.ts"] };
const NO_WORK = { state: "none" };
const PUSHED = { state: "pushed", base: "origin/main" };
const IN_BASE = { state: "merged", base: "origin/main", local: false };
const LOCAL = { state: "unpushed", base: "origin/main", commits: 2, remote: true };

/** Each fact's values. The first ones together are ready to merge. */
const VALUES = {
  git_commit: ["aaa", "bbb"],
  git_base: ["origin/main"],
  git_dirty: [false, true],
  git_own_changes: [false, true],
  git_conflicted: [0, 2],
  git_operation: [null, "rebase"],
  git_own_work: [PUSHED, NO_WORK, IN_BASE, LOCAL, { state: "untouched" }],
  git_published: [true, false],
  git_linked: [true, false],
  git_locked: [false, true],
  git_hidden_work: [[], ["It has stashed work"]],
  is_new: [false, true],
  is_lasting: [false, true],
  processes: [[], [{ pid: 1, program: "vite" }]],
  only_copies: [[], [".env"]],
  links: [[], ["/other/node_modules"]],
  mounts: [[], ["Something is mounted at /work/cache"]],
  folder_shared: [false, true],
  head_contains_commit: [false, true, null],
  change_committed_base_conflicts: [null, CONFLICTS],
  change_committed_peer_conflicts: [[], ["other"]],
  pull_request_number: [11],
  pull_request_state: ["OPEN", "MERGED", "CLOSED", null],
  pull_request_head_commit: ["aaa", "ccc"],
  pull_request_draft: [false, true],
  pull_request_check_status: ["passing", "failing", "pending", null],
  pull_request_failing_checks: [[], [{ name: "test" }]],
  pull_request_review: ["approved", "changes_requested", "review_required", null],
  pull_request_mergeable: ["mergeable", "conflicting", "unknown"],
  pull_request_merge_state: ["clean", "blocked", "behind", "unstable", "unknown", null],
  pull_request_base: ["main", "parent"],
  pull_request_queued: [false, true],
  pull_request_unresolved_threads: [0, 1],
  pull_request_stacked_on: [null, 7],
  pull_request_base_lasting: [true, false, null],
  pull_request_auto_merge: [null, true, false],
  pull_request_changes_answered: [null, true, false],
  pull_request_workflow_problem: [null, "awaiting_approval"],
  pull_request_checks_awaited: [false, true, null],
  pull_request_superseded_failure: [false, true, null],
};
const NAMES = Object.keys(VALUES);
const READY = Object.fromEntries(NAMES.map((name) => [name, VALUES[name][0]]));

const IDLE = { status: "idle" };
const BUSY = { status: "busy" };
/** It is minute 100. */
const PATIENCE = { stuckAfter: 15 * 60_000, isPast: (time) => time <= 100 * 60_000 };
const withSession = (status, session) => ({ status, sessions: [{ status, ...session }] });
const inPhase = (phase, minute) =>
  withSession("busy", { phase, activeAt: new Date(minute * 60_000).toISOString() });
const DONE = withSession("idle", { finished: true, lastMessage: "Done." });
const ASKED = withSession("idle", { finished: true, question: "Which?" });
const STILL_RUNS = withSession("idle", { finished: true, lastMessage: "Started.", phase: "tool" });
const NOTHING = { state: null, git_own_work: NO_WORK };

/** Facts that differ from READY; `state` is short for `pull_request_state`. */
function given(changes) {
  const full = Object.entries(changes).map(([name, value]) => [
    name in READY ? name : `pull_request_${name}`,
    value,
  ]);
  return { ...READY, ...Object.fromEntries(full) };
}

async function judge(facts, agent = IDLE) {
  const read = new Set();
  const verdict = await decide(agent, async (name) => (read.add(name), facts[name]), PATIENCE);
  const reason = verdict && (await explain(verdict, async (name) => facts[name]));
  return { attention: verdict?.attention ?? null, reason, read };
}

const isSafe = (facts, agent = IDLE) => isSafeToRemove(agent, async (name) => facts[name]);

const checks = ["a", "b", "c", "d", "e"].map((name) => ({ name }));
const BLOCKED = { merge_state: "blocked" };
const CONFLICTING = { change_committed_base_conflicts: CONFLICTS };
/** The forge is down, and last gave this state at the checked-out commit. */
const lastSeen = (state) => ({
  state: stale(state),
  number: stale(11),
  head_commit: stale("aaa"),
  head_contains_commit: FAILED,
});
const IN_STACK = { base: "parent", base_lasting: false };

/** The verdict, a pattern for its reason, the facts, and the agent if it is not idle. */
// prettier-ignore
const TABLE = [
  ["needs_input", /^Which one\?$/, {}, { status: "waiting", task: "Fix it", question: "Which one?" }],
  ["needs_input", /^Which one\?$/, {}, { status: "waiting", task: "Which one?" }],
  ["needs_input", /^Waiting$/, {}, { status: "waiting", task: "Fix it", question: null }],
  ["needs_input", /^Which\?$/, NOTHING, ASKED],
  ["needs_input", /^Which\?$/, { state: null, git_own_changes: true }, ASKED],
  ["needs_input", /^Which\?$/, { state: null, git_own_work: IN_BASE }, ASKED],
  ["needs_input", /^Which\?$/, { check_status: "pending" }, ASKED],
  ["needs_input", /^Which\?$/, { state: FAILED }, ASKED],
  ["failed", /failed; look/, { git_conflicted: 1 }, { status: "idle", failed: true }],
  ["failed", /\(it died\)/, { git_dirty: FAILED }, { status: "offline", failed: true, detail: "it died" }],
  ["stuck", /suspended; bring it back/, { git_conflicted: 1 }, withSession("busy", { suspended: true, phase: "tool" })],
  ["stuck", /retrying its model for over 2 minutes/, {}, inPhase("retry", 98)],
  ["stuck", /silent for over 15 minutes/, {}, inPhase("model", 85)],
  ["conflict", /in 2 files; resolve/, { git_conflicted: 2, check_status: "failing" }, BUSY],
  ["conflict", /with main; merge or rebase/, { mergeable: "conflicting", check_status: "failing" }],
  ["conflict", /^Conflicts with origin\/main in a.ts; merge or rebase$/, CONFLICTING],
  ["conflict", /in a.ts/, { ...CONFLICTING, check_status: "failing", git_own_changes: true }],
  ["conflict", /in a.ts/, { ...CONFLICTING, state: undefined, git_own_work: LOCAL }],
  ["conflict", /in a.ts/, { ...CONFLICTING, state: FAILED }],
  ["conflict", /in a.ts/, { ...CONFLICTING, ...lastSeen("OPEN") }],
  ["conflict", /in a.ts/, { ...CONFLICTING, state: "MERGED", git_commit: "bbb" }],
  ["checks_failing", /^Checks fail: a, b, c and 2 more; fix/, { check_status: "failing", failing_checks: checks }],
  ["checks_failing", /on another commit; push/, { check_status: "failing", git_commit: "bbb" }],
  ["checks_failing", /^Checks fail; fix/, { check_status: "failing", failing_checks: FAILED, review: "changes_requested" }],
  ["changes_requested", /make them/, { review: "changes_requested", merge_state: "behind" }, BUSY],
  ["blocked", /^Behind main; update/, { merge_state: "behind", review: "review_required" }],
  ["blocked", /^Behind/, { merge_state: "behind", queued: true }],
  ["blocked", /^1 unresolved thread; answer/, { ...BLOCKED, unresolved_threads: 1 }],
  ["blocked", /approve its run/, { check_status: null, workflow_problem: "awaiting_approval" }],
  ["blocked", /fix its definition/, { workflow_problem: "failed_to_start" }],
  ["blocked", /^A rule/, BLOCKED],
  ["blocked", /^A rule/, { ...BLOCKED, queued: true, auto_merge: true }],
  ["blocked", /not listed/, { merge_state: "unstable" }],
  ["blocked", /not listed/, { merge_state: "unstable", check_status: null, superseded_failure: true }],
  ["ready_to_merge", /merge it/, {}, ASKED],
  ["ready_to_merge", /merge it/, {}, DONE],
  ["ready_to_merge", /^Checks pass, and approved; merge it$/, {}],
  ["ready_to_merge", /merge it, but it conflicts with a, b$/, { change_committed_peer_conflicts: ["a", "b"] }],
  ["ready_to_merge", /merge it$/, { change_committed_peer_conflicts: FAILED }],
  ["ready_to_merge", /^No checks, and no review/, { check_status: null, review: null }, BUSY],
  ["ready_to_merge", /merge it/, { merge_state: "unstable", superseded_failure: true }],
  ["ready_to_merge", /merge it/, { unresolved_threads: 1, git_own_work: FAILED }],
  ["ready_to_merge", /merge it/, { base_lasting: null }],
  ["ready_to_merge", /merge it/, { base: "staging", base_lasting: null }],
  ["needs_review", /review it$/, { ...BLOCKED, review: "review_required", git_own_changes: true }],
  ["ready_to_merge", /merge it into parent, or retarget it/, IN_STACK],
  ["needs_review", /asked again; review it$/, { ...BLOCKED, review: "changes_requested", changes_answered: true }],
  ["merged", /^The pull request is merged; run fleetmeta clean to see/, { state: "MERGED", git_own_work: LOCAL }],
  ["merged", /is merged/, { ...CONFLICTING, state: "MERGED" }],
  ["merged", /in origin\/main/, { ...CONFLICTING, state: null, git_own_work: IN_BASE }],
  ["merged", /until the agent is done/, { state: "MERGED" }, BUSY],
  ["merged", /is merged/, { state: "MERGED", head_commit: "ccc", head_contains_commit: true }],
  ["merged", /in origin\/main/, { state: "MERGED", ...IN_STACK, git_own_work: IN_BASE }],
  ["merged", /in the local main/, { state: null, git_own_work: { state: "merged", base: "main", local: true } }],
  ["merged", /in origin\/main/, { state: FAILED, git_own_work: IN_BASE, git_published: false }],
  ["unpushed", /^Uncommitted changes; commit/, { state: FAILED, git_own_changes: true }],
  ["unpushed", /^A rebase is under way; finish/, { git_operation: "rebase" }],
  ["unpushed", /^A merge is under way/, { ...CONFLICTING, git_operation: "merge" }],
  ["unpushed", /on no remote/, { ...lastSeen("OPEN"), git_commit: "bbb", git_own_work: LOCAL }],
  ["unpushed", /^2 commits on no remote; push/, { git_commit: "bbb", git_own_work: LOCAL }],
  ["unpushed", /no remote; merge/, { state: undefined, git_own_work: { ...LOCAL, remote: false } }],
  ["unpushed", /^Uncommitted changes, but a command still runs/, { ...NOTHING, git_own_changes: true }, STILL_RUNS],
  ["unmerged", /open a pull request/, { state: null }],
  ["unmerged", /open a pull request/, { state: undefined }, { status: "unknown" }],
  ["unmerged", /mark it ready/, { draft: true, review: "review_required", merge_state: "behind" }],
  ["unmerged", /reopen/, { state: "CLOSED", git_own_work: LOCAL }],
  ["unmerged", /reopen/, { ...CONFLICTING, state: "CLOSED" }],
  ["unmerged", /open a pull request/, { state: null, change_committed_base_conflicts: FAILED }],
  ["unmerged", /after the merge/, { state: "MERGED", git_commit: "bbb" }],
  ["unmerged", /only into parent/, { state: "MERGED", ...IN_STACK }],
  ["unknown", /^Pushed; open a pull request if it has none. The forge cannot be read: no answer$/, { state: FAILED }],
  ["unknown", /^Pushed; open a pull request if/, { state: stale(null) }],
  ["unknown", /^#11 was open when last seen; look at its page. The forge cannot be read: no answer$/, lastSeen("OPEN")],
  ["unknown", /^#11 was open/, { ...lastSeen("OPEN"), git_own_work: IN_BASE }],
  ["unknown", /^#11 was open/, { ...lastSeen("OPEN"), git_published: false }, BUSY],
  ["unknown", /^#11 was closed when last seen; reopen/, lastSeen("CLOSED")],
  ["unknown", /^#11 is merged; clean up if/, { ...lastSeen("MERGED"), ...CONFLICTING, git_own_work: LOCAL, git_published: false }],
  ["unknown", /^Its pull request cannot/, { check_status: null, checks_awaited: FAILED }],
  ["unknown", /^Its checkout cannot/, { change_committed_base_conflicts: FAILED }],
  ["unknown", /^Its pull request cannot be read: no answer$/, { check_status: FAILED }],
  ["unknown", /^Its pull request cannot be read: no answer$/, { merge_state: FAILED }],
  ["unknown", /^Its pull request cannot be read: no answer$/, { review: FAILED }],
  ["unknown", /^In origin\/main; clean up if/, { state: FAILED, git_own_work: IN_BASE }],
  ["unknown", /^Its pull request cannot/, { state: FAILED }, BUSY],
  ["unknown", /^Its pull request cannot/, { queued: FAILED }],
  ["unknown", /^Its checkout cannot/, { git_conflicted: FAILED }, { status: "offline" }],
  ["unknown", /ask again/, { mergeable: "unknown" }],
  ["unknown", /pull or push/, { head_commit: "ccc" }],
  ["unknown", /fetch/, { state: "MERGED", head_commit: "ccc", head_contains_commit: null }],
  ["unknown", /stack/, { base: "parent", base_lasting: null }],
  ["unknown", /read: broken/, { state: null, git_own_work: NO_WORK }, { status: "unknown", unreadable: true, detail: "broken" }],
  ["unknown", /read: newer/, { state: null, git_own_work: NO_WORK }, { ...IDLE, reportedAt: "then", unreadable: true, detail: "newer" }],
  ["unknown", /still runs/, { state: null, git_own_work: NO_WORK }, { status: "unknown", reportedAt: "then" }],
  ["finished", /^Done\.$/, NOTHING, DONE],
  ["finished", /^A command still runs in the background\. Started\.$/, NOTHING, STILL_RUNS],
  [null, undefined, NOTHING, inPhase("retry", 99)],
  [null, undefined, NOTHING, inPhase("model", 86)],
  [null, undefined, NOTHING, withSession("busy", { phase: "tool" })],
  [null, undefined, NOTHING, withSession("idle", { suspended: true })],
  [null, undefined, { state: null, git_dirty: true, git_own_work: LOCAL }, BUSY],
  [null, undefined, { ...BLOCKED, review: "review_required" }, BUSY],
  [null, undefined, { ...CONFLICTING, state: null }, BUSY],
  [null, undefined, { ...CONFLICTING, state: null, git_own_work: NO_WORK }],
  [null, undefined, { state: FAILED, git_published: false }, BUSY],
  [null, undefined, { state: FAILED, git_own_work: NO_WORK }],
  [null, undefined, { ...BLOCKED, check_status: "pending" }],
  [null, undefined, { ...BLOCKED, queued: true }],
  [null, undefined, { queued: true }],
  [null, undefined, { check_status: null, checks_awaited: true }],
  [null, undefined, { ...BLOCKED, check_status: null, checks_awaited: true }],
  [null, undefined, { ...IN_STACK, stacked_on: 7 }],
  [null, undefined, { state: "MERGED", ...IN_STACK, stacked_on: 7, git_own_work: LOCAL }],
];

test("each situation has its verdict, and a reason that names the next step", async (t) => {
  for (const [attention, reason, changes, agent] of TABLE) {
    const verdict = await judge(given(changes), agent);
    const situation = JSON.stringify([changes, agent]);
    t.is(verdict.attention, attention, situation);
    if (reason) t.regex(verdict.reason, reason, situation);
  }
  t.deepEqual([...new Set(TABLE.map(([attention]) => attention))], [...ATTENTION, null]);
});

test("only a finished, clean, unlocked and unused worktree is safe to remove", async (t) => {
  const done = given({ state: null, git_own_work: IN_BASE });
  t.true(await isSafe(done));
  t.true(await isSafe(done, { status: "unknown" }));
  t.true(await isSafe(given({ state: FAILED, git_own_work: NO_WORK })));
  t.true(await isSafe(given({ state: "MERGED", git_own_work: LOCAL })));
  t.false(await isSafe(given({ state: "MERGED", ...IN_STACK })));
  t.false(await isSafe(given({ state: "MERGED", base: null, base_lasting: null })));
  for (const name of [
    "git_linked",
    "git_locked",
    "git_dirty",
    "git_operation",
    "git_hidden_work",
    "folder_shared",
    "processes",
    "only_copies",
    "links",
  ]) {
    t.false(await isSafe({ ...done, [name]: VALUES[name][1] }), name);
    t.false(await isSafe({ ...done, [name]: FAILED }), name);
  }
  const expired = { status: "unknown", reportedAt: "then" };
  const flagged = ["live", "failed", "unreadable"].map((flag) => ({ ...IDLE, [flag]: true }));
  for (const agent of [BUSY, { status: "waiting" }, ...flagged, expired]) {
    t.false(await isSafe(done, agent), JSON.stringify(agent));
  }
});

/** Mostly near to a green answer, where a wrong one could hide. */
const anyFacts = fc
  .record(
    Object.fromEntries(
      NAMES.map((name) => {
        const weight = /request_state|own_work|published/.test(name) ? 0 : 5;
        const usual = { weight, arbitrary: fc.constant(READY[name]) };
        return [name, fc.oneof(usual, fc.constantFrom(...VALUES[name]))];
      }),
    ),
  )
  .map((facts) => ({
    ...facts,
    git_dirty: facts.git_dirty || facts.git_own_changes,
    git_published: facts.git_published || facts.pull_request_state === "OPEN",
  }));
const anyAgent = fc.constantFrom(IDLE, BUSY, { status: "offline" }, { status: "unknown" });
const anyLoss = fc.oneof(
  fc.subarray(NAMES, { maxLength: 3 }),
  fc.subarray(NAMES),
  fc.constant(NAMES.filter((name) => !name.startsWith("git_"))),
);
const RUNS = { seed: 8, numRuns: 10_000 };

test("no mix of failed, stale or missing facts gives a green answer that the true facts would not", async (t) => {
  const met = { ready_to_merge: 0, merged: 0, safe: 0 };
  const property = fc.asyncProperty(anyFacts, anyAgent, anyLoss, async (facts, agent, lost) => {
    const seen = { ...facts, ...Object.fromEntries(lost.map((name) => [name, FAILED])) };
    const { attention } = await judge(seen, agent);
    if (attention in met) {
      met[attention]++;
      if ((await judge(facts, agent)).attention !== attention) return false;
    }
    const reasons = await keepReasons(agent, async (name) => seen[name]);
    if (!(await isSafe(seen, agent))) return reasons.length > 0;
    if (reasons.length > 0) return false;
    met.safe++;
    return isSafe(facts, agent);
  });
  await fc.assert(property, RUNS);
  t.true(Math.min(...Object.values(met)) > 50, JSON.stringify(met));
});

test("finished work is silent only while it is on its way", async (t) => {
  const property = fc.asyncProperty(anyFacts, async (facts) => {
    if ((await judge(facts)).attention !== null) return true;
    const { git_own_work: work, pull_request_state: state } = facts;
    const waits =
      facts.pull_request_check_status === "pending" ||
      facts.pull_request_checks_awaited ||
      facts.pull_request_queued;
    return (
      !facts.git_own_changes &&
      ((state !== "OPEN" && ["none", "untouched"].includes(work.state)) ||
        (state === "OPEN" && waits) ||
        (state !== null && facts.pull_request_stacked_on !== null))
    );
  });
  await t.notThrowsAsync(fc.assert(property, RUNS));
});

test("facts that start a process are read only where the verdict turns on them", async (t) => {
  const costly = [
    "git_own_work",
    "git_own_changes",
    "git_hidden_work",
    "head_contains_commit",
    ...NAMES.filter((name) => name.startsWith("change_")),
  ];
  const costOf = async (facts, agent) => {
    const { read } = await judge(facts, agent);
    return costly.filter((name) => read.has(name));
  };
  await fc.assert(
    fc.asyncProperty(anyFacts, async (facts) => (await costOf(facts, BUSY)).length === 0),
    { seed: 8, numRuns: 1000 },
  );
  t.deepEqual(await costOf(given({ state: "MERGED" })), ["git_own_changes"]);
  for (const changes of [{}, { state: null, git_own_changes: true }]) {
    t.deepEqual(await costOf(given(changes)), [
      "git_own_changes",
      "change_committed_base_conflicts",
    ]);
  }
  t.is((await judge(READY, { status: "waiting" })).read.size, 0);
});

test("a failure's error is not given as a doubt that its agent runs", async (t) => {
  const facts = async (name) => VALUES[name]?.[0];
  const agent = { status: "idle", live: true, detail: "No credit" };
  t.is((await keepReasons({ ...agent, failed: true }, facts))[0], "An agent is running in it");
  t.is((await keepReasons(agent, facts))[0], "An agent may be running in it: No credit");
});
