import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { ChainMap, type Located } from "../api/index.js";
import type { Environment } from "../environment.js";
import { ConfigError, messageOf } from "../errors.js";
import { readText } from "../exec/files.js";
import { foldKey, isRecord, LocatedValue } from "./located.js";
import { hostSettings } from "./schema.js";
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

const HOST_KEYS = Object.keys(hostSettings.shape);

/** Lets other keys through, but not another spelling of the host's own, which `parse` then mends. */
const withPluginKeys = hostSettings.loose().superRefine((settings, context) => {
  for (const key of Object.keys(settings)) {
    const meant = HOST_KEYS.find((known) => known !== key && foldKey(known) === foldKey(key));
    if (meant) context.addIssue({ code: "custom", path: [key], message: `repeats ${meant}` });
  }
});

/** Reads and layers the settings. Keys that the host does not know are left for plugins to claim. */
export async function loadSettings(
  options: SettingsOptions,
  environment: Environment,
): Promise<Settings> {
  const { cwd, variables } = environment;
  const files: OperatorFile[] = [];
  const userFile = join(environment.configDir, "config.yaml");
  if (existsSync(userFile)) files.push(await readFile("user file", userFile));
  const named = options.configFile ?? variables.FLEETMETA_CONFIG;
  if (named) files.push(await readFile("--config file", environment.resolvePath(named)));
  if (options.config) {
    files.push(await validate("options", LocatedValue.from(options.config, "config"), cwd));
  }

  const defaults = {
    timeouts: { field: 5000, collection: 10_000 },
    busy_expires_after: 30 * 60_000,
    allowed_hosts: [],
    log_level: options.logLevel ?? "warn",
    watch: true,
  };
  const fromEnvironment = {
    timeouts: {
      field: variables.FLEETMETA_TIMEOUTS_FIELD || undefined,
      collection: variables.FLEETMETA_TIMEOUTS_COLLECTION || undefined,
    },
    log_level: variables.FLEETMETA_LOG_LEVEL || undefined,
    watch: variables.FLEETMETA_WATCH || undefined,
  };
  const flags = { workspaces: options.paths?.length ? options.paths : undefined };
  const layers = [
    ...files,
    await validate("environment", LocatedValue.from(fromEnvironment, "FLEETMETA_* variables"), cwd),
    { layer: "flags", located: LocatedValue.from(flags, "command line"), dir: cwd },
  ].reduce(
    (below, file) => below.child(file.layer, settingsIn(file)),
    new ChainMap(
      "defaults",
      settingsIn({ located: LocatedValue.from(defaults, "defaults"), dir: cwd }),
    ),
  );
  return new Settings(layers, files, options.trust ?? false);
}

async function readFile(layer: string, path: string): Promise<OperatorFile> {
  let text: string | undefined;
  try {
    text = readText(path, path);
  } catch (error) {
    throw new ConfigError(messageOf(error));
  }
  if (text === undefined) {
    const cause = existsSync(path)
      ? "is not a regular file"
      : "no such file; fleetmeta init writes one";
    throw new ConfigError(`${path}: ${cause}`);
  }
  const { parseYaml } = await import("./yaml.js");
  return validate(layer, parseYaml(text, path), dirname(path));
}

async function validate(layer: string, located: Located, dir: string): Promise<OperatorFile> {
  if (!isRecord(located.value)) throw located.error("must be a map of keys, such as workspaces");
  // A file of another version may differ in any way, so that is the first thing to say about it.
  await located.at("version").parse(hostSettings.shape.version);
  return { layer, located: await located.parse(withPluginKeys), dir };
}

function settingsIn({ located, dir }: Setting): [string, Setting][] {
  const paths = HOST_KEYS.flatMap((key) =>
    key === "timeouts"
      ? [
          [key, "field"],
          [key, "collection"],
        ]
      : [[key]],
  );
  return paths
    .map((path): [string, Setting] => [path.join("."), { located: located.at(...path), dir }])
    .filter(([, setting]) => setting.located.value !== undefined);
}
