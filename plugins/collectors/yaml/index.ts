import { defineFields, definePlugin, type Collector } from "fleetmeta/plugin";
import type { Definitions } from "./definitions.js";
import { operatorSettings } from "./schema.js";

const WORKSPACE_FILE = ".fleetmeta.yaml";

let lastRevision = 0;

/** Ends a field's default `ttl`: its value differs whenever the files may. */
const REVISION_FIELDS = defineFields({
  workspace_files: {
    type: "string",
    internal: true,
    watch: true,
    async read(workspace) {
      const unignored = await workspace.field("git_fingerprint", { from: "git" });
      if (unignored !== undefined) return unignored;
      // Outside git nothing limits the files, so they are watched rather than read.
      await workspace.watch({ path: ".", depth: "tree" });
      return String(++lastRevision);
    },
  },
});

export default definePlugin({
  apiVersion: 1,
  name: "yaml",
  description: `Fields from shell commands, in the operator's files and in ${WORKSPACE_FILE}`,
  settings: operatorSettings,
  async setup(_config, host) {
    let loading: Promise<Definitions> | undefined;
    const load = () =>
      (loading ??= import("./definitions.js").then(({ Definitions }) => Definitions.load(host)));
    const configured = host.settings("variables").length + host.settings("data").length > 0;
    const operator = configured ? await load() : undefined;
    let knownFields: readonly string[] = [];

    const workspaceCollector: Collector = {
      layer: "workspace",
      watch: true,
      onlyWithFiles: [WORKSPACE_FILE],
      async collect(workspace) {
        const text = await workspace.readFile(WORKSPACE_FILE);
        if (text === undefined) return undefined;
        return (await load()).workspaceFields(
          workspace,
          { file: WORKSPACE_FILE, text },
          knownFields,
        );
      },
    };
    return {
      collectors: [
        workspaceCollector,
        ...(operator?.collectors() ?? []),
        { layer: "built-in", offerFields: () => REVISION_FIELDS },
      ],
      ready(fields) {
        knownFields = fields.names;
        operator?.check(fields);
      },
    };
  },
});
