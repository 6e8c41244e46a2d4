import type { PluginHost } from "fleetmeta/plugin";
import { mergeBases, type Change } from "./change.js";
import type { Contender } from "./contender.js";
import { within } from "./edits.js";
import { conflictsIn, findCollisions, forecastMerge, type Side, type Verdict } from "./merge.js";
import type { Overlap } from "./query.js";

/** What two changes have in common. They do not overlap if it has no paths. */
export type Outcome = Omit<Overlap, "agent" | "id"> & {
  /** Set if asking again may give another answer, though neither has changed. */
  tentative?: true;
};

const NO_COMMON_COMMIT = "neither clone has the commit where they diverged; fetch in one of them";

/** Compares two changes, and remembers the outcome for as long as both sides stay the same. */
export class Pairs {
  private readonly outcomes = new WeakMap<Side, WeakMap<Side, Outcome>>();

  constructor(
    private readonly host: PluginHost,
    readonly isIgnored: (path: string) => boolean,
  ) {}

  /** The paths that both changed in work of their own since they diverged. Either may come first. */
  async compare(own: Contender, rival: Contender): Promise<Outcome> {
    const [a, b] = own.workspace.id < rival.workspace.id ? [own, rival] : [rival, own];
    const isStack = isStacked(a.change, b.change);
    const timeout = this.host.timeouts.field / 1000;
    const { ancestors, tentative } = await divergedAt(a.change, b.change, isStack, timeout);
    const sides = await Promise.all(
      ancestors.map((at) => Promise.all([a.sideSince(at, isStack), b.sideSince(at, isStack)])),
    );
    const [first, second] = sides;
    if (!first) return this.unknown(a, b, NO_COMMON_COMMIT);

    const [ours, theirs] = first;
    let outcome = second ? undefined : this.outcomes.get(ours)?.get(theirs);
    if (!outcome) {
      this.host.log.debug("comparing changes", {
        workspaces: [a.workspace.name, b.workspace.name],
      });
      outcome = this.outcomeOf(sides.map((both) => forecastMerge(...both)).reduce(inAll));
      const known = this.outcomes.get(ours) ?? new WeakMap<Side, Outcome>();
      if (!second) this.outcomes.set(ours, known.set(theirs, outcome));
    }
    return tentative ? { ...outcome, tentative } : outcome;
  }

  /** For two changes that cannot be merged: the paths that both have, with this reason. */
  unknown(a: Contender, b: Contender, unknown: string): Outcome {
    const contested = ({ change, entry }: Contender) => within(change.diff.edits, entry.contested);
    const collisions = findCollisions(contested(a), contested(b));
    const verdicts = new Map(collisions.map(({ path }) => [path, { unknown }]));
    return { ...this.outcomeOf(verdicts), tentative: true };
  }

  private outcomeOf(verdicts: Map<string, Verdict>): Outcome {
    const shown = [...verdicts].filter(([path]) => !this.isIgnored(path));
    const paths = shown.map(([path]) => path).sort();
    const conflicts = conflictsIn(shown);
    for (const [, verdict] of shown) {
      if (typeof verdict !== "object") continue;
      return { paths, conflicts: conflicts.length > 0 ? conflicts : null, ...verdict };
    }
    return { paths, conflicts };
  }
}

/** After criss-cross merges there are several ancestors. Own work is what differs from all of them. */
function inAll(verdicts: Map<string, Verdict>, other: Map<string, Verdict>) {
  for (const path of verdicts.keys()) {
    if (!other.has(path)) verdicts.delete(path);
    else if (other.get(path) === "clean") verdicts.set(path, "clean");
  }
  return verdicts;
}

/** The merge bases of the two. They are `tentative` if a fetch might reveal nearer ones. */
async function divergedAt(
  a: Change,
  b: Change,
  isStack: boolean,
  timeout: number,
): Promise<{ ancestors: string[]; tentative?: true }> {
  const [ours, theirs] = [a.history, b.history];
  const inBoth = (commit: string) => theirs.commits.has(commit) || commit === theirs.fork;
  // Their histories usually tell, without another process.
  const common = (isStack ? [...ours.commits, ours.fork] : [ours.fork]).find(inBoth);
  if (common !== undefined && ours.linear && theirs.linear) return { ancestors: [common] };

  const inEither = async (commits: string[]) => {
    const found = await mergeBases(a.checkout, commits.sort(), timeout);
    return found.length > 0 ? found : mergeBases(b.checkout, commits, timeout);
  };
  const needsTips = isStack || ours.base !== theirs.base;
  if (needsTips) {
    const ancestors = await inEither([ours, theirs].flatMap(({ tips }) => tips.slice(0, 1)));
    if (ancestors.length > 0 || isStack) return { ancestors };
  }
  const ancestors =
    ours.fork === theirs.fork ? [ours.fork] : await inEither([ours.fork, theirs.fork]);
  return needsTips ? { ancestors, tentative: true } : { ancestors };
}

/** Whether one has a commit of the other's own. */
function isStacked({ history: ours }: Change, { history: theirs }: Change): boolean {
  return (
    ours.commits.has(theirs.fork) ||
    theirs.commits.has(ours.fork) ||
    [...ours.commits].some((commit) => theirs.commits.has(commit))
  );
}
