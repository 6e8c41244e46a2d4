import type { Located, Template, TemplateOptions } from "./documents.js";
import type { Duration } from "./duration.js";
import type { Forge, ForgeServer, PullRequest } from "./forges.js";
import type { ExecOptions, ExecResult, RemoteMachine, RemoteOptions } from "./machine.js";
import type { Contributions } from "./plugin.js";
import type { Store, StoreOptions } from "./store.js";

/** Writes structured lines to stderr, with secrets removed. */
export type Logger = Record<
  "debug" | "info" | "warn" | "error",
  (message: string, details?: Record<string, unknown>) => void
>;

/** How to group lookups; see {@link PluginHost.batch}. */
export interface BatchOptions {
  /** The most keys in one batch. It is read before each batch, so a plugin may change it. */
  maxSize: number;
  /** How many batches may load at once; 1 by default. */
  concurrency?: number;
}

/** Work that goes on after its request has ended; see {@link PluginHost.detach}. */
export interface Detached<T> {
  /** What the work returns, without secrets. */
  readonly result: Promise<T>;
  /**
   * In milliseconds: how long ago the request that started the work was received, and how much of
   * its own timeout the work has used, which leaves out time in queues.
   */
  progress(): { age: number; spent: number };
  /**
   * Waits for the result, and the wait counts against no timeout. `giveUp` is called many times a
   * second: when it returns an error, the wait rejects with that, and the work goes on.
   */
  wait(giveUp: () => Error | undefined): Promise<T>;
}

/** How to run a program on the host's own machine. */
export interface HostExecOptions extends ExecOptions {
  /** The absolute path of the folder to run it in; `/` by default. */
  cwd?: string;
  /** Replaces `timeouts.field`. */
  timeout?: Duration;
  /** Aborting it kills the program, and rejects the call. */
  signal?: AbortSignal;
}

/** What the host offers a plugin. */
export interface PluginHost {
  /** The plugin's logger. */
  readonly log: Logger;
  /**
   * The plugin's own folder for disposable data. It may not exist yet; {@link PluginHost.store}
   * creates it.
   */
  readonly cacheDir: string;
  /**
   * The plugin's own folder for data that must last. It may not exist yet. Keep here whatever must
   * outlast a reload.
   */
  readonly stateDir: string;
  /** The host's environment. Read this, never `process.env`. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** The operator's time limits, in milliseconds. */
  readonly timeouts: { readonly field: number; readonly collection: number };
  /** The version of fleetmeta. */
  readonly version: string;
  /**
   * The value of a {@link Plugin.settings} key in each of the operator's files, lowest layer first.
   */
  settings(key: string): readonly Located[];
  /** Opens a store of JSON documents in the plugin's own folder. Open each one once. */
  store<T extends object>(options: StoreOptions<T>): Store<T>;
  /** Parses YAML within the host's limits of size, nesting and aliases. `file` names it in errors. */
  parseYaml(text: string, file: string): Promise<Located>;
  /** Parses a Jinja-style template, and refuses anything beyond lookups, filters, conditions and loops. */
  parseTemplate(source: string, options?: TemplateOptions): Promise<Template>;
  /** Runs a program on the host's own machine, outside any workspace, within `timeouts.field`. */
  exec(program: string, args?: readonly string[], options?: HostExecOptions): Promise<ExecResult>;
  /**
   * Returns a lookup function whose calls from many workspaces are combined into one `loadMany`.
   * That runs when the batch is full or no more workspaces can join it, and must return a value or
   * an Error for each key, in order. Time spent queued counts against no timeout.
   */
  batch<K, V>(
    loadMany: (keys: K[]) => Promise<(V | Error)[]>,
    options: BatchOptions,
  ): (key: K) => Promise<V>;
  /**
   * From within a field's `read` or a `check`, starts work that goes on after the request has ended,
   * such as filling a cache from a slow server. It may use the same workspace, must return plain
   * data, and may take twelve times `timeouts.collection`, and at least two minutes.
   */
  detach<T>(work: () => Promise<T>): Detached<T>;
  /**
   * The standard `fetch`, through the proxy that `HTTPS_PROXY` or `HTTP_PROXY` names in `env`,
   * unless `NO_PROXY` lists the host.
   */
  fetch(url: string | URL, init?: RequestInit): Promise<Response>;
  /**
   * Makes a collector of the {@link PULL_REQUEST_FIELDS} out of a forge's queries, for `setup` to
   * return. The host matches branches, caches answers and obeys limits.
   */
  forge<Server extends ForgeServer, Pull extends PullRequest>(
    forge: Forge<Server, Pull>,
  ): Required<Pick<Contributions, "collectors" | "check" | "dispose">>;
  /**
   * Makes a machine out of any connection to a POSIX shell. It connects when first used. Call it
   * once for each machine, and `close` the machine in `dispose`. The machine needs the same
   * programs as an SSH host.
   */
  remoteMachine(options: RemoteOptions): Promise<RemoteMachine>;
  /**
   * Replaces this string with `[secret]` in every value, error and log line. One of under 8
   * characters is ignored, since it could appear by chance.
   */
  hideSecret(secret: string): void;
  /**
   * Treats this variable's value as a secret, and removes the variable from the environment of
   * every command that does not set it explicitly.
   */
  withholdEnv(name: string): void;
}
