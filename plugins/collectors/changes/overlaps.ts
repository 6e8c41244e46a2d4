import { posix } from "node:path";
import type { PeerGroup, PluginHost, Workspace } from "fleetmeta/plugin";
import { findBase, readChange, type Change } from "./change.js";
import { Checkout } from "./checkout.js";
import { ownPaths, claimOf, PathIndex, type Claim } from "./claims.js";
import { pathsOf } from "./edits.js";
import { conflictsIn, type Verdict } from "./merge.js";
import { comparePair, sharedPaths, type Contender } from "./pair.js";
import type { Overlap } from "./query.js";

/** An overlap, with the location of the other workspace's working tree if that could be read. */
export interface Found {
  overlap: Overlap;
  location?: string;
}

/** Compares a workspace's change with those of its peers. */
export class OverlapFinder {
  constructor(
    private readonly host: PluginHost,
    private readonly isIgnored: (path: string) => boolean,
  ) {}

  /** Sorted by name. A peer that could not be read is listed too, since it may overlap. */
  async find(workspace: Workspace, peers: PeerGroup): Promise<Found[]> {
    const survey = await surveyOf(peers, this.host, this.isIgnored);
    const claim = claimIn(survey, workspace);
    if (claim.paths.size === 0) return [];

    const own = survey.contenders.get(claim);
    const compared = await Promise.all(
      [...survey.index.rivalsOf(claim)].map(async (other) => {
        const rival = survey.contenders.get(other);
        if (!own || !rival || isSameCheckout(own.change, rival.change)) return [];
        const verdicts = await this.compare(own, rival);
        const shown = [...verdicts].filter(([path]) => !this.isIgnored(path));
        const { workspace: peer, location } = rival.change.checkout;
        return shown.length > 0 ? { overlap: toOverlap(peer, shown), location } : [];
      }),
    );
    const unread = unreadIn(survey).map(([{ name, id }, { message }]): Found => {
      return { overlap: { agent: name, id, paths: [], conflicts: null, unknown: message } };
    });
    return [...compared.flat(), ...unread].sort((a, b) =>
      a.overlap.agent < b.overlap.agent ? -1 : 1,
    );
  }

  /** The changed paths that are work of the workspace's own. */
  async ownPaths(workspace: Workspace, peers: PeerGroup): Promise<string[]> {
    const survey = await surveyOf(peers, this.host, this.isIgnored);
    return ownPaths(claimIn(survey, workspace), [...survey.claims.values()]);
  }

  /** One run serves both workspaces, and is cached until the files or commits of either change. */
  private async compare(own: Contender, rival: Contender): Promise<Map<string, Verdict>> {
    const workspaceOf = ({ change }: Contender) => change.checkout.workspace;
    const [a, b] = workspaceOf(own).id < workspaceOf(rival).id ? [own, rival] : [rival, own];
    const [first, second] = [workspaceOf(a), workspaceOf(b)];
    const changes = [a.change, b.change];
    const commits = changes.flatMap(({ history }) => [history.base, ...history.tips]);
    const work = async () => {
      this.host.log.debug("comparing changes", { workspaces: [first.name, second.name] });
      // Makes the result depend on both working trees, even where they are not read again.
      await Promise.all(changes.map((each) => each.diffSince(each.history.fork)));
      return comparePair(a, b);
    };
    const options = { watch: true, timeout: this.host.timeouts.field / 1000 };
    return first
      .share(`pair with ${second.id} at ${commits.join()}`, work, options)
      .catch((error: unknown) => sharedPaths(a, b, (error as Error).message));
  }
}

/** Two folders or mounts of one working tree have the same change, which is no collision. */
function isSameCheckout({ checkout: a }: Change, { checkout: b }: Change): boolean {
  return a.location === b.location;
}

function toOverlap({ name, id }: Workspace, verdicts: [string, Verdict][]): Overlap {
  const paths = verdicts.map(([path]) => path).sort();
  const conflicts = conflictsIn(verdicts);
  const reasons = verdicts.flatMap(([, verdict]) =>
    typeof verdict === "object" ? verdict.unknown : [],
  );
  const [unknown] = reasons;
  if (unknown === undefined) return { agent: name, id, paths, conflicts };
  return { agent: name, id, paths, conflicts: conflicts.length > 0 ? conflicts : null, unknown };
}

