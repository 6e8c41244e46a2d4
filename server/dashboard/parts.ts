// A row of a list waits for the slowest of its fields. So the dashboard follows several lists, which
// it calls parts, and joins their rows itself: a question never waits for git, a forge or a command.
import type { ListChange } from "../../core/shapes/fleet.js";
import { COLUMN_FIELDS } from "../view/columns.js";

/** The fields of each part. One more part, `listed`, has the fields marked `include_in_list`. */
export const PARTS = {
  status: ["path", "agent_program", "agent_last_message", "agent_sessions"],
  verdict: [
    ...COLUMN_FIELDS,
    "attention",
    "git_branch",
    "git_sha",
    "pull_request_number",
    "pull_request_title",
    "pull_request_check_status",
  ],
  change: ["change_files", "change_additions", "change_deletions", "change_overlaps"],
};

export const PART_NAMES = ["status", "verdict", "change", "listed"] as const;

export type Part = (typeof PART_NAMES)[number];

/** An event of `/dashboard/events`. */
export interface PartEvent {
  name: "snapshot" | "change";
  data: ListChange & { part: Part };
}
