import { definePlugin, type Extractor } from "fleetmeta/plugin";

const extract: Extractor["extract"] = ({ now }) => ({
  now,
  timestamp: Math.floor(now.getTime() / 1000),
});

export default definePlugin({
  apiVersion: 1,
  name: "transient",
  description: "Template variables for the time of the request",
  setup: () => ({ extractors: [{ layer: "transient", extract }] }),
});