/** What is known of all the changes in a group of peers. */
interface Survey {
  /** By workspace id. */
  claims: Map<string, Claim>;
  /** The members that could not be read. */
  failures: Map<Workspace, Error>;
  index: PathIndex;
  /** The changes that share a path with another. */
  contenders: Map<Claim, Contender>;
}

/** Reads each member once for the group, with a timeout of its own, so that only one that hangs fails. */
function surveyOf(
  peers: PeerGroup,
  { timeouts }: PluginHost,
  isIgnored: (path: string) => boolean,
): Promise<Survey> {
  async function survey(): Promise<Survey> {
    const claims = new Map<string, Claim>();
    const failures = new Map<Workspace, Error>();
    const options = { watch: true, timeout: timeouts.field / 1000 };
    await Promise.all(
      peers.members.map(async (member) => {
        try {
          const claim = await member.share("claim", () => readClaim(member), options);
          if (claim) claims.set(member.id, claim);
        } catch (error) {
          failures.set(member, error as Error);
        }
      }),
    );
    const ordered = peers.members.flatMap(({ id }) => claims.get(id) ?? []);
    const index = new PathIndex(ordered, isIgnored);
    const contenders = findContenders(ordered, index);
    await readMergeDrivers([...contenders.values()]);
    return { claims, failures, index, contenders };
  }
  return peers.share("survey", survey, { watch: true, timeout: timeouts.collection / 1000 });
}

/** The workspace's own claim. Throws if it could not be read. */
function claimIn({ claims, failures }: Survey, workspace: Workspace): Claim {
  const claim = claims.get(workspace.id);
  if (claim) return claim;
  const failure = [...failures].find(([{ id }]) => id === workspace.id)?.[1];
  throw failure ?? new Error("the workspace is not a checkout any more");
}

/** The failures that may hide a change: not a stopped container's, if its folder was read elsewhere. */
function unreadIn({ claims, failures }: Survey): [Workspace, Error][] {
  if (failures.size === 0) return [];
  const folderOf = (workspace: Workspace) => workspace.locationOf(workspace.path);
  const read = new Set(
    [...claims.values()].flatMap(({ change: { checkout } }) => [
      checkout.location,
      folderOf(checkout.workspace),
    ]),
  );
  return [...failures].filter(([workspace]) => !read.has(folderOf(workspace)));
}

/** Undefined where there is nothing to merge: no checkout, no commit, or an unrelated history. */
async function readClaim(workspace: Workspace): Promise<Claim | undefined> {
  const change = await readChange(workspace);
  if (change) return claimOf(change);
  const checkout = await Checkout.of(workspace);
  if (checkout && !(await findBase(checkout))) throw new Error("it has no base branch");
  return undefined;
}

/** Knowing all of a change's contested paths lets one process read the patches for all its pairs. */
function findContenders(claims: readonly Claim[], index: PathIndex): Map<Claim, Contender> {
  const contenders = new Map<Claim, Contender>();
  for (const claim of claims) {
    const paths = [...claim.paths.keys()].filter((path) => index.rivalsAt(claim, path).length > 0);
    if (paths.length > 0) contenders.set(claim, { ...claim, contested: new Set(paths) });
  }
  return contenders;
}

/** One process answers for all the worktrees that have the same attributes. */
async function readMergeDrivers(contenders: readonly Contender[]): Promise<void> {
  const groups = new Map<string, Contender[]>();
  for (const contender of contenders) {
    const key = attributesKey(contender.change);
    if (key !== undefined) groups.set(key, [...(groups.get(key) ?? []), contender]);
  }
  const reads = [...groups.values()].map(async (group) => {
    const [first, second] = group;
    if (!first || !second) return;
    const paths = [...new Set(group.flatMap(({ contested }) => [...contested]))];
    // After a failure each pair reads its own, and reports the cause.
    const drivers = await first.change.diff.attribute("merge", paths).catch(() => undefined);
    for (const contender of group) contender.mergeDrivers = drivers;
  });
  await Promise.all(reads);
}

/** Equal for worktrees that have one commit's attributes. Undefined for one that changed them. */
function attributesKey({ checkout, history, diff }: Change): string | undefined {
  const paths = diff.edits.flatMap(pathsOf);
  if (paths.some((path) => posix.basename(path) === ".gitattributes")) return undefined;
  return `${checkout.workspace.machineId} ${checkout.folders.common_dir} ${history.fork}`;
}
