// Only types come from fleetmeta, so the package works wherever fleetmeta itself is installed.
import type { Plugin } from "fleetmeta/plugin";
import * as z from "zod";

const config = z.strictObject({
  file: z.string().default("TODO.md").describe("The checklist to read"),
});

const plugin: Plugin<z.infer<typeof config>> = {
  apiVersion: 1,
  name: "__NAME__",
  description: "Open items in a Markdown checklist",
  config,
  setup: ({ file }) => ({
    async collect(workspace) {
      const text = await workspace.readFile(file);
      // Undefined means that the plugin does not apply here.
      if (text === undefined) return undefined;
      return {
        __FIELD___open: {
          type: "number",
          description: `Unchecked items in ${file}`,
          includeInList: true,
          read: () => text.match(/^\s*[-*] \[ \]/gm)?.length ?? 0,
        },
      };
    },
  }),
};

export default plugin;
