// The rules for an open pull request. Each returns its reason if it holds.
import { baseSeemsLasting, count, fewOf, type Evidence } from "./evidence.js";

/** The merge states in which the forge has nothing against a merge. Null is a forge without any. */
const MERGE_ALLOWED: readonly unknown[] = ["clean", "has_hooks", null];

export async function conflictsWithBase(facts: Evidence) {
  if (!(await isOpen(facts)) || (await facts.read("pull_request_mergeable")) !== "conflicting")
    return;
  return `The pull request conflicts with ${await baseName(facts)}; merge or rebase, and push`;
}

export async function checksFailing(facts: Evidence) {
  if (!(await isOpen(facts)) || (await facts.read("pull_request_check_status")) !== "failing")
    return;
  const names = namesIn(await facts.peek("pull_request_failing_checks"));
  const which = names.length > 0 ? `: ${fewOf(names)}` : "";
  return (await facts.isAtHead()) === false
    ? `Checks fail on another commit${which}; push or pull, then fix what still fails`
    : `Checks fail${which}; fix or rerun them`;
}

export async function changesRequested(facts: Evidence) {
  if (!(await isOpen(facts))) return;
  if ((await facts.read("pull_request_review")) !== "changes_requested") return;
  if (await facts.peek("pull_request_changes_answered")) return;
  return "A reviewer asked for changes; make them, and ask for another review";
}

export async function blocked(facts: Evidence) {
  if (facts.busy || !(await isProposed(facts))) return;
  const workflow = await facts.read("pull_request_workflow_problem");
  if (workflow === "awaiting_approval") return "A workflow awaits approval; approve its run";
  if (workflow) return "A workflow failed to start; fix its definition";

  const state = await facts.read("pull_request_merge_state");
  if (state === "behind") return `Behind ${await baseName(facts)}; update the branch`;
  if (state === undefined || state === "unknown" || MERGE_ALLOWED.includes(state)) return;

  // Forges also call a merge blocked while checks run or a review is due.
  const checks = await facts.read("pull_request_check_status");
  if (checks === "pending" || checks === undefined) return;
  if (state === "unstable") {
    const explained = await isExplainedByRerun(facts);
    if (explained !== false || (await awaitsChecks(facts))) return;
    return "A check that is not listed has not passed; find it on the pull request's page";
  }
  if (!(await isReviewSettled(facts))) return;
  const threads = await facts.peek("pull_request_unresolved_threads");
  if (threads) return `${count(threads, "unresolved thread")}; answer and resolve each`;
  // A merge queue blocks every other way of merging, but auto-merge only waits for the rule.
  const queued = await facts.read("pull_request_queued");
  if (queued === undefined || (queued && !(await facts.read("pull_request_auto_merge")))) return;
  if (await awaitsChecks(facts)) return;
  return "A rule of the repository stops the merge; find it on the pull request's page";
}

export async function readyToMerge(facts: Evidence) {
  if (!(await isProposed(facts))) return;
  const checks = await facts.read("pull_request_check_status");
  if ((checks !== "passing" && checks !== null) || !(await isReviewSettled(facts))) return;
  if ((await facts.read("pull_request_queued")) || (await isStacked(facts))) return;
  if (!(await facts.isClean())) return;
  if (!(await facts.isAtHead())) {
    if (!facts.busy)
      facts.doubts.push({ summary: "Its pull request is at another commit: pull or push" });
    return;
  }

  const state = await facts.read("pull_request_merge_state");
  if ((await facts.read("pull_request_mergeable")) !== "mergeable" || state === "unknown") {
    facts.doubts.push({
      summary: "Whether it can be merged is not worked out yet: ask again shortly",
    });
    return;
  }
  if (await awaitsChecks(facts)) return;
  const explained = state === "unstable" && (await isExplainedByRerun(facts));
  if (!MERGE_ALLOWED.includes(state) && !explained) return;
  if ((await facts.read("pull_request_workflow_problem")) || !(await facts.isCertain())) return;
  const review = (await facts.read("pull_request_review")) ? "approved" : "no review is required";
  const step =
    (await facts.peek("pull_request_base_lasting")) === false
      ? `merge it into ${await baseName(facts)}, or retarget it if that branch is finished`
      : "merge it";
  return `${checks ? "Checks pass" : "No checks"}, and ${review}; ${step}`;
}

export async function needsReview(facts: Evidence) {
  if (facts.busy || !(await isProposed(facts))) return;
  const review = await facts.read("pull_request_review");
  if (review === "review_required") return "The pull request waits for a review; review it";
  // An earlier rule has taken the requests for changes that are not answered.
  if (review === "changes_requested")
    return "A reviewer who wanted changes is asked again; review it";
  return undefined;
}

async function isOpen(facts: Evidence): Promise<boolean> {
  return (await facts.state()) === "OPEN";
}

/** Whether the pull request is open, and known not to be a draft. */
async function isProposed(facts: Evidence): Promise<boolean> {
  if (!(await isOpen(facts))) return false;
  const draft = await facts.read("pull_request_draft");
  return draft === false || draft === null;
}

/** Whether it was pushed so lately that its checks may not have started. */
async function awaitsChecks(facts: Evidence): Promise<boolean> {
  return Boolean(await facts.read("pull_request_checks_awaited"));
}

async function isReviewSettled(facts: Evidence): Promise<boolean> {
  const review = await facts.read("pull_request_review");
  return review === "approved" || review === null;
}

/** A forge may still say `unstable` after a failed check has passed on a rerun. */
async function isExplainedByRerun(facts: Evidence): Promise<boolean | undefined> {
  if ((await facts.read("pull_request_check_status")) !== "passing") return false;
  const superseded = await facts.read("pull_request_superseded_failure");
  return superseded === undefined ? undefined : superseded === true;
}

/** Whether it waits for a pull request beneath it. Adds a doubt if the provider cannot tell. */
async function isStacked(facts: Evidence): Promise<boolean> {
  if (await facts.read("pull_request_stacked_on")) return true;
  const knowsStacks = (await facts.read("pull_request_base_lasting")) !== null;
  if (!knowsStacks) await baseSeemsLasting(facts);
  return false;
}

async function baseName(facts: Evidence): Promise<string> {
  return (await facts.peek("pull_request_base")) ?? "its base";
}

/** Another plugin's list may have any shape. */
function namesIn(checks: unknown): string[] {
  if (!Array.isArray(checks)) return [];
  return checks.flatMap((check: { name?: unknown } | null) =>
    typeof check?.name === "string" ? check.name : [],
  );
}
