// The rules for the checkout's own work. Each returns its reason if it holds.
import { isLongLivedBranch, shellQuote } from "fleetmeta/plugin";
import {
  isInPullRequest,
  wasMergedByPullRequest,
  count,
  fewOf,
  type Evidence,
} from "./evidence.js";

export async function conflictedFiles(facts: Evidence) {
  const files = await facts.read("git_conflicted");
  return files ? `Conflicts in ${count(files, "file")}; resolve them` : undefined;
}

/** Git's answer holds whatever the forge last said, which may be from before the base moved. */
export async function conflictsWithFetchedBase(facts: Evidence) {
  if (facts.busy || (await isFinished(facts))) return;
  // Only `ready_to_merge` rests on there being no conflict.
  const name = "change_committed_base_conflicts";
  const found = await ((await facts.state()) === "OPEN" ? facts.read(name) : facts.peek(name));
  // A merge or rebase that is under way may be the remedy.
  if (!found || (await facts.read("git_operation")) !== null) return;
  const work = await facts.read("git_own_work");
  if (work?.state !== "pushed" && work?.state !== "unpushed" && work?.state !== "ahead") return;
  return `Conflicts with ${found.base} in ${fewOf(found.paths)}; merge or rebase`;
}

/** Whether its pull request is merged or closed, and no commit is known to have come after it. */
async function isFinished(facts: Evidence): Promise<boolean> {
  const state = (await facts.state()) ?? (await facts.lastKnown("pull_request_state"));
  if (state !== "MERGED" && state !== "CLOSED") return false;
  const [commit, head] = [
    await facts.peek("git_commit"),
    await facts.peek("pull_request_head_commit"),
  ];
  return commit === head || (await facts.peek("head_contains_commit")) !== false;
}

export async function merged(facts: Evidence) {
  const state = await facts.state();
  if (state === "OPEN" || (facts.busy && state !== "MERGED")) return;
  if (!(await facts.isClean()) || facts.doubts.length > 0) return;
  if (await wasMergedByPullRequest(facts))
    return `The pull request is merged; ${await whatNext(facts)}`;
  // Comparing with the base starts git processes, which a busy workspace is spared.
  const work = facts.busy ? undefined : await facts.read("git_own_work");
  if (work?.state !== "merged") return;
  // Git's proof settles every doubt about where a finished pull request went.
  facts.doubts.length = 0;
  if (!(await facts.isCertain())) return;
  return `Its work is in ${work.local ? "the local " : ""}${work.base}; ${await whatNext(facts)}`;
}

/** Whether a worktree can go takes searches that no list should wait for, so this does not say. */
async function whatNext(facts: Evidence): Promise<string> {
  if (facts.busy) return "wait until the agent is done";
  return (await facts.peek("git_linked"))
    ? "run fleetmeta clean to see whether the worktree can go"
    : "move on to another branch";
}

export async function unpushed(facts: Evidence) {
  if (facts.busy) return;
  if (await facts.read("git_own_changes")) {
    const { advice } = (await facts.peek("git_uncommitted")) ?? {};
    return advice ?? "Uncommitted changes; commit or discard them";
  }
  const operation = await facts.read("git_operation");
  if (operation) return `A ${operation} is under way; finish or abort it`;
  // A finished pull request's branch is often deleted, which leaves its commits on no remote.
  if ((await facts.state()) && (await isInPullRequest(facts))) return;
  const lastHead = await facts.lastKnown("pull_request_head_commit");
  if (lastHead && lastHead === (await facts.peek("git_commit"))) return;

  const work = await facts.read("git_own_work");
  if (work?.state !== "unpushed" && work?.state !== "ahead") return;
  const commits = count(work.commits, "commit");
  if (work.state === "ahead")
    return `${commits} that ${work.base} lacks; ${await howToPush(facts)}`;
  const restack = await rewrittenParent(facts);
  if (restack) return restack;
  if (work.remote) return `${commits} on no remote; ${await howToPush(facts)}`;
  const step =
    (await facts.peek("git_branch")) === null ? "make a branch, and merge it" : "merge the branch";
  return `${commits}, and no remote; ${step}${work.base ? ` into ${work.base}` : ""}`;
}

/** Git refuses a plain push without a branch, or of one whose remote copy has other commits. */
async function howToPush(facts: Evidence): Promise<string> {
  const branch = await facts.peek("git_branch");
  if (branch === null) return "make a branch, and push it";
  const upstream = await facts.peek("git_upstream");
  if (!branch || !upstream?.endsWith(`/${branch}`) || !(await facts.peek("git_behind"))) {
    return "push the branch";
  }
  return isLongLivedBranch(branch)
    ? "pull, and then push"
    : `${upstream} has others, so pull first, or push with --force-with-lease after a rebase`;
}

/** A plain rebase would replay the parent's old commits too, so the advice says where to start. */
async function rewrittenParent(facts: Evidence) {
  const parent = await facts.peek("change_parent");
  if (!parent?.rewritten) return;
  const command = `git rebase --onto ${shellQuote(parent.name)} ${parent.start.slice(0, 12)}`;
  return `Its parent ${parent.name} was rewritten; to rebase onto it, run: ${command}`;
}

export async function unmerged(facts: Evidence) {
  if (facts.busy) return;
  const state = await facts.state();
  if (state === "OPEN") {
    const draft = await facts.read("pull_request_draft");
    return draft ? "The pull request is a draft; finish it, and mark it ready" : undefined;
  }

  const work = await facts.read("git_own_work");
  if (work?.state !== "pushed" && work?.state !== "unpushed") return;
  if (state === "MERGED") return afterMerge(facts);
  if (!(await facts.isCertain())) return;
  if (state === "CLOSED") return "The pull request was closed; reopen it, or drop the work";
  const next = `Pushed, but not in ${work.base ?? "the default branch"}; open a pull request, or merge it`;
  return (await rewrittenParent(facts)) ?? next;
}

/** Why a merged pull request has not finished the work. */
async function afterMerge(facts: Evidence) {
  if (await isInPullRequest(facts)) {
    if ((await facts.read("pull_request_stacked_on")) || !(await facts.isCertain())) return;
    const base = (await facts.peek("pull_request_base")) ?? "another branch";
    return `Merged only into ${base}, which is on its way nowhere; open a new pull request`;
  }
  if ((await facts.read("head_contains_commit")) === null) {
    facts.doubts.push({
      summary: "Its pull request was merged at a commit that is not here: fetch",
    });
  }
  if (!(await facts.isCertain())) return;
  return "Commits came after the merge; open a new pull request";
}
