import { definePlugin, type Extractor } from "fleetmeta/plugin";

const extract: Extractor["extract"] = ({ collection }) => ({ collection });

export default definePlugin({
  apiVersion: 1,
  name: "collection",
  description: "Template variables for the collection that was asked for",
  setup: () => ({ extractors: [{ layer: "collection", extract }] }),
});
