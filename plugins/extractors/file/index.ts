import { posix } from "node:path";
import { definePlugin, type Extractor } from "fleetmeta/plugin";

const extract: Extractor["extract"] = ({ file }) => {
  if (!file) return undefined;
  const { name, path, size, mtime, ctime } = file;
  return { file: { path, basename: posix.basename(name), size, mtime, ctime } };
};

export default definePlugin({
  apiVersion: 1,
  name: "file",
  description: "Template variables for the file of a document",
  setup: () => ({ extractors: [{ layer: "file", extract }] }),
});
