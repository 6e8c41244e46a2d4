import type { AgentList } from "./answers.js";
import type { Awaitable } from "./fields.js";
import type { FleetReader } from "./fleet.js";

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
   * `unknown` rules nobody out, so an agent that is in neither list may still match.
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
  /** It has no timeout. If it throws, the host logs the error and calls it again, with back-off. */
  run(context: WorkerContext): Awaitable<void>;
}
