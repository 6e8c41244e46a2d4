import { posix } from "node:path";
import type { Change } from "./change.js";
import type { Edit } from "./edits.js";

/**
 * The files that one side adds to a folder which the other side has renamed. A merge stops at each,
 * to ask where it belongs.
 */
export async function addedToMovedFolders(
  { checkout, history: { fork } }: Change,
  adding: readonly Edit[],
  moving: readonly Edit[],
): Promise<string[]> {
  const moved = moving.filter(({ from, to }) => from && from.path !== to?.path);
  const gone = new Set(moved.map(({ from }) => from?.path));
  const sources = new Set(
    moved.flatMap(({ from, to }) => (from && to ? posix.dirname(from.path) : [])),
  );
  const added = adding.flatMap(({ from, to }) => (to && to.path !== from?.path ? to.path : []));

  const found: string[] = [];
  for (const folder of new Set(added.map((path) => posix.dirname(path)))) {
    if (folder === "." || !sources.has(folder)) continue;
    if (moving.some(({ to }) => to?.path.startsWith(`${folder}/`))) continue;
    const listing = await checkout.perHistory(`files in ${folder} at ${fork}`, () =>
      checkout.git(["ls-tree", "-r", "-z", "--name-only", fork, "--", folder]),
    );
    const emptied = listing.split("\0").every((path) => path === "" || gone.has(path));
    if (emptied) found.push(...added.filter((path) => posix.dirname(path) === folder));
  }
  return found;
}
