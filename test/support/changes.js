import { sandbox } from "./sandbox.js";

/** Twenty numbered lines, with some replaced: `text("a", { 3: "new" })`. */
export const text = (name, replaced = {}) =>
  Array.from({ length: 20 }, (_, line) => `${replaced[line] ?? `${name} line ${line}`}\n`).join("");

/** A sandbox with a repository `app` on `main`, which holds `a.txt`, `b.txt` and these files. */
export function withRepository(t, files = {}) {
  const box = sandbox(t);
  box.repository("app", { "a.txt": text("a"), "b.txt": text("b"), ...files });
  box.env.TMPDIR = box.write("tmp", {});

  /** Adds a worktree with a branch of the same name, and writes these files in it. */
  function worktree(name, edits = {}, from = "main") {
    box.git("app", "worktree", "add", "-b", name, box.path(name), from);
    return box.write(name, edits);
  }

  /** A host for `app` and its worktrees, with `read` and `overlaps`. */
  async function fleet(options = {}) {
    const host = await box.host({ paths: options.config?.workspaces ? [] : ["app"], ...options });

    /** Change fields by name, without their prefix; a failed one as `{ error }`. */
    async function read(workspace, ...names) {
      const fields = names.map((name) => `change_${name}`);
      const { data } = await host.getMetadata(workspace, { fields });
      const valueOf = ({ value, error }) => (error ? { error } : value);
      return Object.fromEntries(names.map((name) => [name, valueOf(data[`change_${name}`])]));
    }

    /** A workspace's overlaps by agent. */
    async function overlaps(workspace) {
      const { overlaps: found } = await read(workspace, "overlaps");
      if (found.error) return found;
      return Object.fromEntries(
        found.map(({ agent, paths, conflicts, unknown }) => [
          agent,
          { paths, conflicts, ...(unknown && { unknown }) },
        ]),
      );
    }

    return { host, read, overlaps };
  }

  return { ...box, worktree, fleet };
}

/** An overlap in which every path conflicts, and one in which none does. */
export const conflict = (...paths) => ({ paths, conflicts: paths });
export const clean = (...paths) => ({ paths, conflicts: [] });

/** The fields of an agent with these overlaps, the worst first. */
export const overlapFields = (overlaps) => ({
  change_overlaps: overlaps,
  change_overlap_summary: {
    count: overlaps.length,
    conflicting: overlaps.filter(({ conflicts }) => conflicts.length > 0).length,
    paths: [...new Set(overlaps.flatMap(({ paths }) => paths))],
    worst: overlaps.slice(0, 2),
  },
});

/** A plugin with one field, which leaves the host free to cache all others. */
export function fieldPlugin(name, read) {
  const collect = () => ({ [name]: { type: "json", read, watch: true, timeout: 300 } });
  return { apiVersion: 1, name, setup: () => ({ collectors: [{ watch: true, collect }] }) };
}

/** Shows the internal field behind the reason of a ready pull request. */
export const rivalsPlugin = fieldPlugin("rivals", (workspace) =>
  workspace.field("change_committed_peer_conflicts", { from: "changes" }),
);
