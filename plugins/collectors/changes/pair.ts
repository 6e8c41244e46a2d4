import { mergeBases, type Change } from "./change.js";
import { hasLanded, type Claim } from "./claims.js";
import { pathsOf, type Edit } from "./edits.js";
import { findCollisions, forecastMerge, type Side, type Verdict } from "./merge.js";

/** A change, and the paths in it that some peer may have changed too. */
export interface Contender extends Claim {
  contested: ReadonlySet<string>;
  mergeDrivers?: Side["mergeDrivers"];
}

const NO_COMMON_COMMIT = "neither clone has the commit where they diverged; fetch in one of them";

/** A verdict for each path that both changed in work of their own since they diverged. */
export async function comparePair(a: Contender, b: Contender): Promise<Map<string, Verdict>> {
  const ancestors = await divergedAt(a.change, b.change);
  const forecasts = await Promise.all(
    ancestors.map(async (ancestor) => {
      const [ours, theirs] = await Promise.all([sideOf(a, b, ancestor), sideOf(b, a, ancestor)]);
      return forecastMerge(ours, theirs);
    }),
  );
  const [verdicts = sharedPaths(a, b, NO_COMMON_COMMIT), ...others] = forecasts;
  // After criss-cross merges there are several ancestors. Own work is what differs from all of them.
  for (const other of others) {
    for (const path of verdicts.keys()) {
      if (!other.has(path)) verdicts.delete(path);
      else if (other.get(path) === "clean") verdicts.set(path, "clean");
    }
  }
  return verdicts;
}

/** For two changes that cannot be merged: the paths that both have, each with this reason. */
export function sharedPaths(a: Contender, b: Contender, unknown: string): Map<string, Verdict> {
  const contested = ({ change, contested }: Contender) => within(change.diff.edits, contested);
  return new Map(findCollisions(contested(a), contested(b)).map(({ path }) => [path, { unknown }]));
}

/** The merge bases of the two. Their histories usually tell, without another process. */
async function divergedAt(a: Change, b: Change): Promise<string[]> {
  const [ours, theirs] = [a.history, b.history];
  const common = [...ours.commits, ours.fork].find(
    (commit) => theirs.commits.has(commit) || commit === theirs.fork,
  );
  if (common !== undefined && ours.linear && theirs.linear) return [common];

  const inEither = async (...commits: string[]) => {
    const found = await mergeBases(a.checkout, ...commits.sort());
    return found.length > 0 ? found : mergeBases(b.checkout, ...commits);
  };
  const stacked = isStacked(a, b);
  if (stacked || ours.base !== theirs.base) {
    const found = await inEither(...ours.tips.slice(0, 1), ...theirs.tips.slice(0, 1));
    if (found.length > 0 || stacked) return found;
  }
  return ours.fork === theirs.fork ? [ours.fork] : inEither(ours.fork, theirs.fork);
}

/** Whether one has a commit of the other's own. */
function isStacked({ history: ours }: Change, { history: theirs }: Change): boolean {
  return (
    ours.commits.has(theirs.fork) ||
    theirs.commits.has(ours.fork) ||
    [...ours.commits].some((commit) => theirs.commits.has(commit))
  );
}

/** The contested edits since the ancestor, without those that came with a newer base or have landed. */
async function sideOf(own: Contender, other: Contender, ancestor: string): Promise<Side> {
  const { change, contested, paths, mergeDrivers } = own;
  const diff = await change.diffSince(ancestor);
  const batch = within(diff.edits, contested);
  const changed = change.diff.edits.flatMap(pathsOf);
  let edits = batch;
  if (await hasLanded(change)) {
    const uncommitted = changed.filter((path) => paths.get(path) === undefined);
    edits = within(batch, new Set(uncommitted));
  } else if (diff !== change.diff && !isStacked(change, other.change)) {
    edits = within(batch, new Set(changed));
  }
  return { diff, edits, batch, mergeDrivers };
}

function within(edits: readonly Edit[], paths: ReadonlySet<string>): Edit[] {
  return edits.filter((edit) => pathsOf(edit).some((path) => paths.has(path)));
}
