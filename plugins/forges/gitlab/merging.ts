import type { PullRequestFacts } from "fleetmeta/plugin";
import * as z from "zod";
import { listOf, type Api } from "./api.js";
import { pipeline } from "./pipeline.js";

const OPTIONAL = [
  "approvalsLeft",
  "resolvableDiscussionsCount",
  "resolvedDiscussionsCount",
] as const;

/** The field `mergeable` is avoided: it tries the merge at once, and mixes in drafts and pipelines. */
export const mergingSelection = (api: Api) => `mergeStatusEnum detailedMergeStatus autoMergeEnabled
  approvedBy(first: 1) { nodes { id } }
  reviewers { nodes { mergeRequestInteraction { reviewState } } }
  ${OPTIONAL.filter((field) => api.has(field)).join(" ")}`;

const reviewer = z.object({
  mergeRequestInteraction: z.object({ reviewState: z.string().nullable() }).nullable(),
});

export const merging = z.object({
  mergeStatusEnum: z.string().nullable(),
  /** Only the first obstacle: a draft hides a conflict, and either hides a missing approval. */
  detailedMergeStatus: z.string().nullable(),
  autoMergeEnabled: z.boolean(),
  approvedBy: listOf(z.object({})),
  reviewers: listOf(reviewer),
  approvalsLeft: z.number().nullish(),
  resolvableDiscussionsCount: z.number().nullish(),
  resolvedDiscussionsCount: z.number().nullish(),
  headPipeline: pipeline.nullable(),
});

type Merging = z.infer<typeof merging>;

const MERGEABLE: Record<string, string | undefined> = {
  CAN_BE_MERGED: "mergeable",
  CANNOT_BE_MERGED: "conflicting",
};

/** GitLab keeps adding obstacles, so any other counts as `blocked`. */
const MERGE_STATES: Record<string, string | undefined> = {
  MERGEABLE: "clean",
  CONFLICT: "dirty",
  BROKEN_STATUS: "dirty",
  NEED_REBASE: "behind",
  DRAFT_STATUS: "draft",
  UNCHECKED: "unknown",
  CHECKING: "unknown",
  PREPARING: "unknown",
  APPROVALS_SYNCING: "unknown",
  // It is being merged, or was finished since it was found.
  NOT_OPEN: "unknown",
};

/** Whether GitLab waits to be asked before it tries the merge. */
export const needsRecheck = ({ mergeStatusEnum }: Merging): boolean =>
  mergeStatusEnum === "UNCHECKED" || mergeStatusEnum === "CANNOT_BE_MERGED_RECHECK";

export function reviewFacts(found: Merging): PullRequestFacts {
  const { reviewers, detailedMergeStatus: obstacle, approvalsLeft, approvedBy } = found;
  const states = reviewers.nodes.map((each) => each.mergeRequestInteraction?.reviewState);
  const objects = states.includes("REQUESTED_CHANGES");
  if (objects || obstacle === "REQUESTED_CHANGES") {
    // Asking a reviewer again resets their state, but leaves the obstacle until they approve.
    const isAsked = states.includes("UNREVIEWED") || states.includes("REVIEW_STARTED");
    // So does a comment, and nothing says which of the reviewers had objected.
    const mayObject = objects || states.includes("REVIEWED");
    return {
      pull_request_review: "changes_requested",
      pull_request_changes_answered: isAsked && !mayObject,
    };
  }
  const isDue = obstacle === "NOT_APPROVED" || obstacle === "CODE_OWNERS_APPROVAL";
  if (isDue || approvalsLeft) return { pull_request_review: "review_required" };
  return { pull_request_review: approvedBy.nodes.length > 0 ? "approved" : null };
}

/** The fields that only an open merge request has. `checks` is its `pull_request_check_status`. */
export function openFacts(found: Merging, checks: unknown): PullRequestFacts {
  const { resolvableDiscussionsCount: threads, resolvedDiscussionsCount: resolved } = found;
  const mergeable = MERGEABLE[found.mergeStatusEnum ?? ""] ?? "unknown";
  const obstacle = mergeable === "unknown" ? null : found.detailedMergeStatus;
  const state = MERGE_STATES[obstacle ?? "UNCHECKED"] ?? "blocked";
  const isUnstable = state === "clean" && (checks === "failing" || checks === "pending");
  return {
    // Just after a push, the new commit's pipeline is awaited before it exists.
    ...(obstacle === "CI_STILL_RUNNING" &&
      !found.headPipeline && { pull_request_check_status: "pending" }),
    pull_request_mergeable: mergeable,
    pull_request_merge_state: isUnstable ? "unstable" : state,
    pull_request_queued: found.autoMergeEnabled,
    pull_request_unresolved_threads: typeof threads === "number" ? threads - (resolved ?? 0) : null,
    // A blocking manual job holds its pipeline until someone starts it.
    pull_request_workflow_problem:
      found.headPipeline?.status === "MANUAL" ? "awaiting_approval" : null,
  };
}
