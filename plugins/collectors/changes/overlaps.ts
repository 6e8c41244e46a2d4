import { isDeepStrictEqual } from "node:util";
import type { Workspace } from "fleetmeta/plugin";
import type { Checkout } from "./checkout.js";
import type { Contender } from "./contender.js";
import type { Outcome, Pairs } from "./pair.js";
import type { Overlap } from "./query.js";
import type { Lineup, Survey } from "./survey.js";
import { mapInTurns } from "./turns.js";

/** How many overlaps a summary names. */
const MOST_IN_A_SUMMARY = 2;

/** The outcome with each checkout that a workspace overlaps. */
type Outcomes = ReadonlyMap<Checkout, Outcome>;

/** A workspace's overlaps. It is the same object for as long as they stay the same. */
export class Overlaps {
  static readonly NONE = new Overlaps(new Map(), []);
  private digested?: ReturnType<Overlaps["digest"]>;

  constructor(
    readonly outcomes: Outcomes,
    /** The peers that could not be read, since they may overlap. */
    readonly unread: readonly Overlap[],
  ) {}

  /** Sorted by name. */
  list(): Overlap[] {
    const compared = [...this.outcomes].map(([{ workspace }, { paths, conflicts, unknown }]) => {
      return { agent: workspace.name, id: workspace.id, paths, conflicts, unknown };
    });
    return [...compared, ...this.unread].sort((a, b) => (a.agent < b.agent ? -1 : 1));
  }

  /** Each of many agents may overlap with all the others, and this does not grow with them. */
  get summary() {
    return (this.digested ??= this.digest()).summary;
  }

  /** Counts working trees, since one may be listed both locally and in a container. */
  get conflictCount(): number {
    const { doubtful, locations } = (this.digested ??= this.digest());
    if (doubtful) throw new Error(`cannot compare with ${doubtful.agent}: ${doubtful.unknown}`);
    return locations;
  }

  private digest() {
    const all = this.list();
    const doubtful = all.find(({ conflicts }) => conflicts === null);
    const paths = new Set<string>();
    const locations: string[] = [];
    for (const [checkout, outcome] of this.outcomes) {
      for (const path of outcome.paths) paths.add(path);
      if (outcome.conflicts?.length) locations.push(checkout.location);
    }
    const severity = ({ conflicts }: Overlap) => conflicts?.length ?? 0;
    const summary = {
      count: all.length,
      conflicting: locations.length,
      paths: [...paths].sort(),
      worst: all.sort((a, b) => severity(b) - severity(a)).slice(0, MOST_IN_A_SUMMARY),
    };
    return { summary, doubtful, locations: new Set(locations).size };
  }
}

/** Compares a workspace's change with those of its peers that have changed since it last asked. */
export class OverlapFinder {
  private readonly known = new WeakMap<Contender, { lineup: Lineup; overlaps: Overlaps }>();

  constructor(private readonly pairs: Pairs) {}

  async find(workspace: Workspace, survey: Survey): Promise<Overlaps> {
    const { lineup, unread } = survey;
    const claim = survey.claimOf(workspace);
    if (claim.paths.size === 0) return Overlaps.NONE;
    const own = lineup.get(claim);
    if (!own) return unread.length > 0 ? new Overlaps(new Map(), unread) : Overlaps.NONE;

    const known = this.known.get(own);
    const { left, arrived } = survey.since(known?.lineup);
    const rivals = [...arrived.rivalsOf(claim)]
      .flatMap((other) => lineup.get(other) ?? [])
      // Two folders or mounts of one working tree have the same change, which is no collision.
      .filter(({ change }) => change.checkout.location !== claim.change.checkout.location);
    const compared = await mapInTurns(rivals, async (rival) => {
      const outcome = await this.pairs
        .compare(own, rival)
        .catch((error: unknown) => this.pairs.unknown(own, rival, (error as Error).message));
      return [rival.change.checkout, outcome] as const;
    });

    const before = known?.overlaps ?? Overlaps.NONE;
    const outcomes = replaced(before.outcomes, left, compared);
    const isSame = outcomes === before.outcomes && isDeepStrictEqual(unread, before.unread);
    const overlaps = isSame ? before : new Overlaps(outcomes, unread);
    if (!compared.some(([, { tentative }]) => tentative)) this.known.set(own, { lineup, overlaps });
    return overlaps;
  }
}

/** Without those that have left, and with the new ones that overlap. No copy unless that differs. */
function replaced(
  outcomes: Outcomes,
  left: readonly Contender[],
  compared: readonly (readonly [Checkout, Outcome])[],
): Outcomes {
  const updates = new Map<Checkout, Outcome | undefined>();
  for (const { change } of left) updates.set(change.checkout, undefined);
  for (const [checkout, outcome] of compared) {
    if (outcome.paths.length > 0) updates.set(checkout, outcome);
  }
  let copy: Map<Checkout, Outcome> | undefined;
  for (const [checkout, outcome] of updates) {
    if (isDeepStrictEqual(outcomes.get(checkout), outcome)) continue;
    copy ??= new Map(outcomes);
    if (outcome) copy.set(checkout, outcome);
    else copy.delete(checkout);
  }
  return copy ?? outcomes;
}
