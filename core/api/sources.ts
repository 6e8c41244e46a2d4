import type { Failure } from "./failures.js";
import type { Schema } from "./documents.js";
import type { Awaitable } from "./fields.js";
import type { Caller, Machine, RemoteOptions } from "./machine.js";
import type { Manager } from "./management.js";
import type { Check } from "./plugin.js";
import type { AgentState, Tracker } from "./workspace.js";

/** One report by an agent. */
export interface Task {
  /** The reported state, in the source's own words. */
  state: string;
  /** What the agent said. */
  message: string;
  /** A link that came with the report, or null. */
  uri: string | null;
  /** When the agent reported, as an ISO 8601 string. */
  created_at: string;
}

/** A workspace as its source describes it. */
export interface WorkspaceSpec {
  /** Unique and never changing; the workspace's id is derived from it. */
  key: string;
  /** Possible names, shortest first. The first that clashes with no other workspace is used. */
  names: readonly string[];
  /**
   * The machine that holds the workspace. Give the same object in every list, or the host discards
   * what it cached. The workspace is local when this is `listing.machine`. Its files can then be
   * watched, and `fleetmeta report` finds it.
   */
  machine: Machine;
  /** The workspace's folder on that machine. */
  path: string;
  /** The same for every checkout of one repository, which then share approvals. */
  repository?: string;
  /**
   * Set when only the folder itself says that it belongs to `repository`, as any folder could. It then
   * has approvals of its own. `disputed` means that the repository's checkout is another folder, and
   * `unproven` that it records none, so that its approvals still hold unless the workspace is `found`.
   */
  membership?: "disputed" | "unproven";
  /** The project that lists show and filter by. */
  project?: string;
  /** The role that lists show. */
  role?: string;
  /** Whether commands that the workspace defines may run without approval. */
  trusted?: boolean;
  /**
   * Set for a workspace that the operator did not choose, as {@link Listing.listFound} does. Unless
   * it is trusted or approved, the operator's commands and third parties' collectors do not run there.
   */
  found?: boolean;
  /** Why the workspace cannot be used at present. When set, the host does not call the machine. */
  unavailable?: string | Failure;
  /**
   * The agent's state, where the source knows it. Otherwise it comes from agent programs' files and
   * `fleetmeta report`. With `unreadable`, its `detail` is also the row's error.
   */
  agent?: AgentState;
  /**
   * For a workspace that is costly to connect to, or that a connection keeps awake. Until this string
   * changes or a request forces a refresh, the host repeats the machine's earlier answers, in later
   * processes too, and marks the workspace as stale. It makes a call that has no answer yet, in up to
   * 20 requests, and retries a failed one with back-off. The answers are cached under a key made from
   * this string, so include something that cannot be guessed, such as a build's random id.
   */
  revision?: string;
  /** Loads what only the detailed view shows: the service's own id, and the agent's prompt. */
  details?(): Promise<{ workspaceId: string | null; spec: string | null }>;
  /** The agent's reports, newest first, where the source keeps them. */
  history?(): Promise<Task[]>;
}

/**
 * One of the machines that come and go in a source, such as a container or a pod. Its workspaces'
 * ids, and so their reports and approvals, follow from its `id`. Put the cluster or daemon into
 * that if two may use one name.
 */
export interface MachineSpec extends RemoteOptions {
  /** Possible names, best first. Its workspaces are named `NAME:FOLDER`. */
  names: readonly string[];
  /** A folder or a glob on the machine. */
  path: string;
  /**
   * Changes when another machine takes this one's place under the same `id`. The host then takes
   * up the new `transport` and `mounts`, and the workspaces keep their ids.
   */
  instance?: string;
  /** Why the machine is not running. When set, the host does not connect to it. */
  offline?: string;
}

/** What a source may use while it lists. */
export interface Listing extends Tracker, Caller {
  /** The machine to search: the host's own, unless another source called `listOn`. */
  readonly machine: Machine;
  /**
   * The workspaces that a `path` entry would give on another machine: folders, globs, worktrees.
   * Their keys follow from the machine's `id`.
   */
  listOn(machine: Machine, path: string): Promise<WorkspaceSpec[]>;
  /**
   * The workspaces where a machine's agents run, or ran within the last day: each session's
   * repository with all its worktrees, or else its folder.
   */
  listFound(machine: Machine): Promise<WorkspaceSpec[]>;
  /**
   * The workspaces on all of an entry's machines; call it once in each list. The host connects to
   * new machines, and disconnects from those that are gone. One that is offline or cannot be
   * reached keeps the rows that it last had.
   */
  listMachines(machines: readonly MachineSpec[]): Promise<WorkspaceSpec[]>;
  /**
   * Leaves out each workspace with a possible name that one of the globs matches. On another
   * machine, a name also matches without its `MACHINE:`.
   */
  exclude(specs: WorkspaceSpec[], patterns?: readonly string[]): Promise<WorkspaceSpec[]>;
}

/** One entry of `workspaces`, ready to be listed. */
export interface OpenSource {
  /** The name of the error row that is shown when the entry has never been listed successfully. */
  label: string;
  /** Caches the list until something that `list` watched changes. */
  watch?: boolean;
  /**
   * Promises that every workspace is on another machine. A search for a local folder, as in
   * `fleetmeta report`, then never waits for this entry.
   */
  remote?: boolean;
  /**
   * Set it if the entry's machines may have {@link Machine.mounts}, so that
   * {@link Workspace.isShared} lists the entry. A checkout that is listed twice then neither
   * collides with itself nor reads as safe to remove.
   */
  usesMounts?: boolean;
  /**
   * Returns the entry's current workspaces, for every request unless `watch` is set, within
   * `timeouts.collection`. Throw when the whole entry cannot be listed: its rows then show the
   * cause and their last known values. Set `unavailable` on a single workspace that cannot be
   * reached, and do not leave it out.
   */
  list(listing: Listing): Promise<WorkspaceSpec[]>;
  /** Present when the operator lets fleetmeta create, stop and delete this entry's agents. */
  manage?: Manager;
  /** Checks for `fleetmeta doctor`. */
  check?(): Awaitable<Check[]>;
  /** Closes connections and other resources when the host shuts down. */
  dispose?(): Awaitable<void>;
}

/** Handles the `workspaces` entries that carry its key. */
export interface Source<Entry = unknown> {
  /** The schema of a whole entry, the source's own key included. */
  config: Schema<Entry>;
  /**
   * Prepares one validated entry, once. Its relative paths start at `dir`. If it throws, the entry
   * is a row with the error, and a later list tries again; only a `ConfigError` stops start-up.
   */
  open(entry: Entry, context: { dir: string }): Awaitable<OpenSource>;
}
