import { definePlugin, type Extractor } from "fleetmeta/plugin";

const extract: Extractor["extract"] = ({ category }) => ({ category });

export default definePlugin({
  apiVersion: 1,
  name: "category",
  description: "Template variables for the category of a document",
  setup: () => ({ extractors: [{ layer: "category", extract }] }),
});
