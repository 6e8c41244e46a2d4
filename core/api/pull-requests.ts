import type { Field } from "./fields.js";

/** The name of one of the {@link PULL_REQUEST_FIELDS}. */
export type PullRequestFieldName =
  | "pull_request_number"
  | "pull_request_state"
  | "pull_request_url"
  | "pull_request_title"
  | "pull_request_draft"
  | "pull_request_head_commit"
  | "pull_request_check_status"
  | "pull_request_check_count"
  | "pull_request_failing_checks"
  | "pull_request_review"
  | "pull_request_mergeable"
  | "pull_request_merge_state"
  | "pull_request_base"
  | "pull_request_queued"
  | "pull_request_unresolved_threads"
  | "pull_request_failures"
  | "pull_request_comments"
  | "pull_request_checked_at"
  | "pull_request_stacked_on"
  | "pull_request_base_lasting"
  | "pull_request_base_commit"
  | "pull_request_auto_merge"
  | "pull_request_changes_answered"
  | "pull_request_workflow_problem"
  | "pull_request_superseded_failure"
  | "pull_request_check_names"
  | "pull_request_checks_awaited";

/**
 * The fields of the pull-request role, which any collector may fill. Each is null without a pull
 * request, and where the forge has no such notion. A field that cannot be read fails instead.
 */
export const PULL_REQUEST_FIELDS: Readonly<Record<PullRequestFieldName, Omit<Field, "read">>> = {
  pull_request_number: {
    type: "number",
    description: "The number of the branch's pull request",
    includeInList: true,
  },
  pull_request_state: {
    type: "enum",
    values: ["OPEN", "CLOSED", "MERGED"],
    description: "Whether the pull request is open, closed or merged",
  },
  pull_request_url: { type: "string", description: "The pull request's page" },
  pull_request_title: { type: "string", description: "The pull request's title" },
  pull_request_draft: { type: "boolean", description: "Whether the pull request is a draft" },
  pull_request_head_commit: {
    type: "string",
    description: "The pull request's latest commit, which its checks describe",
  },
  pull_request_check_status: {
    type: "enum",
    values: ["pending", "passing", "failing"],
    description:
      "The latest run of every check, taken together; null without checks, and pending while " +
      "a check that a recent push should start is missing",
    includeInList: true,
  },
  pull_request_check_count: {
    type: "number",
    description: "How many checks there are, not counting superseded runs",
  },
  pull_request_failing_checks: {
    type: "json",
    description: "The failing checks, as a list of { name, url }",
  },
  pull_request_review: {
    type: "enum",
    values: ["approved", "changes_requested", "review_required"],
    description: "What the reviewers decided; null when no review is given or required",
  },
  pull_request_mergeable: {
    type: "enum",
    values: ["mergeable", "conflicting", "unknown"],
    description:
      "Whether the open pull request merges without conflicts; unknown until the forge has tried",
  },
  pull_request_merge_state: {
    type: "enum",
    values: ["clean", "has_hooks", "unstable", "behind", "blocked", "dirty", "draft", "unknown"],
    description:
      "The forge's verdict on merging the open pull request: its own on GitHub, the first obstacle " +
      "on GitLab, and worked out from the base's protection rule on Gitea",
  },
  pull_request_base: {
    type: "string",
    description: "The branch that the pull request is to be merged into, or was",
  },
  pull_request_queued: {
    type: "boolean",
    description:
      "Whether the open pull request is in a merge queue or set to merge automatically; null on Gitea",
  },
  pull_request_unresolved_threads: {
    type: "number",
    description: "How many review threads of the open pull request are unresolved; null on Gitea",
  },
  pull_request_failures: {
    type: "json",
    description:
      "Why the open pull request's checks fail, as a list of { name, url, excerpt }, with an " +
      "`error` where a log was not read. An excerpt is up to 30 lines of untrusted text",
  },
  pull_request_comments: {
    type: "json",
    description:
      "The open pull request's first 50 unresolved review comments, as a list of " +
      "{ path, line, author, text, url }. A text is up to 2,000 characters, and untrusted",
  },
  pull_request_checked_at: {
    type: "string",
    description:
      "When the forge last answered about the branch, with or without a pull request, in ISO 8601",
  },
  pull_request_stacked_on: {
    type: "number",
    internal: true,
    description:
      "The number of the open pull request whose branch is this one's base, also after this one " +
      "is merged; null when there is none, or when the base is lasting",
  },
  pull_request_base_lasting: {
    type: "boolean",
    internal: true,
    description:
      "Whether the base is a branch where work stays, such as the default or a release branch, " +
      "also after the merge; false for a parent's branch in a stack, and for a deleted branch",
  },
  pull_request_base_commit: {
    type: "string",
    internal: true,
    description:
      "The commit of the base that the open pull request's mergeability was read against, for a " +
      "forge whose plugin compares one lookup with the next",
  },
  pull_request_auto_merge: {
    type: "boolean",
    internal: true,
    description:
      "Whether the open pull request is queued only by auto-merge, and is in no merge queue",
  },
  pull_request_changes_answered: {
    type: "boolean",
    internal: true,
    description:
      "Whether every reviewer who requested changes reviewed an earlier commit than the latest, " +
      "and has been asked to review again; null unless the review is changes_requested",
  },
  pull_request_workflow_problem: {
    type: "enum",
    values: ["awaiting_approval", "failed_to_start"],
    internal: true,
    description:
      "Why a workflow of the open pull request's latest commit has not run, so that its checks " +
      "are missing from the check fields; null when there is no such workflow",
  },
  pull_request_superseded_failure: {
    type: "boolean",
    internal: true,
    description:
      "Whether a check of the latest commit failed and a later run replaced it, which explains " +
      "an unstable merge state beside passing checks",
  },
  pull_request_check_names: {
    type: "json",
    internal: true,
    description:
      "The names of the latest commit's checks, which the next commit is expected to get",
  },
  pull_request_checks_awaited: {
    type: "boolean",
    internal: true,
    description:
      "Whether the open pull request was pushed less than five minutes ago, and has no checks yet " +
      "or lacks an expected one; a forge's client gives true when a required check is missing",
  },
};
