import { InvalidArgumentError, type Command } from "commander";
import { constants } from "node:os";
import { ConfigError, messageOf, UsageError } from "../../core/base/errors.js";
import type { AppOptions, LocalApp } from "../app/app.js";
import type { Reloader } from "../app/reloader.js";
import { SharedOperations } from "../socket/shared-operations.js";
import { printable } from "./output/terminal.js";

/** The flags of every command that starts a host. */
export interface HostFlags {
  config?: string;
  trust?: boolean;
  all?: boolean;
}

export function withHostFlags(command: Command): Command {
  // A plugin's query may have a parameter of that name.
  if (!command.options.some(({ long }) => long === "--all"))
    command.option("--all", "add the workspaces where this machine's agents are found");
  return command
    .option("--config <file>", "a configuration file, read above the user's own")
    .option("--trust", "run the commands that workspaces define, without approval");
}

/** Parses `a,b` for `--fields`, adding to any earlier use of the flag. */
export function commaList(text: string, earlier: string[] = []): string[] {
  const items = text.split(",").flatMap((item) => item.trim() || []);
  if (items.length === 0) throw new InvalidArgumentError("Name at least one field.");
  return [...earlier, ...items];
}

/** Whether an error lies in the command line or the configuration, so that trying again is no use. */
export function isMistake(error: unknown): boolean {
  return error instanceof UsageError || error instanceof ConfigError;
}

export function printError(error: unknown): void {
  process.stderr.write(`fleetmeta: ${printable(messageOf(error))}\n`);
}

/**
 * With `once`, the default without `watch`, SIGINT, SIGTERM or SIGHUP exits the program. Otherwise
 * the first signal aborts `stopping`, so that the command can return, and a second one exits.
 */
type HostOptions = Pick<AppOptions, "paths" | "watch" | "logLevel" | "reportOnly"> & {
  once?: boolean;
  /** For a command that runs on: a changed configuration replaces the host. */
  reloads?: boolean;
};

/** Starts fleetmeta in this process, calls `use`, and then disposes of it and its child processes. */
export function withHost<T>(
  flags: HostFlags,
  options: HostOptions,
  use: (app: LocalApp, stopping: AbortSignal) => Promise<T>,
): Promise<T> {
  return withLazyHost(flags, options, async (local, stopping) => use(await local(), stopping));
}

/** Like {@link withHost}, but leaves the work to a running server where that gives the same answers. */
export function withSharedHost<T>(
  flags: HostFlags,
  options: HostOptions,
  use: (shared: SharedOperations, stopping: AbortSignal) => Promise<T>,
): Promise<T> {
  return withLazyHost(flags, options, (local, stopping) =>
    use(new SharedOperations(appOptionsOf(flags, options), local), stopping),
  );
}

export function appOptionsOf({ config, trust, all }: HostFlags, { paths }: HostOptions) {
  return { configFile: config, trust, all, paths };
}

export async function startHost(flags: HostFlags, options: HostOptions): Promise<LocalApp> {
  const { watch = false, logLevel = "error", reportOnly } = options;
  const { startApp } = await import("./local-host.js");
  return startApp({ ...appOptionsOf(flags, options), watch, logLevel, reportOnly });
}

/** Like {@link withHost}, but starts the host only when `local`, which gives the current one, is first called. */
export async function withLazyHost<T>(
  flags: HostFlags,
  options: HostOptions,
  use: (local: () => Promise<LocalApp>, stopping: AbortSignal) => Promise<T>,
): Promise<T> {
  let starting: Promise<LocalApp> | undefined;
  let app: LocalApp | undefined;
  let reloader: Reloader | undefined;
  // An uncaught error from a plugin, even during start-up, is logged and must not end the command.
  const logUncaught = (thrown: unknown) => {
    const details = { error: messageOf(thrown) };
    void starting?.then(
      (started) => started.log.error("a plugin failed outside any field", details),
      () => undefined,
    );
  };
  const start = async () => {
    process.on("unhandledRejection", logUncaught).on("uncaughtException", logUncaught);
    app = await startHost(flags, options);
    if (options.reloads) {
      const { Reloader } = await import("../app/reloader.js");
      reloader = new Reloader(app, () => startHost(flags, options));
    }
    return app;
  };
  const local = async () => {
    const first = await (starting ??= start());
    return reloader?.current ?? first;
  };
  const dispose = async () => (reloader ?? app)?.dispose();

  const stopping = new AbortController();
  process.stdout.once("error", () => stopping.abort("stdout is closed"));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => {
      const isStarting = starting !== undefined && app === undefined;
      const forced = (options.once ?? !options.watch) || isStarting || stopping.signal.aborted;
      stopping.abort(signal);
      if (forced) void dispose().finally(() => process.exit(128 + constants.signals[signal]));
    });
  }

  try {
    return await use(local, stopping.signal);
  } finally {
    await dispose();
  }
}
