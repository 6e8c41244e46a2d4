// The fields behind the columns that the table and the dashboard have in common.
import type { Agent } from "../../core/shapes/fleet.js";

/** Those that a view must ask for, because they are not marked `include_in_list`. */
export const COLUMN_FIELDS = [
  "attention_reason",
  "attention_doubt",
  "git_dirty",
  "pull_request_state",
  "pull_request_draft",
  "pull_request_url",
];

/** The table's, which also says how far a branch is from its upstream. */
export const TABLE_FIELDS = [...COLUMN_FIELDS, "git_ahead", "git_behind"];

/** The word after a pull request's number. An open one that is no draft has none. */
export function stageOf({ metadata }: Agent): "merged" | "closed" | "draft" | undefined {
  if (metadata.pull_request_state === "MERGED") return "merged";
  if (metadata.pull_request_state === "CLOSED") return "closed";
  return metadata.pull_request_draft === true ? "draft" : undefined;
}
