// Lets other fleetmeta processes use this one's caches and watches.
import { setMaxListeners } from "node:events";
import { Environment } from "../../core/base/environment.js";
import { findEditedFile, configPaths } from "../../core/config/load.js";
import { Settings } from "../../core/config/settings.js";
import { ClientScope, type ClientFleet } from "../../core/features/sharing/client-scope.js";
import { findChangedPlugin } from "../../core/plugins/import-plugin.js";
import { Registry } from "../../core/plugins/registry.js";
import type { Runtime } from "../../core/runtime.js";
import { WorkspaceIndex } from "../../core/workspaces/workspace-index.js";
import type { Admission, App, ClientApp, LocalApp, Secret } from "./app.js";
import { THIS_PROCESS, type Client } from "./client.js";
import { bindOperations } from "./operations.js";
import { compareVariables } from "./variables.js";

/** Throws, with the reason, if the client could not get its own answers here. */
export function admit(server: LocalApp, runtime: Runtime, client: Client): Admission {
  const fleet = checkClient(runtime, server.configFiles, client);
  return {
    key: JSON.stringify(fleet),
    secrets: secretsUnknownTo(server, client),
    open: () => openClientApp(server, runtime, fleet),
  };
}

function secretsUnknownTo(server: App, { env, cwd }: Client): Secret[] {
  const own = new Environment(env, cwd);
  return Object.entries(env).flatMap(([name, value = ""]) =>
    own.redact(value) !== value && server.redact(value) === value ? { name, value } : [],
  );
}

/** Gives what sets the client's fleet apart, or throws what keeps the server from answering. */
function checkClient(
  runtime: Runtime,
  configFiles: readonly string[],
  client: Client,
): ClientFleet {
  const settings = runtime.get(Settings);
  if (client.build !== THIS_PROCESS.build)
    throw new Error(`the server is fleetmeta ${THIS_PROCESS.build}`);
  if (client.mounts !== THIS_PROCESS.mounts)
    throw new Error("the server may see other files, as from a container");
  if (Boolean(client.trust) !== settings.trustAll) throw new Error("--trust differs in the server");

  const wanted = configPaths(client, new Environment(client.env, client.cwd));
  if (wanted.join() !== configFiles.join())
    throw new Error("the server reads other configuration files");
  const edited = findEditedFile(settings, configFiles);
  if (edited) throw new Error(`the server has not taken up the change to ${edited}`);
  if (!settings.useServer) throw new Error("use_server is false");
  const changedPlugin = findChangedPlugin();
  if (changedPlugin) throw new Error(`${changedPlugin} has changed; restart the server`);

  const registry = runtime.get(Registry);
  const { cwd, paths = [], all = false } = client;
  const { declared, any } = compareVariables(
    client.env,
    runtime.get(Environment).variables,
    registry,
    {
      configuration: settings.files.map(({ text }) => text).join("\n"),
      connects:
        paths.length === 0 &&
        runtime.get(WorkspaceIndex).entries.some((entry) => !entry.listsFolders),
    },
  );
  if (declared) throw new Error(`${declared} differs in the server`);
  const undeclared = registry.plugins.find(
    ({ origin, plugin }) => origin !== "built-in" && !plugin.reads,
  );
  if (any && undeclared) {
    throw new Error(
      `${any} differs in the server, and the plugin ${undeclared.plugin.name} may read it`,
    );
  }
  return { cwd, paths, all, otherVariable: any };
}

/** An app that gives one client's answers from the server's caches. Disposing of it leaves the server running. */
async function openClientApp(
  server: App,
  runtime: Runtime,
  fleet: ClientFleet,
): Promise<ClientApp> {
  const scope = new ClientScope(runtime.services, fleet);
  await scope.open();
  const disposal = new AbortController();
  setMaxListeners(0, disposal.signal, scope.declined);
  return {
    ...server,
    operations: bindOperations(scope, disposal.signal),
    declined: scope.declined,
    disposed: disposal.signal,
    dispose() {
      disposal.abort(new Error("the client has left"));
      return scope.dispose();
    },
  };
}
