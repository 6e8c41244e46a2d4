import type { AgentState, Json } from "fleetmeta/plugin";
import type { Facts } from "./facts.js";

/** Most urgent first. */
export const ATTENTION = [
  "needs_input",
  "conflict",
  "checks_failing",
  "changes_requested",
  "ready_to_merge",
  "merged",
  "unpushed",
  "unknown",
] as const;

export interface Verdict {
  attention: (typeof ATTENTION)[number];
  reason: string;
}

/** GitHub's merge states that allow a merge without reservation. */
const MERGE_ALLOWED: readonly unknown[] = ["clean", "has_hooks"];
const NAMED_CHECKS = 3;

/** What the rules go by. */
interface Case {
  busy: boolean;
  /** A fact that cannot be known reads as undefined, and leaves a doubt. */
  read: (name: Parameters<Facts>[0]) => Promise<Json | undefined>;
  doubts: string[];
  /** The pull request's state: null without one, undefined without GitHub or in doubt. */
  state: Json | undefined;
}

/** Each gives its reason if it holds. They run in order, so a costly fact is read only if it counts. */
const RULES: [Verdict["attention"], (facts: Case) => Promise<string | undefined>][] = [
  ["conflict", conflict],
  ["checks_failing", checksFailing],
  ["changes_requested", changesRequested],
  ["ready_to_merge", readyToMerge],
  ["merged", merged],
  ["unpushed", unpushed],
];

/** What a workspace needs, if anything. The verdict depends on nothing but the arguments. */
export async function decide(agent: AgentState, facts: Facts): Promise<Verdict | undefined> {
  if (agent.status === "waiting") {
    return { attention: "needs_input", reason: agent.task ?? "The agent is waiting for someone" };
  }

  const doubts: string[] = [];
  const read: Case["read"] = async (name) => {
    const fact = await facts(name);
    if (!(fact instanceof Error)) return fact;
    doubts.push(fact.message);
    return undefined;
  };
  // The pull request is asked for before git answers, so that it joins the fleet's batch.
  const [state] = await Promise.all([read("pull_request_state"), read("git_dirty")]);
  for (const [attention, rule] of RULES) {
    const reason = await rule({ busy: agent.status === "busy", read, doubts, state });
    if (reason !== undefined) return { attention, reason };
  }

  if (agent.status === "unknown" && agent.reportedAt !== undefined) {
    doubts.push(`The agent's status is unknown${agent.detail ? `: ${agent.detail}` : ""}`);
  }
  return doubts[0] === undefined ? undefined : { attention: "unknown", reason: doubts[0] };
}

async function conflict({ read, state }: Case) {
  const files = Number((await read("git_conflicted")) ?? 0);
  if (files > 0) return `Conflicts in ${count(files, "file")}`;
  if (state !== "OPEN" || (await read("pull_request_mergeable")) !== "conflicting") return;
  return "The pull request conflicts with its base";
}

async function checksFailing(facts: Case) {
  const { read, state } = facts;
  if (state !== "OPEN" || (await read("pull_request_check_status")) !== "failing") return;
  const checks = ((await read("pull_request_failing_checks")) ?? []) as { name: string }[];
  const names = checks.slice(0, NAMED_CHECKS).map(({ name }) => name);
  const more = checks.length > NAMED_CHECKS ? ` and ${checks.length - NAMED_CHECKS} more` : "";
  const where = (await atHead(facts)) === false ? " on another commit" : "";
  return `Checks fail${where}${names.length > 0 ? `: ${names.join(", ")}${more}` : ""}`;
}

async function changesRequested({ read, state }: Case) {
  if (state !== "OPEN" || (await read("pull_request_review")) !== "changes_requested") return;
  return "A reviewer asked for changes";
}

async function readyToMerge(facts: Case) {
  const { read, doubts, state } = facts;
  if (state !== "OPEN" || (await read("pull_request_draft")) !== false) return;
  const checks = await read("pull_request_check_status");
  const review = await read("pull_request_review");
  if ((checks !== "passing" && checks !== null) || (review !== "approved" && review !== null))
    return;
  if (!(await atHead(facts)) || !(await settled(facts))) return;

  const mergeable = await read("pull_request_mergeable");
  const mergeState = await read("pull_request_merge_state");
  if (mergeable === "unknown" || mergeState === "unknown") {
    doubts.push("GitHub has not yet worked out whether the pull request can be merged");
  }
  // `unstable` stays on after a failed check is rerun. With no check in sight, nothing explains it.
  const allowed = MERGE_ALLOWED.includes(mergeState) || (mergeState === "unstable" && checks);
  if (mergeable !== "mergeable" || !allowed || doubts.length > 0) return;
  const reviewed = review ? "approved" : "no review is required";
  return `${checks ? "Checks pass" : "No checks"}, and ${reviewed}`;
}

async function merged(facts: Case) {
  const { read, doubts, state, busy } = facts;
  // Comparing with the base costs processes, which a branch that is still under way is spared.
  if (state === "OPEN" || (busy && state !== "MERGED")) return;
  if (!(await settled(facts))) return;
  // A merged branch is often deleted, which leaves its commits on no remote.
  if (state === "MERGED" && (await atHead(facts))) return "The pull request is merged";
  if (await read("git_unpushed")) return;
  if (doubts.length > 0 || (await read("git_integrated")) !== true) return;
  return "Its commits are in the base branch";
}

async function unpushed(facts: Case) {
  const { read, state, busy } = facts;
  // An agent at work always has work of its own.
  if (busy) return;
  if (await read("git_dirty")) return "Uncommitted changes";
  if (state && (await atHead(facts))) return;
  const commits = Number((await read("git_unpushed")) ?? 0);
  return commits > 0 ? `${count(commits, "commit")} on no remote` : undefined;
}

/** Whether the pull request is about the very commit that is checked out; undefined in doubt. */
async function atHead({ read }: Case): Promise<boolean | undefined> {
  const [commit, head] = [await read("git_commit"), await read("pull_request_head_commit")];
  return commit && head ? commit === head : undefined;
}

/** Whether nothing is in doubt, uncommitted or half done. */
async function settled({ read, doubts }: Case): Promise<boolean> {
  if (doubts.length > 0 || (await read("git_dirty")) !== false) return false;
  return (await read("git_operation")) === null;
}

function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}
