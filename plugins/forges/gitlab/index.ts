import { definePlugin } from "fleetmeta/plugin";
import { knownHosts } from "./hosts.js";
import { options } from "./options.js";

export default definePlugin({
  apiVersion: 1,
  name: "gitlab-mr",
  description: "The branch's merge request on GitLab, with its pipeline and reviews",
  reads: {
    variables: ["GITLAB_*", "GL_HOST", "GLAB_CONFIG_DIR", "OAUTH_TOKEN"],
    programs: ["glab", "ssh"],
  },
  config: options,
  setup: ({ hosts, ttl, reserve }, host) =>
    host.forge({
      title: "GitLab",
      servers: knownHosts(hosts, host.env),
      headRef: "refs/merge-requests/N/head",
      resolvedKey: "glab-resolved",
      ttl,
      reserve,
      connect: async (server, connection) =>
        (await import("./client.js")).createClient(server, connection),
    }),
});
