import { definePlugin, type Extractor } from "fleetmeta/plugin";

const extract: Extractor["extract"] = ({ project: { createdAt, ...project }, workspace }) => ({
  project: { ...project, created_at: createdAt },
  workspace: workspace && { id: workspace.id, name: workspace.name },
});

export default definePlugin({
  apiVersion: 1,
  name: "project",
  description: "Template variables for the project and its workspace",
  setup: () => ({ extractors: [{ layer: "project", extract }] }),
});
