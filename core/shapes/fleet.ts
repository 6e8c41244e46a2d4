// What the CLI, HTTP and MCP answer with. These schemas are the one description of those shapes.
import * as z from "zod";
import type { Failure } from "../api/failures.js";
import { STATUSES } from "./statuses.js";

const timestamp = z.string().describe("ISO 8601");

const failures = z
  .record(
    z.string(),
    z.object({
      code: z.string().describe("Such as timeout, unreachable, untrusted, invalid or failed"),
      message: z.string().describe("The first cause"),
      remedy: z.string().optional(),
      stale_since: timestamp.optional(),
    }),
  )
  .optional()
  .describe("The errors as data, by field or source");

export const fieldValueShape = z.object({
  value: z.json().describe("Null without `error` means there is none; with it, unknown"),
  error: z.string().optional().describe("Why the present value could not be known"),
  stale_since: timestamp.optional().describe("When a last known value was last confirmed"),
  note: z.string().optional().describe("What to know about the value, such as that it may be low"),
  schema: z.object({
    type: z.enum(["string", "number", "boolean", "enum", "json"]),
    description: z.string(),
    include_in_list: z.boolean(),
    values: z.array(z.string()).optional().describe("What an enum may be"),
  }),
});

export const metadataShape = z.object({
  data: z.record(z.string(), fieldValueShape),
  meta: z.object({
    version: z.string(),
    collected_at: timestamp,
    errors: z
      .array(z.object({ source: z.string(), message: z.string() }))
      .optional()
      .describe("Collectors that failed before they could name their fields, or that await trust"),
    failures,
  }),
});

const agentFacts = z.object({
  id: z.string().describe("Never changes; accepted wherever a name is"),
  name: z.string(),
  project: z.string().nullable(),
  role: z.string().nullable(),
  status: z.enum(STATUSES),
  status_detail: z.string().optional(),
  status_since: timestamp.optional().describe("When the agent last reported"),
  current_task: z.string().nullable(),
  metadata_count: z.int().describe("How many fields the workspace offers"),
  errors: z
    .record(z.string(), z.string())
    .optional()
    .describe("What failed, by field or source. A value listed here is unknown or stale"),
  failures,
});

const path = z.string().nullable().describe("Its folder, on its own machine; null if unknown");

export const agentShape = agentFacts.extend({
  path: path.optional().describe("Its folder, when `fields` names path"),
  metadata: z.record(z.string(), z.json()),
});

export const agentListShape = z.object({
  agents: z.array(agentShape),
  total_count: z.int(),
  undetermined_count: z
    .int()
    .optional()
    .describe("With `where`: agents left out because a value had failed or was stale"),
  elsewhere_count: z
    .int()
    .optional()
    .describe("Workspaces on this machine, outside the fleet, whose agent needs someone"),
  notes: z
    .array(z.string())
    .optional()
    .describe("For a person: why this may not be the list that was meant, and what to do"),
});

export const waitResultShape = agentListShape.extend({
  timed_out: z.boolean(),
  cursor: z.string().describe("The next wait's `since`"),
});

export const agentDetailShape = agentFacts.extend({
  path,
  workspace_id: z.string().nullable(),
  spec: z.string().nullable(),
  metadata: metadataShape,
});

export type FieldValue = z.infer<typeof fieldValueShape>;
export type Metadata = z.infer<typeof metadataShape>;
export type Agent = z.infer<typeof agentShape>;
export type AgentList = z.infer<typeof agentListShape>;
export type WaitResult = z.infer<typeof waitResultShape>;
export type AgentDetail = z.infer<typeof agentDetailShape>;

export const taskPageShape = z.object({
  tasks: z
    .array(
      z.object({
        state: z.string(),
        message: z.string(),
        uri: z.string().nullable(),
        created_at: z.string().describe("ISO 8601"),
      }),
    )
    .describe("Newest first"),
  total_count: z.int(),
  page: z.int(),
  page_size: z.int(),
  total_pages: z.int(),
  error: z.string().optional().describe("Why some entries may be missing"),
});

export const listChangeShape = agentListShape.extend({
  removed: z.array(z.string()).optional().describe("In a change: the ids that left the list"),
});

export type ListChange = z.infer<typeof listChangeShape>;
export type TaskPage = z.infer<typeof taskPageShape>;

/** Which page of a history to give. */
export interface Paging {
  page?: number;
  page_size?: number;
}

export interface FieldReading extends Omit<FieldValue, "schema"> {
  failure?: Failure;
  /** When the field was last read, in ISO 8601. */
  read_at?: string;
}

export interface FollowedField {
  name: string;
  description: string;
  /** Absent until the field has first been read. */
  reading?: FieldReading;
}

/** One agent in detail, as far as it has been read. */
export interface FollowedAgent {
  /** What means it to a command in any folder of this machine: its path, or if remote its id. */
  target: string;
  fields: FollowedField[];
  spec?: { text: string | null; error?: string };
}
