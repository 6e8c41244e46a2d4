import type { Json, Plugin } from "../../core/api/index.js";
import { Fleet } from "../../core/fleet/fleet.js";
import { Runtime } from "../../core/runtime.js";
import { forgeSupport, loadBuiltIns, TOKEN_RULES } from "../app/built-ins.js";
import type { Metadata } from "../embed/types.js";
import { scriptCommands, type Commands } from "./commands.js";
import { createSandbox, type Files, type Sandbox } from "./sandbox.js";

/** The workspace and the settings that a plugin is tested with. */
export interface Scenario {
  /** The workspace's files. */
  files?: Files;
  /** Makes the workspace a git repository, with `files` committed on `main`. */
  git?: boolean;
  /** Fake programs. Any other program is the real one. */
  commands?: Commands;
  /** A sandbox that you made and will dispose of, in place of a new one. */
  sandbox?: Sandbox;
  /** The workspace's folder in the sandbox; `workspace` by default. */
  folder?: string;
  /** The plugin's options. */
  options?: Record<string, unknown>;
  /** More settings, in the shape of a configuration file. */
  config?: Record<string, unknown>;
  /** Other plugins that it needs: objects, or the names of built-in ones. */
  plugins?: readonly (Plugin | string)[];
  /** The fields to read; by default all. */
  fields?: readonly string[];
  /** Trusts the workspace, as `--trust` does. */
  trust?: boolean;
  /** Variables to add to the sandbox's environment. */
  env?: Record<string, string | undefined>;
}

/** Starts a real host with only the plugins that the scenario names, calls `use`, and cleans up. */
export async function withScenario<T>(
  plugin: Plugin | string,
  scenario: Scenario,
  use: (runtime: Runtime, folder: string) => Promise<T>,
): Promise<T> {
  const { files = {}, folder = "workspace", options, config, trust } = scenario;
  const wanted = ["local", ...(scenario.plugins ?? []), plugin];
  const name = typeof plugin === "string" ? plugin : plugin.name;
  const sandbox = scenario.sandbox ?? createSandbox();
  let runtime: Runtime | undefined;
  try {
    const path = scenario.git ? sandbox.repository(folder, files) : sandbox.write(folder, files);
    const env = { ...sandbox.env, ...scenario.env };
    if (scenario.commands) env.PATH = scriptCommands(scenario.commands, sandbox, env.PATH);
    runtime = await Runtime.start(
      (await loadBuiltIns()).filter((builtIn) => wanted.includes(builtIn.name)),
      {
        plugins: wanted.filter((each) => typeof each !== "string"),
        config: { ...config, plugins: { ...(config?.plugins as object), [name]: options ?? {} } },
        env,
        forges: forgeSupport(),
        tokens: TOKEN_RULES,
        cwd: path,
        paths: [path],
        trust,
        watch: false,
        logLevel: "silent",
      },
    );
    return await use(runtime, path);
  } finally {
    await runtime?.dispose();
    if (!scenario.sandbox) sandbox.dispose();
  }
}

/** Runs a collector through the real host, and returns the whole answer: values, errors and schemas. */
export function collectMetadata(
  plugin: Plugin | string,
  scenario: Scenario = {},
): Promise<Metadata> {
  return withScenario(plugin, scenario, (runtime, path) =>
    runtime.get(Fleet).metadata({ path }, { fields: scenario.fields }),
  );
}

/** Runs a collector through the real host, and returns its values by name. Rejects if anything failed. */
export async function runCollector(
  plugin: Plugin | string,
  scenario: Scenario = {},
): Promise<Record<string, Json>> {
  const { data, meta } = await collectMetadata(plugin, scenario);
  const fields = Object.entries(data);
  const failures = [
    ...(meta.errors ?? []).map(({ source, message }) => `${source}: ${message}`),
    ...fields.flatMap(([name, { error }]) => (error === undefined ? [] : `${name}: ${error}`)),
  ];
  if (failures.length > 0) throw new Error(failures.join("\n"));
  return Object.fromEntries(fields.map(([name, { value }]) => [name, value]));
}
