import { definePlugin, type Source } from "fleetmeta/plugin";
import { excludeSchema } from "fleetmeta/plugin/schemas";
import * as z from "zod";
import { discover } from "./discover.js";

const entry = z.strictObject({
  path: z
    .string()
    .min(1, "is empty; give a folder or a glob")
    .describe(
      "A folder or a glob; a main checkout or a bare repository brings all its worktrees. Globs know *, ?, [a-z], {a,b} and **, and skip hidden folders. ** goes 8 levels down, skips node_modules and stops at a link",
    ),
  trust: z
    .boolean()
    .optional()
    .describe("Runs the commands that these workspaces define, without approval; false by default"),
  worktrees: z
    .boolean()
    .optional()
    .describe("False takes a checkout without its other worktrees; true by default"),
  exclude: excludeSchema,
  around: z
    .boolean()
    .optional()
    .describe(
      "Takes the whole repository that the folder is in, where there is one; false by default",
    ),
});

const source: Source<z.infer<typeof entry>> = {
  config: entry,
  open: ({ path, trust, exclude, worktrees = true, around = false }, { dir }) => ({
    label: path,
    watch: true,
    async list(listing) {
      const found = await discover(listing, { path, dir, worktrees, around });
      const kept = await listing.exclude(found, exclude);
      return kept.map((spec) => ({ ...spec, trusted: trust }));
    },
  }),
};

export default definePlugin({
  apiVersion: 1,
  name: "local",
  description: "Folders, globs and git worktrees",
  setup: () => ({ sources: { path: source } }),
});
