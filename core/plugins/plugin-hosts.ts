import { join } from "node:path";
import type { ExecResult, HostExecOptions, Located, PluginHost } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { createFetch } from "../base/fetch.js";
import { VERSION } from "../base/package.js";
import { timeoutError, type Timeout } from "../base/promises.js";
import { Log } from "../config/log.js";
import { Settings } from "../config/settings.js";
import { Runner } from "../engine/runner.js";
import { Timeouts } from "../engine/timeouts.js";
import { Processes } from "../machines/local/processes.js";
import { runAlone } from "../machines/local/run-alone.js";
import { Stores } from "../storage/json-store.js";
import { Batches } from "./batches.js";
import { DetachedCalls } from "./detached.js";

/** Makes each plugin's `host.forge`, which the composition root supplies. */
export class ForgeSupport {
  constructor(readonly create: (host: PluginHost) => PluginHost["forge"]) {}
}

/** Makes the `host` that each plugin's `setup` gets. Libraries load when a plugin first needs them. */
@service()
export class PluginHosts {
  constructor(
    @inject(Environment) private readonly environment: Environment,
    @inject(Settings) private readonly settings: Settings,
    @inject(Log) private readonly log: Log,
    @inject(Processes) private readonly processes: Processes,
    @inject(Batches) private readonly batches: Batches,
    @inject(Runner) private readonly runner: Runner,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(Stores) private readonly stores: Stores,
    @inject(DetachedCalls) private readonly detached: DetachedCalls,
    @inject(ForgeSupport) private readonly forges: ForgeSupport,
  ) {}

  create(plugin: string, settings: ReadonlyMap<string, Located[]>): PluginHost {
    const { environment, processes } = this;
    const { timeouts } = this.settings;
    const log = this.log.child({ plugin });
    const folder = join("plugins", encodeURIComponent(plugin));
    const host: PluginHost = {
      log,
      cacheDir: join(environment.cacheDir, folder),
      stateDir: join(environment.stateDir, folder),
      env: environment.variables,
      timeouts,
      version: VERSION,
      settings: (key) => settings.get(key) ?? [],
      store: (options) =>
        this.stores.open({ ...options, folder: join(folder, options.folder) }, log),
      parseYaml: async (text, file) => (await import("../config/yaml.js")).parseYaml(text, file),
      parseTemplate: async (source, options) =>
        (await import("../templates/jinja.js")).parseTemplate(source, options),
      exec: (program, args = [], options) => this.exec(program, args, options ?? {}),
      batch: (loadMany, options) => this.batches.create(plugin, loadMany, options),
      detach: (work) => this.detached.start(plugin, work),
      fetch: createFetch(environment.variables),
      forge: (forge) => this.forges.create(host)(forge),
      remoteMachine: async (options) =>
        (await import("../machines/remote/machine.js")).createRemoteMachine(options, {
          environment,
          processes,
          timeouts,
          log,
        }),
      hideSecret: (secret) => environment.hideSecret(secret),
      withholdEnv: (name) => environment.withhold(name),
    };
    return host;
  }

  private async exec(
    program: string,
    args: readonly string[],
    { cwd = "/", timeout: given, signal, ...options }: HostExecOptions,
  ): Promise<ExecResult> {
    signal?.throwIfAborted();
    const timeout = this.timeouts.ofShared(given) ?? this.defaultExecTimeout();
    const controller = new AbortController();
    const timer = setTimeout(() => controller.abort(timeoutError(timeout)), timeout.milliseconds);
    const cancel = () => controller.abort(signal?.reason);
    signal?.addEventListener("abort", cancel);
    try {
      return await runAlone(this.processes, { ...options, program, args, cwd }, controller.signal);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
    }
  }

  /** The field timeout, or the longer one of the field that calls. */
  private defaultExecTimeout(): Timeout {
    const own = this.runner.findCurrentJob()?.work.timeout;
    const { field } = this.timeouts;
    return own?.extendsCollection && own.milliseconds > field.milliseconds ? own : field;
  }
}
