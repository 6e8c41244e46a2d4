// The variables of guidance documents: one plugin for each layer, under that layer's name.
import { type } from "node:os";
import { posix } from "node:path";
import {
  definePlugin,
  type ContextLayer,
  type Extractor,
  type ExtractRequest,
  type PluginHost,
} from "fleetmeta/plugin";

type Extract = (request: ExtractRequest, host: PluginHost) => ReturnType<Extractor["extract"]>;

const pluginFor = (layer: ContextLayer, subject: string, extract: Extract) =>
  definePlugin({
    apiVersion: 1,
    name: layer,
    description: `Template variables for ${subject}`,
    setup: (_config, host) => ({
      extractors: [{ layer, extract: (request) => extract(request, host) }],
    }),
  });

const system: Extract = (_request, { version }) => ({
  system: { os: type(), platform: process.platform, node_version: process.versions.node, version },
});

/** The character that invokes an MCP prompt in each known client. The first match wins. */
const PREFIXES: [RegExp, string][] = [
  [/codex/, ""],
  [/q dev|kiro/, "@"],
  [/claude/, "/"],
  [/cursor/, ""],
  [/copilot|gemini|opencode|cascade|windsurf/, "/"],
];

const agent: Extract = ({ client }) => {
  if (!client) return { "@": "@" };
  const [, prefix = ""] = PREFIXES.find(([known]) => known.test(client.name.toLowerCase())) ?? [];
  return { "@": prefix, agent: { ...client, prompt_prefix: prefix } };
};

const project: Extract = ({ project: { createdAt, ...facts }, workspace }) => ({
  project: { ...facts, created_at: createdAt },
  workspace: workspace && { id: workspace.id, name: workspace.name },
});

/** Captures a field's name. Nested Mustache sections give `metadata.metadata_errors`, which is no field. */
const FIELD = /^metadata(?:_errors)?\.(?!metadata(?:_errors)?(?:\.|$))([^.]+)/;

const metadata: Extract = async ({ names, readFields }) => {
  const named = names.flatMap((name) => FIELD.exec(name)?.[1] ?? []);
  // Only a read by name can tell that a field which nobody offers is unknown.
  const [all, some] = await Promise.all([
    names.includes("metadata") ? readFields() : undefined,
    named.length > 0 ? readFields(named) : undefined,
  ]);
  if (!all && !some) return undefined;
  const errors = { ...all?.errors, ...some?.errors };
  return {
    metadata: { ...all?.values, ...some?.values },
    // Mustache treats an empty map as true.
    metadata_errors: Object.keys(errors).length > 0 ? errors : undefined,
  };
};

const file: Extract = ({ file: facts }) => {
  if (!facts) return undefined;
  const { name, path, size, mtime, ctime } = facts;
  return { file: { path, basename: posix.basename(name), size, mtime, ctime } };
};

export default [
  pluginFor("system", "the machine that fleetmeta runs on", system),
  pluginFor("agent", "the MCP client that is asking", agent),
  pluginFor("project", "the project and its workspace", project),
  pluginFor("metadata", "the fields of the workspace", metadata),
  pluginFor("category", "the category of a document", ({ category }) => ({ category })),
  pluginFor("collection", "the collection that was asked for", ({ collection }) => ({
    collection,
  })),
  pluginFor("file", "the file of a document", file),
  pluginFor("transient", "the time of the request", ({ now }) => ({
    now,
    timestamp: Math.floor(now.getTime() / 1000),
  })),
];
