import type { Plugin } from "./api/index.js";
import { Clock } from "./base/clock.js";
import { Services, type Service } from "./base/di.js";
import { Environment, type TokenRules, type Variables } from "./base/environment.js";
import { loadSettings, type SettingsOptions } from "./config/load.js";
import { Settings } from "./config/settings.js";
import { Runner } from "./engine/runner.js";
import { WatchOptions } from "./engine/watcher.js";
import { checkContent } from "./features/content/check.js";
import { Loader } from "./plugins/loader.js";
import { ForgeSupport } from "./plugins/plugin-hosts.js";
import type { KernelLimits } from "./watch/kernel.js";
import { AgentPlaces } from "./workspaces/found.js";
import { Branches } from "./workspaces/workspace-finder.js";
import { FleetDefinition, WorkspaceIndex } from "./workspaces/workspace-index.js";

export interface RuntimeOptions extends SettingsOptions {
  /** More plugins, as objects. Their options come from `plugins` in the configuration, by name. */
  plugins?: readonly Plugin[];
  /** Adds the workspaces where agents are found. */
  all?: boolean;
  /** False for a host that answers once, and so should not watch files. */
  watch?: boolean;
  /** By default the process's own. */
  env?: Variables;
  /** By default the process's own. */
  cwd?: string;
  /** Which tokens to keep from commands, besides fleetmeta's own. */
  tokens?: TokenRules;
  /** For tests of expiry; by default the system's. */
  clock?: Clock;
}

/** One host's services. Two runtimes share nothing. */
export class Runtime {
  private disposal?: Promise<void>;

  private constructor(readonly services: Services) {}

  /** Reads the settings, sets up the plugins and opens the sources. Throws a ConfigError if it cannot. */
  static async start(
    builtIn: readonly Plugin[] | ((settings: Settings) => Promise<readonly Plugin[]>),
    options: RuntimeOptions & { forges: ForgeSupport["create"] },
    kernelLimits?: KernelLimits,
  ): Promise<Runtime> {
    const environment = new Environment(
      { ...(options.env ?? process.env) },
      options.cwd,
      options.tokens,
    );
    const settings = await loadSettings(options, environment);
    await checkContent(settings);
    const runtime: Runtime = new Runtime(
      new Services()
        .provide(Environment, environment)
        .provide(Clock, options.clock ?? new Clock())
        .provide(Settings, settings)
        .provide(ForgeSupport, new ForgeSupport(options.forges))
        .provide(
          FleetDefinition,
          new FleetDefinition(settings.layers.get("workspaces"), environment.cwd, options.all),
        )
        .provide(
          Branches,
          new Branches((job, workspace) =>
            import("./fields/collection-runner.js").then(({ CollectionRunner }) =>
              runtime.get(CollectionRunner).branchOf(job, workspace),
            ),
          ),
        )
        .provide(
          AgentPlaces,
          new AgentPlaces((job, machine) =>
            import("./status/agent-finder.js").then(({ AgentFinder }) =>
              runtime.get(AgentFinder).on(job, machine),
            ),
          ),
        )
        .provide(WatchOptions, new WatchOptions(options.watch ?? true, kernelLimits)),
    );
    try {
      const plugins = typeof builtIn === "function" ? await builtIn(settings) : builtIn;
      await runtime.get(Loader).load(plugins, options.plugins ?? []);
      await runtime.get(WorkspaceIndex).open();
    } catch (error) {
      await runtime.dispose();
      throw error;
    }
    return runtime;
  }

  /** This host's instance of a service. */
  get<T>(service: Service<T>): T {
    return this.services.get(service);
  }

  /** Stops all work, and ends every process and watch that the host started. */
  dispose(): Promise<void> {
    if (!this.disposal) this.get(Runner).stopAll();
    return (this.disposal ??= this.services.dispose());
  }
}
