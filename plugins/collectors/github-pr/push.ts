import type { Workspace } from "fleetmeta/plugin";
import type { Facts } from "./fields.js";
import type { History } from "./history.js";
import { gitFact } from "./remotes.js";

interface PushState {
  /** The commits on no remote. When their number changes, so may the pull request. */
  unpushed?: number;
  /** Whether the branch is pushed, and GitHub has yet to move the pull request up to it. */
  lagging: boolean;
}

/** Undefined where git cannot tell, which leaves a push to the TTL. */
export async function unpushedIn(workspace: Workspace): Promise<number | undefined> {
  return (await gitFact<number | null>(workspace, "git_unpushed").catch(() => null)) ?? undefined;
}

/** Asks git nothing unless a push could change the facts: an open pull request at another commit. */
export async function pushStateOf(
  facts: Facts,
  commit: string,
  workspace: Workspace,
  history: History,
): Promise<PushState> {
  const { pull_request_state: state, pull_request_head_commit: head } = facts;
  if (state !== "OPEN" || typeof head !== "string" || head === commit) return { lagging: false };
  const unpushed = await unpushedIn(workspace);
  const lagging = unpushed === 0 && (await history.contains(head).catch(() => false)) === true;
  return { unpushed, lagging };
}
