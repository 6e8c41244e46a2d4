import { definePlugin } from "fleetmeta/plugin";
import { knownHosts } from "./hosts.js";
import { options } from "./options.js";
import { isRateLimited } from "./reply.js";

export default definePlugin({
  apiVersion: 1,
  name: "github-pr",
  description: "The branch's pull request on GitHub, with its checks and reviews",
  reads: {
    variables: ["GH_*", "GITHUB_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
    programs: ["gh", "ssh"],
  },
  config: options,
  setup: ({ hosts, ttl, reserve }, host) =>
    host.forge({
      title: "GitHub",
      servers: knownHosts(hosts, host.env),
      headRef: "refs/pull/N/head",
      resolvedKey: "gh-resolved",
      ttl,
      reserve,
      repositoryAt: ({ path }) => (path.split("/").length === 2 ? path : undefined),
      isRateLimited,
      connect: async (github, connection) =>
        (await import("./client.js")).createClient(github, connection),
    }),
});
