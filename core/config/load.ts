import { existsSync } from "node:fs";
import { join } from "node:path";
import { ChainMap } from "../api/index.js";
import type { Environment } from "../base/environment.js";
import { readText } from "../base/files.js";
import { LocatedValue } from "./located.js";
import { Settings, type LogLevel, type OperatorFile, type Setting } from "./settings.js";

/** Where settings come from, besides the user's file and the environment. */
export interface SettingsOptions {
  /** A file to read above the user's own. By default `FLEETMETA_CONFIG`. */
  configFile?: string;
  /** Settings in the shape of a configuration file, above every file. */
  config?: Record<string, unknown>;
  /** Folders or globs that replace the configured `workspaces`. */
  paths?: readonly string[];
  /** Trusts every workspace. */
  trust?: boolean;
  /** The level to log at when the operator names none; `warn` by default. */
  logLevel?: LogLevel;
}

/** Loaded on demand, so that a run without configuration does not load the validator. */
const reader = () => import("./operator-file.js");

/** Reads the settings from every source, and stacks them in order of precedence. */
export async function loadSettings(
  options: SettingsOptions,
  environment: Environment,
): Promise<Settings> {
  const { cwd } = environment;
  const given = (name: string, values: object) => ({
    located: LocatedValue.from(values, name),
    dir: cwd,
  });
  const defaults = {
    timeouts: { field: 5000, collection: 10_000 },
    busy_expires_after: 30 * 60_000,
    allowed_hosts: [],
    log_level: options.logLevel ?? "warn",
    watch: true,
    use_server: true,
  };
  const flags = { workspaces: options.paths?.length ? options.paths : undefined };

  const files = await readFiles(options, environment);
  const layers = [...files, ...(await readVariables(environment))]
    .reduce(
      (below, file) => below.child(file.layer, settingsIn(file)),
      new ChainMap("defaults", settingsIn(given("defaults", defaults))),
    )
    .child("flags", settingsIn(given("command line", flags)));
  return new Settings(layers, files, options.trust ?? false);
}

/** Where the user's own file is, which may not exist, and then any file that is named above it. */
export function configPaths(
  { configFile }: Pick<SettingsOptions, "configFile">,
  environment: Environment,
): [string] | [string, string] {
  const userFile = join(environment.configDir, "config.yaml");
  const named = configFile ?? environment.variables.FLEETMETA_CONFIG;
  return named ? [userFile, environment.resolvePath(named)] : [userFile];
}

async function readFiles(
  options: SettingsOptions,
  environment: Environment,
): Promise<OperatorFile[]> {
  const [userFile, named] = configPaths(options, environment);
  const hasUserFile = existsSync(userFile);
  if (!hasUserFile && !named && !options.config) return [];

  const { readFile, validate } = await reader();
  const files: OperatorFile[] = [];
  if (hasUserFile) files.push(await readFile("user file", userFile));
  if (named) files.push(await readFile("--config file", named));
  if (options.config) {
    files.push(
      await validate("options", LocatedValue.from(options.config, "config"), environment.cwd),
    );
  }
  return files;
}

async function readVariables({ variables, cwd }: Environment): Promise<OperatorFile[]> {
  const values = ["TIMEOUTS_FIELD", "TIMEOUTS_COLLECTION", "LOG_LEVEL", "WATCH", "USE_SERVER"].map(
    (name) => variables[`FLEETMETA_${name}`] || undefined,
  );
  if (!values.some(Boolean)) return [];
  const [field, collection, level, watch, useServer] = values;
  const settings = {
    timeouts: { field, collection },
    log_level: level,
    watch,
    use_server: useServer,
  };
  const { validate } = await reader();
  return [await validate("environment", LocatedValue.from(settings, "FLEETMETA_* variables"), cwd)];
}

/** Each limit under `timeouts` is a setting of its own. */
function settingsIn({ located, dir }: Setting<object>): [string, Setting][] {
  return Object.keys(located.value)
    .flatMap((key) =>
      key === "timeouts" ? ["field", "collection"].map((limit) => [key, limit]) : [[key]],
    )
    .map((path): [string, Setting] => [path.join("."), { located: located.at(...path), dir }])
    .filter(([, setting]) => setting.located.value !== undefined);
}

/** The first of the configuration files that no longer holds what the settings were read from. */
export function findEditedFile({ files }: Settings, paths: readonly string[]): string | undefined {
  return paths.find((path) => {
    try {
      return readText(path, path) !== files.find(({ located }) => located.file === path)?.text;
    } catch {
      return true;
    }
  });
}
