import { posix } from "node:path";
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
}

/** A change that shares a path with another. It reads each of its sides once, for all its pairs. */
export class Contender {
  /** The `merge` attribute by path, if that was read for many at once. */
  mergeDrivers?: ReadonlyMap<string, string>;
  /** Values and not promises: a read belongs to one request, and ends with it. */
  private readonly sides = new Map<string, Side>();
  private readonly earlierSides?: ReadonlyMap<string, Side>;

  constructor(
    readonly entry: Entry,
    /** Caches a read until the change's files differ, and times it. */
    private readonly cache: <T>(key: string, work: () => Promise<T>) => Promise<T>,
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
    const { contested } = this.entry;
    return this.cache(`side since ${ancestor} of ${contested.join("\0")}`, async () => {
      const diff = await this.change.diffSince(ancestor);
      return readSide(diff, within(diff.edits, contested), this.mergeDrivers);
    });
  }

  private ownPart(side: Side, isStacked: boolean): Side {
    const { claim, landed } = this.entry;
    if (isStacked && !landed) return side;
    const changed = this.change.diff.edits.flatMap(pathsOf);
    const own = landed ? changed.filter((path) => claim.paths.get(path) === undefined) : changed;
    return { ...side, edits: within(side.edits, own) };
  }
}

/** One process answers for all the worktrees that have the same attributes. */
export async function readMergeDrivers(contenders: Iterable<Contender>): Promise<void> {
  const groups = new Map<string, Contender[]>();
  for (const contender of contenders) {
    const key = attributesKey(contender);
    if (key !== undefined && !groups.get(key)?.push(contender)) groups.set(key, [contender]);
  }
  const reads = [...groups.values()].map(async (group) => {
    const [first, second] = group;
    if (!first || !second) return;
    const paths = [...new Set(group.flatMap(({ entry }) => entry.contested))];
    // After a failure each reads its own, and reports the cause.
    const drivers = await first.change.diff.attribute("merge", paths).catch(() => undefined);
    for (const contender of group) contender.mergeDrivers = drivers;
  });
  await Promise.all(reads);
}

/** Equal for worktrees that have one commit's attributes. Undefined for one that changed them. */
function attributesKey({ change: { checkout, history }, entry }: Contender): string | undefined {
  for (const path of entry.claim.paths.keys()) {
    if (posix.basename(path) === ".gitattributes") return undefined;
  }
  return `${checkout.workspace.machineId} ${checkout.folders.common_dir} ${history.fork}`;
}
