import type { Duration } from "./duration.js";
import type { Awaitable, Json } from "./fields.js";
import type { ExecOptions, ExecResult } from "./machine.js";

/** What an agent is doing. */
export type Status = "busy" | "waiting" | "idle" | "offline" | "unknown";

/** The state of the agent that works in a workspace. */
export interface AgentState {
  status: Status;
  /** Says more than `status` can, such as why it is `unknown`. */
  detail?: string;
  /** The agent's latest message. */
  task?: string;
  /** When the agent last reported, as ISO 8601 text. Absent if it never has. */
  reportedAt?: string;
}

/** Folders that a tree's watch leaves out. */
export interface Exclusion {
  /** The folders, relative to the tree. It may `watch` the files outside the tree that decide them. */
  folders(): Promise<readonly string[]>;
  /** The names of the files inside the tree that decide them, such as `.gitignore`. */
  decidedBy?: readonly string[];
}

/**
 * A path to watch, absolute or relative to the workspace; it need not exist yet. `entry` is the file
 * or folder itself, `children` (the default) adds a folder's direct entries, and `tree` all below it.
 */
export type WatchTarget =
  string | { path: string; depth?: "entry" | "children" | "tree"; exclude?: Exclusion };

/** How a piece of work is shared; see {@link Tracker.share}. */
export interface ShareOptions {
  /** Keeps the result until something that it watched or read changes. */
  watch?: boolean;
  /** Keeps it even when the caller bypasses caches: for work that only sets up watches. */
  survivesRefresh?: boolean;
  /** `machine` shares it with the other workspaces of the same machine. */
  across?: "workspace" | "machine";
  /** Gives it a time limit of its own. Otherwise it runs on the clock of whoever waits for it. */
  timeout?: Duration;
}

/** Tells the host what the work in progress depends on, so that it knows when to do it again. */
export interface Tracker {
  /** Aborted when the work in progress runs out of time, or nobody waits for it any more. */
  readonly signal: AbortSignal;
  /** Whether the caller asked to bypass every cache, a plugin's own included. */
  readonly forceRefresh: boolean;
  /** Whether this host can watch the workspace's files at all. */
  readonly watching: boolean;
  /** Makes the result depend on these paths. Await it before reading them. */
  watch(...targets: WatchTarget[]): Promise<void>;
  /** Stops the result being reused after this time, in milliseconds since the epoch. */
  expireAt(time: number): void;
  /**
   * Runs `work` at most once per collection, however many fields ask. The key is private to the
   * plugin, and must tell apart everything that makes the work differ.
   */
  share<T>(key: string, work: () => Awaitable<T>, options?: ShareOptions): Promise<T>;
}

/** Commands that a workspace defines, and the text that approving them vouches for. */
export interface TrustRequest {
  /** The file to name in messages, relative to the workspace. */
  file: string;
  /** Every file that decides what runs, by path; undefined for one that is absent. */
  contents: Record<string, string | undefined>;
  /** What `fleetmeta trust` shows before it asks. */
  commands: readonly { name: string; command: string }[];
  /** Why content cannot vouch for these commands, if so. Then only `trust: true` runs them. */
  unapprovable?: string;
}

/** A collector's only way into a workspace: the same locally, over SSH and in Coder. */
export interface Workspace extends Tracker {
  readonly id: string;
  readonly name: string;
  /** The workspace's folder on its own machine. */
  readonly path: string;
  /** Whether the operator trusts it outright, through `trust: true` or `--trust`. */
  readonly trusted: boolean;
  /**
   * A regular file inside the workspace, of 1 MiB at most. Undefined when absent. `anywhere` lifts
   * the confinement, for a path that the plugin itself chose, such as a linked worktree's git folder.
   */
  readFile(path: string, options?: { anywhere?: boolean }): Promise<string | undefined>;
  /** Runs a program in the workspace's folder, without a shell. A missing program exits 127. */
  exec(program: string, args?: readonly string[], options?: ExecOptions): Promise<ExecResult>;
  /**
   * Another field's value: undefined when it is not offered, and a rejection when it failed, is
   * stale or leads back here. `from` names a plugin whose own definition answers, whatever
   * overrides it. Inside `collect`, only the fields of lower collectors are in reach.
   */
  field(name: string, options?: { from?: string }): Promise<Json | undefined>;
  /** The names that `field` can read, without reading any. */
  fieldNames(): Promise<string[]>;
  /** The state of the workspace's agent. */
  agent(): Promise<AgentState>;
  /**
   * Call it in `collect` when the fields come from the workspace's own files. Until they are
   * trusted, the host reads none of this collector's fields and applies none of its masks.
   */
  requireTrust(request: TrustRequest): Promise<boolean>;
}
