import type { Schema } from "./documents.js";
import type { Awaitable, Json } from "./fields.js";
import type { FleetReader } from "./fleet.js";

/** An optional parameter of a {@link Query}. On the command line, `max_age` is `--max-age`. */
export interface QueryParameter {
  /** The host checks it, and converts it from a query string or the command line. */
  type: "string" | "number" | "boolean";
  /** For `--help`, OpenAPI and the MCP tool. State any default here. */
  description: string;
}

/** A workspace, as a {@link Query} is told of it. */
export interface WorkspaceReference {
  /** Never changes. */
  id: string;
  /** The name that lists show. */
  name: string;
  /** Its folder on its own machine. */
  path: string;
  /** With {@link Query.removedWorkspaces}: whether it is gone. */
  removed?: boolean;
}

/** One call of a {@link Query}. */
export interface QueryRequest {
  /** The values of the parameters that the caller gave. */
  parameters: Readonly<Record<string, string | number | boolean | undefined>>;
  /** The workspace that the caller named. Over MCP it defaults to the caller's own; see {@link Query.coversFleet}. */
  workspace?: WorkspaceReference;
  /** With {@link Query.manyWorkspaces}: each that the caller named, once. Empty for none. */
  workspaces: readonly WorkspaceReference[];
  /** On the command line: the current directory, and the listed workspace around it if there is one. */
  caller?: { directory: string; workspace?: WorkspaceReference };
  /**
   * It obeys the caller's `--refresh` or `force_refresh`. Time spent waiting for it does not count
   * against the query's timeout.
   */
  fleet: FleetReader;
  /** Says how far a slow query has come, which a terminal shows. */
  progress: (done: number, total: number) => void;
  /** Aborted when the query times out or its caller gives up. */
  signal: AbortSignal;
}

/**
 * A read-only question about the fleet. One named `things` is served as `fleetmeta things`, as `GET
 * /things` behind the server's token, and as an MCP tool. A built-in command, route or tool of that
 * name comes first, and so does a folder of that name in the current directory.
 */
export interface Query<Result extends object = Record<string, Json>> {
  /** What it answers. The first sentence is its summary; MCP clients get all of it. */
  description: string;
  /** The MCP tool's name; by default the query's own, with `_` for `-`. False offers no tool. */
  tool?: string | false;
  /**
   * Gives it a `workspace` parameter, with this description. A command takes that as its argument.
   * Over MCP it is `agent_name` or `workspace`.
   */
  workspace?: string;
  /** Lets a command name several workspaces, and a request repeat `workspace`. */
  manyWorkspaces?: boolean;
  /** Makes an MCP call without a workspace mean the whole fleet, and not the caller's own. */
  coversFleet?: boolean;
  /** Lets the caller name a worktree that was listed once and is gone; see {@link FleetReader.listRemoved}. */
  removedWorkspaces?: boolean;
  /**
   * Its other parameters, by a name of lower-case letters, digits and underscores. These are taken:
   * `workspace`, `agent_name`, `json`, `config`, `trust`, `refresh`, `force_refresh` and `help`.
   */
  parameters?: Readonly<Record<string, QueryParameter>>;
  /** Describes the result to OpenAPI and MCP clients, if the schema's library can give JSON Schema. */
  result?: Schema;
  /**
   * Returns a JSON object, within `timeouts.collection`. An error whose `name` is `UsageError`
   * blames the caller, with exit 2 or HTTP 400.
   */
  run(request: QueryRequest): Awaitable<Result>;
  /**
   * The result as lines for a terminal. Without it, the command prints JSON. Control characters are
   * replaced.
   */
  format?(result: Result): string[];
}
