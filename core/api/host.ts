import type { Located } from "./documents.js";
import type { ExecOptions, ExecResult, RemoteMachine, RemoteOptions } from "./machine.js";
import type { Template, TemplateOptions } from "./templates.js";

/** Writes structured lines to stderr, with secrets removed. */
export type Logger = Record<
  "debug" | "info" | "warn" | "error",
  (message: string, details?: Record<string, unknown>) => void
>;

/** How to group look-ups; see {@link PluginHost.batch}. */
export interface BatchOptions {
  /** Read anew before each batch, so a plugin may lower it. */
  maxSize: number;
  /** How many batches may load at once; 1 by default. */
  concurrency?: number;
}

/** What the host offers a plugin. */
export interface PluginHost {
  readonly log: Logger;
  /** The plugin's own folder for disposable data. It may not exist yet. */
  readonly cacheDir: string;
  /** The plugin's own folder for data that must last. It may not exist yet. */
  readonly stateDir: string;
  /** The host's environment. Read this, never `process.env`. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** The operator's time limits, in milliseconds. */
  readonly timeouts: { readonly field: number; readonly collection: number };
  /** The version of fleetmeta. */
  readonly version: string;
  /** What each of the operator's files, lowest first, holds under a key of {@link Plugin.settings}. */
  settings(key: string): readonly Located[];
  /** Parses YAML within the host's limits of size, nesting and aliases. `file` names it in errors. */
  parseYaml(text: string, file: string): Promise<Located>;
  /** Parses a Jinja-style template, and refuses anything beyond lookups, filters, conditions and loops. */
  parseTemplate(source: string, options?: TemplateOptions): Promise<Template>;
  /** Runs a program on the host's own machine, outside any workspace, within the field time limit. */
  exec(program: string, args?: readonly string[], options?: ExecOptions): Promise<ExecResult>;
  /**
   * Makes a function that gathers look-ups from many workspaces into one `loadMany`, called when
   * the batch is full or no workspace can still join it. `loadMany` gives a value or an Error for
   * each key, in order. Waiting for the batch's turn counts against no time limit.
   */
  batch<K, V>(
    loadMany: (keys: K[]) => Promise<(V | Error)[]>,
    options: BatchOptions,
  ): (key: K) => Promise<V>;
  /** A machine that needs nothing but a POSIX shell. It connects when first used. */
  remoteMachine(options: RemoteOptions): Promise<RemoteMachine>;
  /** Removes this text from every value, error and log line. */
  hideSecret(secret: string): void;
  /** Hides this variable's value, and keeps the variable from every command that does not set it. */
  withholdEnv(name: string): void;
}
