// What all forge plugins share, which the composition root supplies to them as `host.forge`.
import type { Field, ForgeServer, PluginHost, Workspace } from "fleetmeta/plugin";
import { defineFields, PULL_REQUEST_FIELDS } from "fleetmeta/plugin";
import { FIELD_NAMES, type Context } from "./context.js";
import type { Lookups } from "./lookups.js";
import { Remotes } from "./remotes.js";

/** Makes `host.forge` for the plugins of one fleetmeta host, which learn of each other through it. */
export function forgeSupport(): (host: PluginHost) => PluginHost["forge"] {
  const remotes = new Remotes();
  return (host) => (forge) => createCollector({ forge, host, remotes });
}

/** The code that asks a server loads when a field is first read. */
function createCollector(context: Omit<Context, "signal">): ReturnType<PluginHost["forge"]> {
  const { forge, host, remotes } = context;
  remotes.add(forge);
  for (const name of forge.servers.flatMap(({ tokenVariables = [] }) => tokenVariables)) {
    host.hideSecret(host.env[name] ?? "");
  }

  const disposal = new AbortController();
  const serversInUse = new Set<ForgeServer>();
  let loading: Promise<Lookups> | undefined;
  const lookups = () =>
    (loading ??= import("./lookups.js").then(
      ({ Lookups }) => new Lookups({ ...context, signal: disposal.signal }),
    ));

  const toField = (name: (typeof FIELD_NAMES)[number]): Field => ({
    ...PULL_REQUEST_FIELDS[name],
    watch: true,
    read: async (workspace) => (await lookups()).read(workspace, name),
  });
  const fields = defineFields(Object.fromEntries(FIELD_NAMES.map((name) => [name, toField(name)])));

  async function collect(workspace: Workspace) {
    const own = await remotes.ifChosen(forge, workspace);
    if (own.length === 0) return undefined;
    for (const { fetch } of own) serversInUse.add(fetch.server);
    return fields;
  }

  const names = FIELD_NAMES.filter((name) => !PULL_REQUEST_FIELDS[name].internal);
  return {
    collectors: forge.servers.length > 0 ? [{ names, watch: true, collect }] : [],
    check: async () => (serversInUse.size > 0 ? (await lookups()).check([...serversInUse]) : []),
    dispose: () => disposal.abort(),
  };
}
