import { definePlugin, type Source } from "fleetmeta/plugin";
import { entryShape, type Entry } from "./entry.js";

export default definePlugin({
  apiVersion: 1,
  name: "docker",
  description: "Folders, globs and git worktrees in Docker containers",
  reads: { variables: ["DOCKER_*", "SSH_AUTH_SOCK"], programs: ["docker", "ssh"] },
  setup(_config, host) {
    const docker: Source<Entry> = {
      config: entryShape,
      open: async (entry) => (await import("./source.js")).openSource(entry, host),
    };
    return { sources: { docker } };
  },
});
