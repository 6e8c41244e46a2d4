import { definePlugin, type Source } from "fleetmeta/plugin";
import { entryShape, type Entry } from "./entry.js";

export default definePlugin({
  apiVersion: 1,
  name: "coder",
  description: "The workspaces of a Coder deployment",
  reads: { variables: ["CODER_*"], programs: ["coder"] },
  setup(_config, host) {
    const coder: Source<Entry> = {
      config: entryShape,
      async open(entry) {
        host.withholdEnv(entry.token_env);
        return (await import("./source.js")).openSource(entry, host);
      },
    };
    return { sources: { coder } };
  },
});
