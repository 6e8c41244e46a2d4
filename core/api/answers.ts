// The main answers, as plugins and embedders see them. They are written out, not inferred from the
// core's schemas, so that neither zod nor an internal change becomes public by accident.
import type { Failure } from "./failures.js";
import type { FieldType, Json } from "./fields.js";
import type { Status } from "./workspace.js";

/** By field or source, as in `errors`. `stale_since` comes with a last known value. */
export type Failures = Record<string, Failure & { stale_since?: string }>;

/** One field of one workspace. */
export interface FieldValue {
  /** Null without `error` means that there is no value; with `error`, that the value is unknown. */
  value: Json;
  /** Why the current value could not be read. */
  error?: string;
  /** For a last known value: when it was last confirmed, in ISO 8601. */
  stale_since?: string;
  /** What to know about a value that is good to use, such as that a sum may be too low. */
  note?: string;
  /** How the field is defined. Only an enum has `values`. */
  schema: { type: FieldType; description: string; include_in_list: boolean; values?: string[] };
}

/** One workspace's fields. */
export interface Metadata {
  /** By name. */
  data: Record<string, FieldValue>;
  /** `errors` has the collectors that failed before naming their fields, or that await trust. */
  meta: {
    version: string;
    collected_at: string;
    errors?: { source: string; message: string }[];
    failures?: Failures;
  };
}

/** An agent in a list. */
export interface Agent {
  /** Never changes, and is accepted wherever a name is. */
  id: string;
  /** Unique in the fleet, and so may grow longer when a namesake appears. */
  name: string;
  /** Its repository or its source's project. */
  project: string | null;
  /** Null unless its source has roles. */
  role: string | null;
  /** Its folder, on its own machine; null if unknown. A list has it when `fields` names `path`. */
  path?: string | null;
  /** What it is doing. */
  status: Status;
  /** More about the status, such as why it is unknown. */
  status_detail?: string;
  /** When it last reported, in ISO 8601. */
  status_since?: string;
  /** What it said that it is working on. */
  current_task: string | null;
  /** Values by field. */
  metadata: Record<string, Json>;
  /** How many fields the workspace offers. */
  metadata_count: number;
  /** What failed, by field or source. A value listed here is unknown or stale. */
  errors?: Record<string, string>;
  /** The same as `errors`, as data. */
  failures?: Failures;
}

/** The agents that match a query. */
export interface AgentList {
  /** Every match; the list is not paged. */
  agents: Agent[];
  /** The length of `agents`. */
  total_count: number;
  /** With `where`: how many were left out because a value had failed or was stale. */
  undetermined_count?: number;
  /** How many workspaces on this machine, outside the fleet, have an agent that is waiting, failed or stuck. */
  elsewhere_count?: number;
  /** For a person: why this may not be the list that was meant, and the notes on its values. */
  notes?: string[];
}
