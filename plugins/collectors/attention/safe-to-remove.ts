import type { AgentState } from "fleetmeta/plugin";
import { Evidence, wasMergedByPullRequest } from "./evidence.js";
import type { Facts } from "./facts.js";

/** Whether removing the worktree loses no work and disturbs no agent. False in any doubt. */
export async function isSafeToRemove(agent: AgentState, facts: Facts): Promise<boolean> {
  if (mayBeRunning(agent)) return false;
  const evidence = new Evidence(facts, false);
  return (
    (await evidence.read("git_linked")) === true &&
    (await evidence.read("git_locked")) === false &&
    (await evidence.read("git_dirty")) === false &&
    (await evidence.read("git_operation")) === null &&
    (await isWorkElsewhere(evidence)) &&
    // An agent on another machine can work in any mounted folder, unseen by this workspace's status.
    (await evidence.peek("folder_shared")) === false &&
    // Last, because it searches the ignored folders too.
    (await evidence.read("git_hidden_work")) === false
  );
}

function mayBeRunning({ status, live, reportedAt, detail }: AgentState): boolean {
  if (live || status === "busy" || status === "waiting") return true;
  // An agent that never reported is unknown too, but has neither a time nor an explanation.
  return status === "unknown" && (reportedAt !== undefined || detail !== undefined);
}

async function isWorkElsewhere(facts: Evidence): Promise<boolean> {
  const work = await facts.read("git_own_work");
  if (work?.state === "none" || work?.state === "merged") return true;
  // A merge into a branch that is not named does not show that the work will stay.
  return Boolean(await facts.read("pull_request_base")) && wasMergedByPullRequest(facts);
}
