import type { Schema } from "./documents.js";
import type { Extractor } from "./extractors.js";
import type { Awaitable, Collector } from "./fields.js";
import type { FleetReader, Worker } from "./fleet.js";
import type { PluginHost } from "./host.js";
import type { Query } from "./queries.js";
import type { Source } from "./sources.js";
import type { StatusProvider } from "./status.js";
import type { AgentState } from "./workspace.js";

/** One line of `fleetmeta doctor`. */
export interface Check {
  /** What was checked, such as a program's or a host's name. */
  name: string;
  /** A `failure` makes `fleetmeta doctor` exit 1. */
  result: "ok" | "warning" | "failure";
  /** What was found and, unless it is ok, what to do about it. */
  message: string;
}

/** What a plugin's `check` is given. */
export interface CheckContext {
  /** Time spent waiting for it does not count against the check's timeout. */
  fleet: FleetReader;
}

/** The fields that are known before any workspace is collected. */
export interface KnownFields {
  /** From each collector's `names`. */
  names: readonly string[];
  /** False when a third-party collector has not declared its `names`. */
  complete: boolean;
}

/**
 * What a plugin adds to a host. Each hook's shape is checked. Unknown keys are allowed, here and in
 * the plugin, unless one is a near miss of a known key, such as `colect`.
 */
export interface Contributions {
  /** Short for one entry of `collectors`. */
  collect?: Collector["collect"];
  /** Add fields to workspaces. */
  collectors?: readonly Collector[];
  /** Add variables to the templates of guidance documents. */
  extractors?: readonly Extractor[];
  /** Add workspaces to the fleet. Each handles the `workspaces` entries that have its key. */
  sources?: Readonly<Record<string, Source>>;
  /** Add commands, routes and MCP tools, by a name of lower-case letters, digits and hyphens. */
  queries?: Readonly<Record<string, Query<object>>>;
  /**
   * Find the sessions of agent programs, by the program's name: lower-case letters, digits and
   * hyphens.
   */
  statusProviders?: Readonly<Record<string, StatusProvider>>;
  /** Run under `fleetmeta serve` only, by name. An embedded host does not start them. */
  workers?: Readonly<Record<string, Worker>>;
  /**
   * Whether an agent needs someone, for a list's `elsewhere_count`, in which one that waits or has
   * failed counts anyway. Compare times with `isPast`, so that the answer is renewed when it changes.
   */
  needsSomeone?(agent: AgentState, isPast: (time: number) => boolean): boolean;
  /** Runs once every plugin is set up. Throwing stops start-up. */
  ready?(fields: KnownFields): Awaitable<void>;
  /**
   * Checks for `fleetmeta doctor`. It runs after `collect` has run in every workspace. The host
   * always passes `context`.
   */
  check?(context?: CheckContext): Awaitable<Check[]>;
  /** Releases the plugin's resources when the host shuts down. */
  dispose?(): Awaitable<void>;
}

/**
 * A plugin: a plain object, and the default export of its module, which may be an ES module or
 * CommonJS. It is loaded only from the operator's configuration, never from a workspace.
 *
 * Start-up stops with exit 2 when a plugin has the wrong shape, bad options or another's name, or
 * when its import, `setup` or `ready` throws or takes longer than `timeouts.collection` (at least 5
 * s).
 */
export interface Plugin<Config = unknown> {
  /** The version of this API that the plugin was written for. */
  apiVersion: 1;
  /**
   * Unique in a host. It names the plugin in errors and under `plugins` in the configuration. A
   * plugin takes the place of a built-in one of its name.
   */
  name: string;
  /** One line for `fleetmeta plugins`. */
  description?: string;
  /**
   * The fleetmeta versions that it works with, as a semver range such as `>=0.2`. Any other version
   * stops at start-up, and names both.
   */
  requires?: string;
  /**
   * The schema of its options under `plugins`. Without it, the plugin takes none. A higher
   * configuration file replaces the options whole. `fleetmeta plugins --json` can describe a schema
   * from zod 4.2 or later.
   */
  config?: Schema<Config>;
  /** Top-level keys that it adds to the operator's files, read through `host.settings`. */
  settings?: Readonly<Record<string, Schema>>;
  /**
   * All that it takes from the environment, through the programs that it runs too. A command uses a
   * running server only where the two agree on these or, without this key, on every variable.
   */
  reads?: {
    /** Names in any letter case, where `*` stands for any text, as in `GH_*`. */
    variables?: readonly string[];
    /** Programs that it finds on the `PATH`. */
    programs?: readonly string[];
  };
  /** Runs once per host. */
  setup(config: Config, host: PluginHost): Awaitable<Contributions>;
}

/** Returns the plugin as it is, with `config` typed by its schema. */
export function definePlugin<Config>(plugin: Plugin<Config>): Plugin<Config> {
  return plugin;
}
