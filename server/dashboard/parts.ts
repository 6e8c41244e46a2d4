// A row of a list waits for the slowest of its fields. So the dashboard follows several lists, which
// it calls parts, and joins their rows itself: a question never waits for git, a forge or a command.
import type { FollowedAgent } from "../../core/shapes/fleet.js";
import { COLUMN_FIELDS } from "../view/columns.js";

/** The fields of each part. One more part, `listed`, has the fields marked `include_in_list`. */
export const PARTS = {
  status: ["path", "agent_program", "agent_last_message", "agent_sessions"],
  /** Of the waiting agents alone, whose reason is known at once. */
  question: ["attention_reason"],
  verdict: [
    ...COLUMN_FIELDS,
    "attention",
    "git_branch",
    "git_sha",
    "pull_request_number",
    "pull_request_title",
    "pull_request_check_status",
  ],
  change: [
    "change_files",
    "change_additions",
    "change_deletions",
    "change_overlap_summary",
    "change_base_conflicts",
  ],
  cost: ["usage_cost_usd", "context_percent", "context_tokens"],
};

export const PART_NAMES = ["status", "question", "verdict", "change", "cost", "listed"] as const;
export type Part = (typeof PART_NAMES)[number];

/** The title and notifications need these parts, so even a hidden tab follows them. */
export const ESSENTIAL_PARTS: readonly Part[] = ["status", "question", "verdict"];

/** All that a page can follow. `fields` are one agent's, and `usage` is the fleet's by day. */
export const FEED_NAMES = [...PART_NAMES, "fields", "usage"] as const;
export type FeedName = (typeof FEED_NAMES)[number];

/** What the `fields` feed has besides the fields that need not be named. */
export const DETAIL_FIELDS = ["keep_reasons", "process_list", "listening_ports"];

/** How many days the `usage` feed covers. */
export const USAGE_DAYS = 14;

/** What the `fields` feed tells besides the fields. */
export interface AboutAgent extends Pick<FollowedAgent, "spec"> {
  /** The command that goes to its terminal, from any folder of the server's machine. */
  attach: string;
}

/** What has changed in a feed since a cursor. */
export interface Update<Item = unknown, Rest = unknown> {
  /** To send with the next request. */
  cursor: string;
  /** Of every item, in order. */
  keys: string[];
  /** By key, the items that are new or have changed. */
  changed: Record<string, Item>;
  /** All that is no item. */
  rest: Rest;
}

/** The answer of `/dashboard/changes`. A feed that has no news, or has not yet loaded, is left out. */
export type Changes = Partial<Record<FeedName, Update | { error: string }>>;
