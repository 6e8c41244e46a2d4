import {
  defineFields,
  definePlugin,
  type Field,
  type Fields,
  type Workspace,
} from "fleetmeta/plugin";
import * as z from "zod";
import { OVERLAPS_QUERY } from "./query.js";
import type { Readers } from "./readers.js";

const options = z.strictObject({
  ignore: z
    .array(z.string().min(1, "is empty; give a glob"))
    .default([])
    .describe(
      "Globs of paths that never count as an overlap, such as lock files. One without a slash matches at any depth, and a folder covers its files",
    ),
});

type Definition = Pick<Field, "type" | "description" | "internal"> & { readsPeers?: true };

const FIELDS: Record<keyof Readers, Definition> = {
  change_base: {
    type: "string",
    description:
      "The branch that the change is measured against: the pull request's base if fetched, else its parent in a stack, else git_base",
  },
  change_files: {
    type: "number",
    description:
      "Files changed since it left the base, uncommitted ones included; null without a commit or base",
  },
  change_additions: { type: "number", description: "Lines added; a binary file has none" },
  change_deletions: { type: "number", description: "Lines deleted" },
  change_paths: {
    type: "json",
    description: "The changed paths, from the top of the repository; both names of a renamed file",
  },
  change_own_paths: {
    type: "json",
    description: "The changed paths, without those inherited from a peer or already merged",
    readsPeers: true,
  },
  change_renames: {
    type: "json",
    description:
      "The changed files that it renamed, or that its base has renamed since, as a list of { from, to }",
  },
  change_prefix: {
    type: "string",
    description: "The workspace's folder within its repository; null at the top",
  },
  change_checkout: {
    type: "string",
    description: "The same for all workspaces that share one working tree",
  },
  change_base_conflicts: {
    type: "json",
    description: "Paths that would conflict in a merge with the base, as last fetched",
  },
  change_overlaps: {
    type: "json",
    description:
      "The agents that changed the same paths, as a list of { agent, id, paths, conflicts, unknown }",
    readsPeers: true,
  },
  change_overlap_summary: {
    type: "json",
    description:
      "change_overlaps in brief, as { count, conflicting, paths, worst }, with the two worst in full",
    readsPeers: true,
  },
  change_conflict_count: {
    type: "number",
    description:
      "Checkouts whose change conflicts with this one; an error if one cannot be compared",
    readsPeers: true,
  },
  change_group: {
    type: "string",
    description:
      "The same for all workspaces that are compared with each other; it changes as they come and go",
    readsPeers: true,
  },
  change_peer_keys: { type: "json", internal: true },
  change_parent: {
    type: "json",
    internal: true,
    description: "`git_parent`, which starts no process for a branch that is known to have none",
  },
  change_committed_base_conflicts: {
    type: "json",
    internal: true,
    description: "`{ base, paths }` if its own commits conflict with the base as last fetched",
  },
  change_committed_peer_conflicts: {
    type: "json",
    internal: true,
    description: "The names of the peers whose commits conflict with its own",
    readsPeers: true,
  },
};

const ALL_NAMES = Object.keys(FIELDS) as (keyof Readers)[];

export default definePlugin({
  apiVersion: 1,
  name: "changes",
  description: "The size of each change, and where agents collide",
  config: options,
  setup({ ignore }, host) {
    let loading: Promise<Readers> | undefined;
    const readers = () =>
      (loading ??= import("./readers.js").then(({ createReaders }) => createReaders(host, ignore)));

    function define(offered: typeof ALL_NAMES): Fields {
      const fields: Fields = {};
      for (const name of offered) {
        const { type, description, internal, readsPeers } = FIELDS[name];
        fields[name] = {
          type,
          description,
          internal,
          watch: true,
          // Each peer has a timeout of its own, so that many peers do not add up to a failure.
          timeout: readsPeers && host.timeouts.collection / 1000,
          read: async (workspace) => (await readers())[name](workspace),
        };
      }
      return defineFields(fields);
    }
    const [allFields, peerKeys] = [define(ALL_NAMES), define(["change_peer_keys"])];
    const offerFields = (has: (name: string) => boolean) =>
      has("git_commit") ? allFields : undefined;

    /** While a machine cannot be reached, it offers only the fields that were read from it earlier. */
    async function collect(workspace: Workspace): Promise<Fields | undefined> {
      const commit = await workspace.field("git_commit", { from: "git" }).catch(() => null);
      if (commit === undefined) return undefined;
      // Where git has failed outright, the failure of this field keeps the workspace among its peers.
      const names = await workspace.fieldNames();
      return names.some((name) => name.startsWith("git_")) ? allFields : peerKeys;
    }

    const names = ALL_NAMES.filter((name) => !FIELDS[name].internal);
    return {
      collectors: [{ names, watch: true, offerFields, collect }],
      queries: { overlaps: OVERLAPS_QUERY },
    };
  },
});
