import { type } from "node:os";
import { definePlugin } from "fleetmeta/plugin";

export default definePlugin({
  apiVersion: 1,
  name: "system",
  description: "Template variables for the machine that fleetmeta runs on",
  setup(_config, { version }) {
    const extract = () => ({
      system: {
        os: type(),
        platform: process.platform,
        node_version: process.versions.node,
        version,
      },
    });
    return { extractors: [{ layer: "system", extract }] };
  },
});
