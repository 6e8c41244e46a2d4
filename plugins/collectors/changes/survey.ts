// What is known of all the changes in a group of peers. Its cost grows with their paths, not their pairs.
import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { PeerGroup, PluginHost, Workspace } from "fleetmeta/plugin";
import { findBase, readChange } from "./change.js";
import { Checkout } from "./checkout.js";
import { claimOf, hasLanded, PathIndex, type Claim } from "./claims.js";
import { Contender, type Entry } from "./contender.js";
import { only } from "./merge.js";
import type { Overlap } from "./query.js";
import { mapGradually } from "./turns.js";

/** The changes that share a path with another. An edit replaces the contender of its own workspace. */
export type Lineup = ReadonlyMap<Claim, Contender>;

/** How one lineup differs from an earlier one. */
interface Turnover {
  left: Contender[];
  arrived: PathIndex;
}

export class Survey {
  /** The members that could not be read, and may therefore overlap with any. */
  readonly unread: readonly Overlap[];
  private readonly turnovers = new WeakMap<Lineup, Turnover>();

  constructor(
    /** By workspace id. */
    readonly claims: ReadonlyMap<string, Claim>,
    private readonly failures: ReadonlyMap<Workspace, Error>,
    private readonly index: PathIndex,
    readonly lineup: Lineup,
  ) {
    this.unread = failures.size > 0 ? this.findUnread() : [];
  }

  /** Throws if the workspace could not be read. */
  claimOf(workspace: Workspace): Claim {
    const claim = this.claims.get(workspace.id);
    if (claim) return claim;
    const failure = [...this.failures].find(([{ id }]) => id === workspace.id)?.[1];
    throw failure ?? new Error("the workspace is not a checkout any more");
  }

  /** Worked out once for all the members that last saw the same lineup. */
  since(earlier: Lineup | undefined): Turnover {
    if (!earlier) return { left: [], arrived: this.index };
    let turnover = this.turnovers.get(earlier);
    if (!turnover) {
      const arrived = missingFrom(earlier, this.lineup).map(({ entry }) => entry.claim);
      const left = missingFrom(this.lineup, earlier);
      turnover = { left, arrived: new PathIndex(arrived, this.index.isIgnored) };
      this.turnovers.set(earlier, turnover);
    }
    return turnover;
  }

  /** A stopped container hides no change if its folder was read elsewhere. */
  private findUnread(): Overlap[] {
    const folderOf = (workspace: Workspace) => workspace.locationOf(workspace.path);
    const read = new Set(
      [...this.claims.values()].flatMap(({ change: { checkout } }) => [
        checkout.location,
        folderOf(checkout.workspace),
      ]),
    );
    return [...this.failures]
      .filter(([workspace]) => !read.has(folderOf(workspace)))
      .map(([{ name, id }, { message }]) => {
        return { agent: name, id, paths: [], conflicts: null, unknown: message };
      });
  }
}

function missingFrom(lineup: Lineup, other: Lineup): Contender[] {
  return [...other.values()].filter((each) => lineup.get(each.entry.claim) !== each);
}

/** Reads each member once for the group, with a timeout of its own, so that only one that hangs fails. */
export class Surveyor {
  private readonly latest = new WeakMap<Workspace, Contender>();
  private readonly perMember: { watch: true; timeout: number };

  constructor(
    private readonly host: PluginHost,
    private readonly isIgnored: (path: string) => boolean,
  ) {
    this.perMember = { watch: true, timeout: host.timeouts.field / 1000 };
  }

  surveyOf(peers: PeerGroup): Promise<Survey> {
    const options = { watch: true, timeout: this.host.timeouts.collection / 1000 };
    return peers.share("survey", () => this.survey(peers.members), options);
  }

  private async survey(members: readonly Workspace[]): Promise<Survey> {
    const claims = new Map<string, Claim>();
    const failures = new Map<Workspace, Error>();
    const results = await mapGradually(members, (member) =>
      member
        .share("claim", () => this.claimOf(member), this.perMember)
        .then(
          (claim) => ({ member, claim, error: undefined }),
          (error: unknown) => ({ member, claim: undefined, error: error as Error }),
        ),
    );
    for (const { member, claim, error } of results) {
      if (claim) claims.set(member.id, claim);
      if (error) failures.set(member, error);
    }
    const index = new PathIndex(claims.values(), this.isIgnored);
    const contesting = [...claims.values()]
      .map((claim) => ({ claim, contested: index.contestedBy(claim) }))
      .filter(({ contested }) => contested.length > 0);
    const entries = await mapGradually(contesting, async (each) => {
      return { ...each, landed: await hasLanded(each.claim.change) };
    });
    await addMergeDrivers(entries);
    const lineup = new Map(entries.map((entry) => [entry.claim, this.contenderFor(entry)]));
    return new Survey(claims, failures, index, lineup);
  }

  /** Stays the same object while its files and commits do, though a forge was asked for its base again. */
  private async claimOf(member: Workspace): Promise<Claim | undefined> {
    const claim = await readClaim(member);
    const earlier = this.latest.get(member)?.entry.claim;
    if (!claim || earlier?.change.diff !== claim.change.diff) return claim;
    const restOf = ({ change, renamed }: Claim) => [change.history, renamed];
    return isDeepStrictEqual(restOf(earlier), restOf(claim)) ? earlier : claim;
  }

  private contenderFor(entry: Entry): Contender {
    const { workspace } = entry.claim.change.checkout;
    const earlier = workspace.forceRefresh ? undefined : this.latest.get(workspace);
    if (earlier?.entry.claim === entry.claim && isDeepStrictEqual(earlier.entry, entry)) {
      return earlier;
    }
    const contender = new Contender(entry, this.perMember.timeout, earlier);
    this.latest.set(workspace, contender);
    return contender;
  }
}

/** Undefined where there is nothing to merge: no checkout, no commit, or an unrelated history. */
async function readClaim(workspace: Workspace): Promise<Claim | undefined> {
  const change = await readChange(workspace);
  if (change) return claimOf(change);
  const checkout = await Checkout.of(workspace);
  if (checkout && !(await findBase(workspace))) throw new Error("it has no base branch");
  return undefined;
}

/** One process answers for all the worktrees that have the same attributes. */
async function addMergeDrivers(entries: readonly Entry[]): Promise<void> {
  const groups = new Map<string, Entry[]>();
  for (const entry of entries) {
    const key = attributesKey(entry.claim);
    if (key === undefined) continue;
    const group = groups.get(key);
    if (group) group.push(entry);
    else groups.set(key, [entry]);
  }
  const reads = [...groups.values()].map(async (group) => {
    const [first, second] = group;
    if (!first || !second) return;
    const paths = [...new Set(group.flatMap(({ contested }) => contested))];
    // After a failure each reads its own, and reports the cause.
    const drivers = await first.claim.change.diff.attribute("merge", paths).catch(() => undefined);
    if (drivers) for (const entry of group) entry.drivers = only(entry.contested, drivers);
  });
  await Promise.all(reads);
}

/** Equal for worktrees that have one commit's attributes. Undefined for one that changed them. */
function attributesKey({ change: { checkout, history }, paths }: Claim): string | undefined {
  if ([...paths.keys()].some((path) => posix.basename(path) === ".gitattributes")) return undefined;
  return `${checkout.workspace.machineId} ${checkout.folders.common_dir} ${history.fork}`;
}
