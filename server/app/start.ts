import { setMaxListeners } from "node:events";
import type { Located } from "../../core/api/index.js";
import { Environment } from "../../core/base/environment.js";
import { findEditedFile, configPaths } from "../../core/config/load.js";
import { Log } from "../../core/config/log.js";
import { Settings } from "../../core/config/settings.js";
import { Runtime } from "../../core/runtime.js";
import type { AppOptions, LocalApp } from "./app.js";
import { forgeSupport, loadBuiltIns, TOKEN_RULES } from "./built-ins.js";
import { bindOperations } from "./operations.js";

/** The composition root: the core, with the built-in plugins. */
export function startRuntime(options: AppOptions = {}): Promise<Runtime> {
  const builtIns = async (settings: Settings) =>
    loadBuiltIns({ reportOnly: options.reportOnly && !(await configuresPlugins(settings)) });
  return Runtime.start(builtIns, { ...options, forges: forgeSupport(), tokens: TOKEN_RULES });
}

/** Whether a file has a plugin's options or keys. They may name a secret, and only the plugin can tell. */
async function configuresPlugins({ files }: Settings): Promise<boolean> {
  if (files.length === 0) return false;
  const { HOST_KEYS } = await import("../../core/config/operator-file.js");
  const keys = files.flatMap(({ located }) => Object.keys(located.value));
  return keys.some((key) => key === "plugins" || !HOST_KEYS.includes(key));
}

/** Starts an app that does its own work, in this process. Its `runtime` is not for front doors. */
export async function startApp(options: AppOptions = {}): Promise<LocalApp & { runtime: Runtime }> {
  const runtime = await startRuntime(options);
  const settings = runtime.get(Settings);
  const environment = runtime.get(Environment);
  const disposal = new AbortController();
  // Every open stream adds a listener.
  setMaxListeners(0, disposal.signal);
  const configFiles = configPaths(options, environment);
  const app: LocalApp & { runtime: Runtime } = {
    runtime,
    configFiles,
    isOutdated: () => findEditedFile(settings, configFiles) !== undefined,
    async startWorkers() {
      const { Workers } = await import("../../core/features/workers/workers.js");
      return runtime.get(Workers).start();
    },
    async admit(client) {
      const { admit } = await import("./sharing.js");
      return admit(app, runtime, client);
    },
    operations: bindOperations(runtime, disposal.signal),
    log: runtime.get(Log),
    logLevel: settings.logLevel,
    token: environment.variables.FLEETMETA_TOKEN?.trim() || undefined,
    allowedHosts: settings.layers.get("allowed_hosts")?.located as Located<string[]>,
    disposed: disposal.signal,
    redact: (text) => environment.redact(text),
    close: () => disposal.abort(new Error("fleetmeta has shut down")),
    dispose() {
      app.close();
      return runtime.dispose();
    },
  };
  return app;
}
