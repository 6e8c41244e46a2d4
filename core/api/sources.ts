import type { Schema } from "./documents.js";
import type { Awaitable } from "./fields.js";
import type { Caller, Machine } from "./machine.js";
import type { Manager } from "./management.js";
import type { Check } from "./plugin.js";
import type { AgentState, Tracker } from "./workspace.js";

/** One report by an agent. */
export interface Task {
  state: string;
  message: string;
  uri: string | null;
  /** ISO 8601 text. */
  created_at: string;
}

/** A workspace as its source describes it. */
export interface WorkspaceSpec {
  /** Unique and never changing; the workspace's id is derived from it. */
  key: string;
  /** Possible names, shortest first. The first that no other workspace wants is used. */
  names: readonly string[];
  machine: Machine;
  path: string;
  /** The same for every checkout of one repository, which then share approvals. */
  repository?: string;
  project?: string;
  role?: string;
  /** Whether commands that the workspace defines may run without approval. */
  trusted?: boolean;
  /** Why nothing can be run or read there now. The machine is then left alone. */
  unavailable?: string;
  /** The agent's state, where the source knows it. Otherwise it comes from `fleetmeta report`. */
  agent?: AgentState;
  /**
   * For a workspace that is costly to enter: a background refresh enters only when this changes,
   * and otherwise repeats the machine's earlier answers.
   */
  revision?: string;
  /** What only the detailed view shows. */
  details?(): Promise<{ workspaceId: string | null; spec: string | null }>;
  /** The agent's reports, newest first, where the source keeps them. */
  history?(): Promise<Task[]>;
}

/** What a source may use while it lists. */
export interface Listing extends Tracker, Caller {
  /** The machine to look on: this one, unless another source asked through `listOn`. */
  readonly machine: Machine;
  /** The workspaces that a `path` entry would give on another machine: folders, globs, worktrees. */
  listOn(machine: Machine, path: string): Promise<WorkspaceSpec[]>;
}

/** One entry of `workspaces`, ready to be listed. */
export interface OpenSource {
  /** Names the row that stands for the entry when it cannot be listed and never has been. */
  label: string;
  /** Lists again only when something that `list` watched changes. */
  watch?: boolean;
  list(listing: Listing): Promise<WorkspaceSpec[]>;
  /** Present when the operator lets fleetmeta create, stop and delete this entry's agents. */
  manage?: Manager;
  /** Checks for `fleetmeta doctor`. */
  check?(): Awaitable<Check[]>;
  dispose?(): Awaitable<void>;
}

/** Handles the `workspaces` entries that carry its key. */
export interface Source<Entry = unknown> {
  /** The shape of a whole entry. */
  config: Schema<Entry>;
  /** `dir` is where the entry's relative paths start. */
  open(entry: Entry, context: { dir: string }): Awaitable<OpenSource>;
}
