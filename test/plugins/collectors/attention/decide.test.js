import test from "ava";
import fc from "fast-check";
import { decide } from "../../../../dist/plugins/collectors/attention/decide.js";

const FAILED = new Error("it failed");

/** Each fact's values. The first ones together are ready to merge. */
const GIT = {
  git_commit: ["aaa", "bbb", null],
  git_dirty: [false, true],
  git_conflicted: [0, 2],
  git_operation: [null, "rebase"],
  git_unpushed: [0, 3, null],
  git_integrated: [true, false, null],
};
const PULL = {
  pull_request_state: ["OPEN", "MERGED", "CLOSED", null],
  pull_request_head_commit: ["aaa", "ccc"],
  pull_request_draft: [false, true],
  pull_request_check_status: ["passing", "failing", "pending", null],
  pull_request_failing_checks: [[], [{ name: "test" }]],
  pull_request_review: ["approved", "changes_requested", "review_required", null],
  pull_request_mergeable: ["mergeable", "conflicting", "unknown"],
  pull_request_merge_state: ["clean", "blocked", "behind", "unknown", "dirty"],
};

const firstOf = (table) =>
  Object.fromEntries(Object.entries(table).map(([name, [first]]) => [name, first]));
const READY = firstOf({ ...GIT, ...PULL });

/** Mostly near to ready, where a wrong "yes" could hide. */
const anyOf = (table) =>
  fc.record(
    Object.fromEntries(
      Object.entries(table).map(([name, values]) => [
        name,
        fc.oneof(
          { weight: name.endsWith("request_state") ? 1 : 4, arbitrary: fc.constant(values[0]) },
          fc.constantFrom(...values, FAILED),
        ),
      ]),
    ),
  );
const anyFacts = fc
  .tuple(anyOf(GIT), fc.option(anyOf(PULL)))
  .map(([git, pull]) => ({ ...git, ...pull }));
const anyStatus = fc.constantFrom("busy", "idle", "offline", "unknown");

async function judge(facts, status = "idle") {
  const read = [];
  const verdict = await decide({ status }, async (name) => (read.push(name), facts[name]));
  return { ...verdict, read };
}

async function always(t, verdicts, holds) {
  let met = 0;
  await fc.assert(
    fc.asyncProperty(anyFacts, anyStatus, async (facts, status) => {
      const { attention, read } = await judge(facts, status);
      if (!verdicts.includes(attention)) return true;
      met++;
      return holds(facts, read);
    }),
    { seed: 8, numRuns: 3000 },
  );
  t.true(met > 50, `only ${met} cases had such a verdict`);
}

test("nothing is ready, merged or fine on a fact that failed or is stale", (t) =>
  always(t, ["ready_to_merge", "merged", undefined], (facts, read) =>
    read.every((name) => facts[name] !== FAILED),
  ));

test("nothing is ready or merged over uncommitted or half-done work", (t) =>
  always(
    t,
    ["ready_to_merge", "merged"],
    (facts) =>
      facts.git_dirty === false && facts.git_conflicted === 0 && facts.git_operation === null,
  ));

test("ready means that GitHub has nothing against this very commit", (t) =>
  always(
    t,
    ["ready_to_merge"],
    (facts) =>
      facts.pull_request_state === "OPEN" &&
      facts.git_commit === "aaa" &&
      facts.pull_request_head_commit === "aaa" &&
      facts.pull_request_draft === false &&
      ["passing", null].includes(facts.pull_request_check_status) &&
      ["approved", null].includes(facts.pull_request_review) &&
      facts.pull_request_mergeable === "mergeable" &&
      facts.pull_request_merge_state === "clean",
  ));

test("merged means that this very commit was merged, or is pushed and in the base", (t) =>
  always(
    t,
    ["merged"],
    (facts) =>
      (facts.pull_request_state === "MERGED" &&
        facts.git_commit === "aaa" &&
        facts.pull_request_head_commit === "aaa") ||
      (facts.git_integrated === true && [0, null].includes(facts.git_unpushed)),
  ));

test("the most urgent cause wins", async (t) => {
  const causes = [
    [{ pull_request_mergeable: "conflicting" }, "conflict"],
    [{ pull_request_check_status: "failing" }, "checks_failing"],
    [{ pull_request_review: "changes_requested" }, "changes_requested"],
    [{ git_dirty: true }, "unpushed"],
    [{ pull_request_draft: FAILED }, "unknown"],
    [{}, "ready_to_merge"],
  ];
  for (const [index, [, attention]] of causes.entries()) {
    const facts = Object.assign({ ...READY }, ...causes.slice(index).map(([change]) => change));
    t.like(await judge(facts), { attention });
    t.like(await judge(facts, "waiting"), { attention: "needs_input" });
  }
});

test("failing checks are named, and so is their being about another commit", async (t) => {
  const checks = ["a", "b", "c", "d", "e"].map((name) => ({ name }));
  const facts = {
    ...READY,
    pull_request_check_status: "failing",
    pull_request_failing_checks: checks,
  };
  t.like(await judge(facts), { reason: "Checks fail: a, b, c and 2 more" });
  t.like(await judge({ ...facts, git_commit: "bbb" }), {
    reason: "Checks fail on another commit: a, b, c and 2 more",
  });
});

test("costly facts are read only where the verdict turns on them", async (t) => {
  const costly = async (facts, status) =>
    (await judge(facts, status)).read.filter((name) => /unpushed|integrated/.test(name));
  t.deepEqual(await costly(READY), []);
  t.deepEqual(await costly({ ...READY, pull_request_state: "MERGED" }), []);
  t.deepEqual(await costly({ ...READY, pull_request_state: null }), [
    "git_unpushed",
    "git_integrated",
  ]);
  t.deepEqual(await costly({ ...READY, pull_request_state: null }, "busy"), []);
  t.false(
    (await costly({ ...READY, pull_request_state: null, git_unpushed: 3 })).includes(
      "git_integrated",
    ),
  );
  t.false((await costly({ ...READY, pull_request_draft: true })).includes("git_integrated"));
  t.deepEqual(await costly({ ...firstOf(GIT), git_dirty: true }), []);
  t.deepEqual(await costly(firstOf(GIT), "busy"), []);
  t.deepEqual((await judge(READY, "waiting")).read, []);
});
