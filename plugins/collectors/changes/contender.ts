import { isDeepStrictEqual } from "node:util";
import type { Workspace } from "fleetmeta/plugin";
import type { Claim } from "./claims.js";
import { pathsOf, within } from "./edits.js";
import { readSide, type Side } from "./merge.js";

/** What a change brings to its pairs. */
export interface Entry {
  claim: Claim;
  /** Its paths that some peer may have changed too. One process reads their patches for all its pairs. */
  contested: readonly string[];
  /** Whether its commits have reached the base by a squash or rebase. */
  landed: boolean;
  /** The `merge` attribute of the contested paths, if that was read for many changes at once. */
  drivers?: ReadonlyMap<string, string | undefined>;
}

/** A change that shares a path with another. It reads each of its sides once, for all its pairs. */
export class Contender {
  /** Values and not promises: a read belongs to one request, and ends with it. */
  private readonly sides = new Map<string, Side>();
  private readonly earlierSides?: ReadonlyMap<string, Side>;

  constructor(
    readonly entry: Entry,
    /** For each read, in seconds. */
    private readonly timeout: number,
    /** The same workspace before an edit. */
    earlier?: Contender,
  ) {
    this.earlierSides = earlier?.sides;
  }

  get change() {
    return this.entry.claim.change;
  }

  get workspace(): Workspace {
    return this.change.checkout.workspace;
  }

  /**
   * The contested edits since the ancestor, without those that have landed or, outside a stack, came
   * with a newer base. It is the same object as before an edit that left all of them as they were.
   */
  async sideSince(ancestor: string, isStacked: boolean): Promise<Side> {
    const key = isStacked ? `${ancestor} in a stack` : ancestor;
    const known = this.sides.get(key);
    if (known) return known;
    const side = this.ownPart(await this.read(ancestor), isStacked);
    const same = this.sides.get(key) ?? this.earlierSides?.get(key);
    const kept = same && isDeepStrictEqual(same, side) ? same : side;
    this.sides.set(key, kept);
    return kept;
  }

  private read(ancestor: string): Promise<Side> {
    const { contested, drivers } = this.entry;
    const key = JSON.stringify(["side", ancestor, contested, [...(drivers?.values() ?? [])]]);
    const read = async () => {
      const diff = await this.change.diffSince(ancestor);
      return readSide(diff, within(diff.edits, contested), drivers);
    };
    return this.change.diff.cache(key, read, this.timeout);
  }

  private ownPart(side: Side, isStacked: boolean): Side {
    const { claim, landed } = this.entry;
    if (isStacked && !landed) return side;
    const changed = this.change.diff.edits.flatMap(pathsOf);
    const own = landed ? changed.filter((path) => claim.paths.get(path) === undefined) : changed;
    return { ...side, edits: within(side.edits, own) };
  }
}
