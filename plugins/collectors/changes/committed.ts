// Conflicts of committed work. Commits decide each answer, so it is stored, and a list pays for it once.
import type { FieldError, Json, PeerGroup, PluginHost, Store, Workspace } from "fleetmeta/plugin";
import * as z from "zod";
import { mergeWithBase } from "./base-conflicts.js";
import {
  NO_FORK,
  readCommittedChange,
  readHistory,
  readPosition,
  type Position,
} from "./change.js";
import { gitField, type Checkout } from "./checkout.js";
import { claimOf } from "./claims.js";
import { conflictsIn } from "./merge.js";
import { comparePair } from "./pair.js";

const storedPaths = z.object({ commits: z.array(z.string()), paths: z.array(z.string()) });

/** A position, with the paths that its commits touch. */
type Footprint = Position & { paths: readonly string[] };

const commitsOf = ({ head, base }: Position) => [head, base.commit];

/** Finds the conflicts that are certain. A path that cannot be compared is left to the forge. */
export class CommittedConflicts {
  private readonly store: Store<z.infer<typeof storedPaths>>;

  constructor(
    private readonly host: PluginHost,
    private readonly isIgnored: (path: string) => boolean,
  ) {
    this.store = host.store({ folder: "conflicts", version: 1, schema: storedPaths });
  }

  /** `{ base, paths }`, or null if there are none. */
  async withBase(workspace: Workspace): Promise<Json> {
    const position = await readPosition(workspace);
    // Where the pull request's base has not been fetched, the default branch says nothing about it.
    if (!position || position.base.isTarget === false) return null;
    const { checkout, head, base } = position;
    if (head === base.commit) return null;
    const paths = await this.pathsAgainstBase(position).catch(async (error: unknown) => {
      if (await isIncomplete(checkout, error)) return [];
      throw error;
    });
    return paths.length > 0 ? { base: base.name, paths } : null;
  }

  /** The branch beneath it in a stack, if any. */
  async parentOf(workspace: Workspace): Promise<Json | undefined> {
    const position = await readPosition(workspace);
    if (!position) return null;
    const { checkout, head, base } = position;
    const starts = (await gitField<string[]>(workspace, "git_inherited_starts")) ?? [];
    if (starts.every((start) => start === base.commit)) return null;
    const key = `starts ${workspace.id}`;
    const outsideBase = await this.stored(key, [...commitsOf(position), ...starts], async () => {
      const history = await readHistory(checkout, [head], base.commit);
      return starts.filter((start) => history?.commits.has(start));
    });
    return outsideBase.length > 0 ? gitField(workspace, "git_parent") : null;
  }

  /** The names of the peers whose commits conflict with the workspace's. */
  async withPeers(workspace: Workspace, peers: PeerGroup): Promise<string[]> {
    const footprints = await this.footprintsOf(peers);
    const own = footprints.find(({ checkout }) => checkout.workspace.id === workspace.id);
    if (!own) return [];
    const ownPaths = new Set(own.paths.filter((path) => !this.isIgnored(path)));
    const names = footprints.map(async (other) => {
      if (other.head === own.head || !other.paths.some((path) => ownPaths.has(path))) return [];
      const paths = await this.pathsBetween(own, other).catch(() => []);
      return paths.some((path) => !this.isIgnored(path)) ? other.checkout.workspace.name : [];
    });
    return (await Promise.all(names)).flat();
  }

  private async pathsAgainstBase(position: Position): Promise<string[]> {
    const { workspace } = position.checkout;
    const all = await this.stored(`base ${workspace.id}`, commitsOf(position), () =>
      conflictsSince(position),
    );
    // A pull request merges all of its commits, whoever made them.
    if (all.length === 0 || position.base.isTarget) return all;

    // The conflicts of the branch beneath it are that one's to resolve.
    const starts = (await gitField<string[]>(workspace, "git_inherited_starts")) ?? [];
    if (starts.length === 0) return all;
    const own = await this.stored(`own ${workspace.id}`, [...commitsOf(position), ...starts], () =>
      conflictsSince(position, starts),
    );
    return all.filter((path) => own.includes(path));
  }

  /** Reads each member once for the group, and leaves out those that cannot be read. */
  private footprintsOf(peers: PeerGroup): Promise<Footprint[]> {
    const { field, collection } = this.host.timeouts;
    const read = (member: Workspace) =>
      member
        .share("footprint", () => this.footprintOf(member), { watch: true, timeout: field / 1000 })
        .catch(() => undefined);
    const readAll = async () =>
      (await Promise.all(peers.members.map(read))).filter((each) => each !== undefined);
    return peers.share("footprints", readAll, { watch: true, timeout: collection / 1000 });
  }

  private async footprintOf(workspace: Workspace): Promise<Footprint | undefined> {
    const position = await readPosition(workspace);
    if (!position || position.head === position.base.commit) return undefined;
    const { checkout, head, base } = position;
    const paths = await this.stored(`paths ${workspace.id}`, commitsOf(position), async () => [
      ...((await readHistory(checkout, [head], base.commit))?.touched.keys() ?? []),
    ]);
    return { ...position, paths };
  }

  private pathsBetween(own: Footprint, other: Footprint): Promise<string[]> {
    const idOf = ({ checkout }: Position) => checkout.workspace.id;
    const [a, b] = idOf(own) < idOf(other) ? [own, other] : [other, own];
    return this.stored(`pair ${idOf(a)} ${idOf(b)}`, [a, b].flatMap(commitsOf), async () => {
      const theirs = new Set(b.paths);
      const contested = new Set(a.paths.filter((path) => theirs.has(path)));
      const [first, second] = await Promise.all(
        [a, b].map(async (position) => {
          const change = await readCommittedChange(position);
          return change && { ...(await claimOf(change)), contested };
        }),
      );
      return first && second ? conflictsIn(await comparePair(first, second)) : [];
    });
  }

  /** Each key keeps only its latest answer, so the store grows with the fleet and not with time. */
  private async stored(
    key: string,
    commits: string[],
    work: () => Promise<string[]>,
  ): Promise<string[]> {
    const known = this.store.read(key);
    if (known?.commits.join() === commits.join()) return known.paths;
    const paths = await work();
    await this.store.write(key, { commits, paths });
    return paths;
  }
}

/** The conflicts of the commits after the latest of `starts` that the base lacks, or else of all. */
async function conflictsSince(
  position: Position,
  starts: readonly string[] = [],
): Promise<string[]> {
  const history = await readHistory(position.checkout, [position.head], position.base.commit);
  if (!history || history.commits.size === 0 || history.fork === history.base) return [];
  const start = [...history.commits].find((commit) => starts.includes(commit)) ?? history.fork;
  const change = await readCommittedChange(position);
  return change ? conflictsIn(await mergeWithBase(change, start)) : [];
}

/** Whether the error comes from history or files that a shallow or partial clone has not fetched. */
async function isIncomplete(checkout: Checkout, error: unknown): Promise<boolean> {
  if ((error as Partial<FieldError>).failure?.code === NO_FORK.code) return true;
  if (!/promisor|lazy fetch|unable to read/.test(String(error))) return false;
  return (
    (await checkout.tryGit(["config", "--get-regexp", "^remote\\..*\\.promisor$"])).exitCode === 0
  );
}
