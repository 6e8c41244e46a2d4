import { definePlugin, type ForgeServer } from "fleetmeta/plugin";
import { forgeOptions, type Hosts } from "../shared/options.js";

/** Only the hosts that the operator named. The usual variables would not say which of several they are for. */
function knownHosts(configured: Hosts): ForgeServer[] {
  const entries = Object.entries(configured);
  const usual = entries.length === 1 ? ["GITEA_TOKEN", "FORGEJO_TOKEN"] : [];
  return entries.map(([name, own]) => {
    const apiUrl = own?.api_url?.replace(/\/$/, "") ?? `https://${name}/api/v1`;
    return {
      name: name.toLowerCase(),
      apiUrl,
      urlPrefix: new URL(apiUrl).pathname.replace(/\/api\/v1$/, ""),
      tokenVariables: own?.token_env ? [own.token_env] : usual,
    };
  });
}

export default definePlugin({
  apiVersion: 1,
  name: "gitea-pr",
  description: "The branch's pull request on Gitea or Forgejo, with its checks and reviews",
  reads: { variables: ["GITEA_TOKEN", "FORGEJO_TOKEN"], programs: ["ssh"] },
  config: forgeOptions("Gitea or Forgejo", "/api/v1"),
  setup: ({ hosts, ttl, reserve }, host) =>
    host.forge({
      title: "Gitea",
      servers: knownHosts(hosts),
      headRef: "refs/pull/N/head",
      ttl,
      reserve,
      repositoryAt: ({ path }) => (path.split("/").length === 2 ? path : undefined),
      connect: async (server, connection) =>
        (await import("./client.js")).createClient(server, connection, host),
    }),
});
