import { posix } from "node:path";
import { changedPaths, type Change } from "./change.js";
import type { Checkout } from "./checkout.js";
import { claimOf, hasLanded } from "./claims.js";
import { Diff } from "./diff.js";
import type { Edit } from "./edits.js";
import { conflictsIn, forecastDiffs, type Verdict } from "./merge.js";

/** The paths that would conflict in a merge with the base. Throws unless that is known for all. */
export async function baseConflicts(change: Change): Promise<string[]> {
  if (change.history.fork === change.history.base || changedPaths(change).length === 0) return [];
  const verdicts = await mergeWithBase(change, change.history.fork);
  if (conflictsIn(verdicts).length > 0 && (await hasLanded(change))) {
    // What the base has copied will not be merged again.
    for (const [path, commit] of (await claimOf(change)).paths) if (commit) verdicts.delete(path);
  }
  for (const verdict of verdicts.values()) {
    if (typeof verdict === "object") throw new Error(verdict.unknown);
  }
  return conflictsIn(verdicts);
}

/** What git would make of the change's edits since `ancestor`, if it applied them to the base. */
export async function mergeWithBase(
  change: Change,
  ancestor: string,
): Promise<Map<string, Verdict>> {
  const { checkout, history } = change;
  const [own, base] = await Promise.all([
    change.diffSince(ancestor),
    Diff.toCommit(checkout, ancestor, history.base),
  ]);
  const verdicts = await forecastDiffs(own, base);
  const misplaced = await Promise.all([
    addedToMovedFolders(checkout, ancestor, own.edits, base.edits),
    addedToMovedFolders(checkout, ancestor, base.edits, own.edits),
  ]);
  for (const path of misplaced.flat()) verdicts.set(path, "conflict");
  return verdicts;
}

/**
 * The files that one side adds to a folder which the other side has renamed. A merge stops at each,
 * to ask where it belongs.
 */
async function addedToMovedFolders(
  checkout: Checkout,
  ancestor: string,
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
    const listing = await checkout.perHistory(`files in ${folder} at ${ancestor}`, () =>
      checkout.git(["ls-tree", "-r", "-z", "--name-only", ancestor, "--", folder]),
    );
    const emptied = listing.split("\0").every((path) => path === "" || gone.has(path));
    if (emptied) found.push(...added.filter((path) => posix.dirname(path) === folder));
  }
  return found;
}
