import { Observer } from "../../core/agents/observer.js";
import type { Json, Plugin, ExtractRequest, AgentState } from "../../core/api/index.js";
import { Requests } from "../../core/engine/requests.js";
import { Content } from "../../core/features/content/content.js";
import { variablesOf } from "../../core/features/content/document.js";
import { Workers } from "../../core/features/workers/workers.js";
import { Fleet } from "../../core/fleet/fleet.js";
import { Runtime } from "../../core/runtime.js";
import { describeFailures } from "../../core/shapes/content-failures.js";
import { AgentStatus } from "../../core/status/agent-status.js";
import { Statuses } from "../../core/status/statuses.js";
import { WorkspaceFinder } from "../../core/workspaces/workspace-finder.js";
import { forgeSupport, loadBuiltIns, TOKEN_RULES } from "../app/built-ins.js";
import type { Metadata } from "../embed/types.js";
import {
  scriptCommands,
  createSandbox,
  type Commands,
  type Files,
  type Sandbox,
} from "./sandbox.js";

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
  /** Other plugins that it needs: objects, or the names of built-in ones. No others are loaded. */
  plugins?: readonly (Plugin | string)[];
  /** The fields to read; by default all. */
  fields?: readonly string[];
  /** Trusts the workspace, as `--trust` does. */
  trust?: boolean;
  /** Variables to add to the sandbox's environment. */
  env?: Record<string, string | undefined>;
}

/** Starts a real host with only the plugins that the scenario names, calls `use`, and cleans up. */
async function withScenario<T>(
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

/** A {@link Scenario}, with the document that is being rendered and who asks for it. */
export interface ExtractorScenario
  extends
    Scenario,
    Partial<
      Pick<ExtractRequest, "client" | "category" | "collection" | "file" | "now" | "names">
    > {}

/** Runs an extractor through the real host, and returns a template's variables. Rejects if one failed. */
export function runExtractor(
  plugin: Plugin | string,
  scenario: ExtractorScenario = {},
): Promise<Record<string, Json>> {
  const { client, category, collection, file, now, names = [] } = scenario;
  return withScenario(plugin, scenario, (runtime, path) =>
    runtime.get(Content).session({ workspace: { path }, client }, async (session) => {
      const context = await session.contexts(names, now)({ category, collection, file });
      const failures = describeFailures({ errors: session.report.failures.errors });
      if (failures.length > 0) throw new Error(failures.join("\n"));
      return variablesOf(context);
    }),
  );
}

/**
 * Runs a plugin's status providers through the real host, and returns the state of the workspace's
 * agent, with the files that were not understood. Rejects if a provider failed.
 */
export function runStatusProvider(
  plugin: Plugin | string,
  scenario: Scenario = {},
): Promise<AgentState & { notUnderstood: string[] }> {
  return withScenario(plugin, scenario, (runtime, path) =>
    runtime.get(Requests).run({}, async (job) => {
      const workspace = await runtime.get(WorkspaceFinder).resolve(job, { path });
      const observations = await runtime.get(Observer).observe(job, workspace.machine);
      for (const { error } of observations) if (error) throw error;
      const notUnderstood = observations.flatMap((observation) =>
        observation.notUnderstood.map(({ message }) => message),
      );
      return { ...(await runtime.get(AgentStatus).of(job, workspace)), notUnderstood };
    }),
  );
}

/** The workspace that running workers follow. */
export interface WorkerTest {
  /** Its folder, in which the test may change files. */
  readonly folder: string;
  /** Reports a status for its agent, as `fleetmeta report` does. */
  report(status: "busy" | "waiting" | "idle" | "failed", message?: string): Promise<void>;
}

/**
 * Runs a plugin's workers in the real host for as long as `use` runs, then stops them and waits for
 * them. Rejects as soon as one fails, where a server would start it again.
 */
export function runWorkers<T>(
  plugin: Plugin | string,
  scenario: Scenario,
  use: (test: WorkerTest) => Promise<T>,
): Promise<T> {
  return withScenario(plugin, scenario, async (runtime, folder) => {
    const workers = runtime.get(Workers);
    if (workers.all.length === 0) throw new Error("the plugin has no workers");
    const report: WorkerTest["report"] = async (status, message) => {
      await runtime.get(Statuses).report({ path: folder }, status, message);
    };

    const stopping = new AbortController();
    const running = Promise.all(workers.all.map((each) => workers.runOnce(each, stopping.signal)));
    const using = use({ folder, report }).finally(() => stopping.abort());
    try {
      return (await Promise.all([using, running]))[0];
    } finally {
      stopping.abort();
    }
  });
}
