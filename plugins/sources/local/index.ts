import { definePlugin, type Source } from "fleetmeta/plugin";
import { excludeSchema, trustSchema } from "fleetmeta/plugin/schemas";
import * as z from "zod";
import { checkoutsIn, discover } from "./discover.js";

const entry = z.strictObject({
  path: z
    .string()
    .min(1, "is empty; give a folder or a glob")
    .describe(
      "A folder or a glob; a main checkout or a bare repository brings all its worktrees. Globs know *, ?, [a-z], {a,b} and **, and skip hidden folders. ** goes 8 levels down, skips node_modules and stops at a link",
    ),
  trust: trustSchema,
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

const discoverEntry = z.strictObject({
  discover: z
    .literal(true, "must be true; leave the entry out otherwise")
    .describe(
      "Lists where this machine's agents run, or ran within the last day: each session's repository with all its worktrees, or else its folder. Your own fields and third-party collectors run there only once it is approved or trusted",
    ),
  checkouts_in: z
    .string()
    .min(1)
    .optional()
    .describe("A folder whose direct subfolders count as found too, if they are checkouts"),
  trust: entry.shape.trust,
  exclude: excludeSchema,
});

const discoverSource: Source<z.infer<typeof discoverEntry>> = {
  config: discoverEntry,
  open: ({ checkouts_in: parent, trust, exclude }, { dir }) => ({
    label: "discover",
    watch: true,
    async list(listing) {
      const found = await Promise.all([
        listing.listFound(listing.machine),
        parent === undefined ? [] : checkoutsIn(listing, parent, dir),
      ]);
      const kept = await listing.exclude(found.flat(), exclude);
      return kept.map((spec) => ({ ...spec, found: true, trusted: trust }));
    },
  }),
};

export default definePlugin({
  apiVersion: 1,
  name: "local",
  description: "Folders, globs, git worktrees, and the places where agents run",
  setup: () => ({ sources: { path: source, discover: discoverSource } }),
});
