import type { OpenSource, PluginHost } from "fleetmeta/plugin";
import { Api } from "./api.js";
import { Builds } from "./builds.js";
import { Chats } from "./chats.js";
import { check } from "./check.js";
import { Deployment } from "./deployment.js";
import type { Entry } from "./index.js";
import { Lister } from "./lister.js";
import { Machines, overMcp, overSsh } from "./transports.js";
import { CoderManager } from "./manager.js";

/** Builds the source for one entry. No request is sent until it is listed. */
export async function openSource(entry: Entry, host: PluginHost): Promise<OpenSource> {
  const deployment = new Deployment(entry, host);
  const { label } = deployment;
  const api = new Api(deployment);
  const chats = new Chats(deployment);
  const transports =
    entry.transport === "mcp"
      ? await overMcp(entry, deployment, host, api)
      : overSsh(entry, deployment, host);
  const machines = new Machines(host, transports);
  const lister = new Lister(entry, host, api, chats, machines, label);
  const builds = new Builds(api, host.log);
  return {
    label,
    remote: true,
    list: async (listing) => listing.exclude(await lister.list(listing.signal), entry.exclude),
    manage: entry.manage ? new CoderManager(api, chats, builds, entry.prompt_parameter) : undefined,
    check: () =>
      check(
        { entry, deployment, api, chats, transports },
        AbortSignal.timeout(Math.ceil(host.timeouts.collection)),
      ),
    async dispose() {
      builds.dispose();
      await Promise.all([machines.keepOnly([]), transports.dispose?.()]);
    },
  };
}
