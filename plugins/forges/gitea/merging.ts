import type { PreviousFacts } from "fleetmeta/plugin";
import type { Api } from "./api.js";
import { checksVerdict, type CommitStatus } from "./checks.js";
import type { Rules } from "./rules.js";
import type { Pull } from "./search.js";
import { pullInfo, type PullInfo } from "./shapes.js";

type Mergeable = "mergeable" | "conflicting" | "unknown";

/** How long the server is given to try a merge, in milliseconds. */
const TIME_TO_CHECK = 5000;

const isBehind = ({ merge_base, base }: PullInfo) => merge_base !== base.sha;

/**
 * The server's `mergeable` is false for a conflict, for any draft, and while it tries the merge. So
 * a conflict is believed only when the answer has stayed false for a while, against one commit of
 * the base: each move of the base starts another attempt.
 */
export async function readMergeable(
  api: Api,
  pull: Pull,
  previous: PreviousFacts,
): Promise<Mergeable> {
  if (pull.info.mergeable) return "mergeable";
  if (pull.draft) return "unknown";
  // For a pull request that has been quiet for days, only a request of its own starts the attempt.
  const info = await api.get(`${pull.repository.path}/pulls/${pull.number}`, pullInfo);
  if (info.head.sha !== pull.headCommit) return "unknown";
  if (info.mergeable) return "mergeable";

  const { pull_request_mergeable: before, pull_request_draft: draft } = previous;
  if (!isBehind(info) || !before || before.value === "mergeable") return "unknown";
  if (draft?.value !== false) return "unknown";
  if (before.value === "conflicting") return "conflicting";
  const { pull_request_base_commit: base } = previous;
  if (base?.value !== info.base.sha) return "unknown";
  const falseSince = Math.max(before.since, draft.since, base.since);
  return Date.now() - falseSince >= TIME_TO_CHECK ? "conflicting" : "unknown";
}

interface Obstacles {
  mergeable: Mergeable;
  /** The value of `pull_request_review`. */
  review: unknown;
  statuses: CommitStatus[];
  rules: Rules | undefined;
}

/** The server gives no verdict on merging, so this follows its rules as far as the token may read them. */
export function mergeStateOf(
  pull: Pull,
  { mergeable, review, statuses, rules }: Obstacles,
): string {
  if (pull.draft) return "draft";
  if (pull.repository.info.archived) return "blocked";
  if (mergeable !== "mergeable") return mergeable === "conflicting" ? "dirty" : "unknown";
  // The server refuses a branch that its base already holds.
  if (pull.info.merge_base === pull.headCommit) return "blocked";
  if (rules?.block_on_outdated_branch && isBehind(pull.info)) return "behind";
  if (review === "review_required" || review === "changes_requested") return "blocked";
  return checksVerdict(statuses, rules);
}
