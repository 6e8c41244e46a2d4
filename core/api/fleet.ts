import type { Agent, AgentList, Metadata } from "./answers.js";
import type { Awaitable } from "./fields.js";
import type { Task } from "./sources.js";
import type { Workspace } from "./workspace.js";

/** How to read a history; see {@link FleetReader.getHistory}. */
export interface HistoryQuery {
  /** How far back to read transcripts, in milliseconds since the epoch; a week by default. */
  since?: number;
  /** Told why some entries may be missing. */
  onProblem?: (message: string) => void;
}

/** A worktree that is gone; see {@link FleetReader.listRemoved}. */
export interface RemovedWorkspace {
  /** The id that it had. */
  id: string;
  /** The name that it had, which another workspace may have now. */
  name: string;
  /** The folder that it had. */
  path: string;
  /** The id of a listed checkout of its repository. */
  sibling: string;
  /** Only transcripts name this folder, so it comes once for each repository that it may have been of. */
  unproven?: boolean;
  /** Newest first. */
  history: Task[];
}

/**
 * A read-only view of the fleet, in which a workspace goes by its name or id. Its answers are shared
 * with other callers: never modify one.
 */
export interface FleetReader {
  /** The agents that match `where`, with their `include_in_list` fields or exactly those asked for. */
  listAgents(options?: { fields?: readonly string[]; where?: string }): Promise<AgentList>;
  /** Every workspace as its source describes it. Unlike `listAgents`, it reads no status. */
  listWorkspaces(): Promise<Pick<Agent, "id" | "name" | "project">[]>;
  /** The fields of one workspace; by default all of them. */
  getMetadata(workspace: string, options?: { fields?: readonly string[] }): Promise<Metadata>;
  /**
   * One agent's reports, newest first, with the prompts, questions, failures and turns' ends that
   * only its transcripts show. `earlier` gives instead those from before its folder was made.
   */
  getHistory(workspace: string, options?: HistoryQuery & { earlier?: boolean }): Promise<Task[]>;
  /**
   * The worktrees of the fleet's repositories that were once listed and are gone, with their history.
   * `unproven` adds the other folders that are gone in which agents have worked.
   */
  listRemoved(options?: HistoryQuery & { unproven?: boolean }): Promise<RemovedWorkspace[]>;
  /**
   * Calls `use` with the handle that collectors get, to read what no field holds. `use` has
   * `timeouts.collection`, and nothing caches its result. `~` is this machine's home folder, listed or not.
   */
  withWorkspace<T>(workspace: string, use: (workspace: Workspace) => Awaitable<T>): Promise<T>;
}

/** Which list to follow; see {@link LiveFleet.follow}. */
export interface FollowOptions {
  /** Only the agents that match these conditions. */
  where?: string;
  /** By default those marked `include_in_list`. */
  fields?: readonly string[];
  /** More fields, wherever a workspace offers them. It is no mistake if none does. */
  extraFields?: readonly string[];
}

/** The agents that match, and those that certainly do not. */
export interface FleetUpdate extends AgentList {
  /**
   * The ids of the agents whose status or fields fail `where`. A value that failed, is stale or is
   * `unknown` rules nobody out, so an agent that is in neither list may still match. To act once on
   * each match, forget an agent when it is ruled out, not when it leaves `agents`.
   */
  ruled_out: string[];
}

/** A view of the fleet that also tells of changes. */
export interface LiveFleet extends FleetReader {
  /**
   * Yields the list at once and whenever it differs, until the worker is stopped. A slow reader gets
   * the latest list, and not each one in between.
   */
  follow(options?: FollowOptions): AsyncIterable<FleetUpdate>;
}

/** What a {@link Worker} is given. */
export interface WorkerContext {
  /** Reading it does not keep a sleeping workspace awake. */
  fleet: LiveFleet;
  /**
   * Aborted when the server stops or reloads its configuration. The server waits 3 s for `run` to
   * return, and then exits or starts the new workers. After a reload, the old host lets its programs
   * run on until `run` has returned, for 5 minutes at most.
   */
  signal: AbortSignal;
}

/** Work that runs for as long as `fleetmeta serve` does, and under no other command. */
export interface Worker {
  /**
   * Called once the server listens, with no timeout. When it returns, its `signal` is aborted. If
   * it throws, the host logs the error, counts it in `/metrics` and calls it again: after 1 s, then
   * twice as long each time, up to 5 minutes. A broken configuration leaves it running.
   */
  run(context: WorkerContext): Awaitable<void>;
}
