// Conflicts of committed work. Commits decide each answer, so it is stored, and a list pays for it once.
import { createHash } from "node:crypto";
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
import { Checkout, gitField } from "./checkout.js";
import { claimOf, hasLanded } from "./claims.js";
import { Contender } from "./contender.js";
import { conflictsIn } from "./merge.js";
import type { Pairs } from "./pair.js";
import { mapGradually, mapInTurns } from "./turns.js";

const storedPaths = z.object({ commits: z.array(z.string()), paths: z.array(z.string()) });
/** The marks of a workspace's own commits, and of those that they were compared with. */
const storedRivals = z.object({
  own: z.string(),
  clean: z.array(z.string()),
  conflicting: z.array(z.string()),
});

/** A position, with the paths that its commits touch. */
interface Footprint extends Position {
  paths: ReadonlySet<string>;
  /** A short name for its commits, and for the paths that count. */
  mark: string;
}

const commitsOf = ({ head, base }: Position) => [head, base.commit];

/** Finds the conflicts that are certain. A path that cannot be compared is left to the forge. */
export class CommittedConflicts {
  private readonly store: Store<z.infer<typeof storedPaths>>;
  private readonly rivals: Store<z.infer<typeof storedRivals>>;
  private readonly perMember: { watch: true; timeout: number };

  constructor(
    private readonly host: PluginHost,
    private readonly pairs: Pairs,
  ) {
    this.store = host.store({ folder: "conflicts", version: 1, schema: storedPaths });
    this.rivals = host.store({ folder: "rivals", version: 1, schema: storedRivals });
    this.perMember = { watch: true, timeout: host.timeouts.field / 1000 };
  }

  /** `{ base, paths }`, or null if there are none. */
  async withBase(workspace: Workspace): Promise<Json> {
    const position = await readPosition(workspace);
    // Where the pull request's base has not been fetched, the default branch says nothing about it.
    if (!position || position.base.isTarget === false) return null;
    const { head, base } = position;
    if (head === base.commit) return null;
    const paths = await this.pathsAgainstBase(position).catch(async (error: unknown) => {
      if (await isIncomplete(workspace, error)) return [];
      throw error;
    });
    return paths.length > 0 ? { base: base.name, paths } : null;
  }

  /** The branch beneath it in a stack, if any. */
  async parentOf(workspace: Workspace): Promise<Json | undefined> {
    const position = await readPosition(workspace);
    if (!position) return null;
    const starts = (await gitField<string[]>(workspace, "git_inherited_starts")) ?? [];
    if (starts.every((start) => start === position.base.commit)) return null;
    const key = `starts ${workspace.id}`;
    const outsideBase = await this.stored(key, [...commitsOf(position), ...starts], async () => {
      const history = await historyOf(position);
      return starts.filter((start) => history?.commits.has(start));
    });
    return outsideBase.length > 0 ? gitField(workspace, "git_parent") : null;
  }

  /** The names of the peers whose commits conflict with the workspace's. One document holds them all. */
  async withPeers(workspace: Workspace, peers: PeerGroup): Promise<string[]> {
    const { footprints, contested } = await this.footprintsOf(peers);
    const own = footprints.find((each) => each.workspace.id === workspace.id);
    if (!own) return [];
    const ownPaths = contested(own);
    const rivals = footprints.filter(
      ({ head, paths }) => head !== own.head && ownPaths.some((path) => paths.has(path)),
    );
    if (rivals.length === 0) return [];

    const stored = this.rivals.read(workspace.id);
    const known = stored?.own === own.mark ? stored : undefined;
    const [clean, conflicting] = [new Set(known?.clean), new Set(known?.conflicting)];
    const isNew = ({ mark }: Footprint) => !clean.has(mark) && !conflicting.has(mark);
    const compared = await mapInTurns(rivals.filter(isNew), async (rival) => {
      const conflicts = await this.conflictsBetween(own, rival, contested).catch(() => undefined);
      return conflicts && (conflicts.length > 0 ? conflicting : clean).add(rival.mark);
    });
    const among = (marks: Set<string>) => rivals.filter(({ mark }) => marks.has(mark));
    if (compared.some(Boolean)) {
      const present = (marks: Set<string>) => among(marks).map(({ mark }) => mark);
      const document = { own: own.mark, clean: present(clean), conflicting: present(conflicting) };
      await this.rivals.write(workspace.id, document);
    }
    return among(conflicting).map((rival) => rival.workspace.name);
  }

  private async pathsAgainstBase(position: Position): Promise<string[]> {
    const { workspace } = position;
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
  private footprintsOf(peers: PeerGroup) {
    const read = (member: Workspace) =>
      member
        .share("footprint", () => this.footprintOf(member), this.perMember)
        .catch(() => undefined);
    const readAll = async () => {
      const all = await mapGradually(peers.members, read);
      const footprints = all.filter((each) => each !== undefined);
      const [seen, shared] = [new Set<string>(), new Set<string>()];
      for (const { paths } of footprints) {
        for (const path of paths) (seen.has(path) ? shared : seen).add(path);
      }
      const contested = ({ paths }: Footprint) => [...paths].filter((path) => shared.has(path));
      return { footprints, contested };
    };
    const timeout = this.host.timeouts.collection / 1000;
    return peers.share("footprints", readAll, { watch: true, timeout });
  }

  private async footprintOf(workspace: Workspace): Promise<Footprint | undefined> {
    const position = await readPosition(workspace);
    if (!position || position.head === position.base.commit) return undefined;
    const touched = await this.stored(`paths ${workspace.id}`, commitsOf(position), async () => [
      ...((await historyOf(position))?.touched.keys() ?? []),
    ]);
    const paths = touched.filter((path) => !this.pairs.isIgnored(path));
    const hash = createHash("sha256").update([...commitsOf(position), ...paths].join("\0"));
    return { ...position, paths: new Set(paths), mark: hash.digest("base64url").slice(0, 16) };
  }

  private async conflictsBetween(
    own: Footprint,
    rival: Footprint,
    contested: (footprint: Footprint) => string[],
  ): Promise<string[]> {
    const [a, b] = await Promise.all(
      [own, rival].map((each) => this.contenderOf(each, contested(each))),
    );
    const conflicts = (a && b && (await this.pairs.compare(a, b)).conflicts) ?? [];
    return conflicts.filter((path) => own.paths.has(path) && rival.paths.has(path));
  }

  private contenderOf(footprint: Footprint, contested: string[]): Promise<Contender | undefined> {
    const read = async () => {
      const change = await readCommittedChange(footprint);
      if (!change) return undefined;
      const [claim, landed] = await Promise.all([claimOf(change), hasLanded(change)]);
      return new Contender({ claim, contested, landed }, this.perMember.timeout);
    };
    const key = JSON.stringify(["contender", footprint.mark, contested]);
    return footprint.workspace.share(key, read, this.perMember);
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

async function historyOf({ workspace, head, base }: Position) {
  const checkout = await Checkout.of(workspace);
  return checkout && readHistory(checkout, [head], base.commit);
}

/** The conflicts of the commits after the latest of `starts` that the base lacks, or else of all. */
async function conflictsSince(
  position: Position,
  starts: readonly string[] = [],
): Promise<string[]> {
  const history = await historyOf(position);
  if (!history || history.commits.size === 0 || history.fork === history.base) return [];
  const start = [...history.commits].find((commit) => starts.includes(commit)) ?? history.fork;
  const change = await readCommittedChange(position);
  return change ? conflictsIn(await mergeWithBase(change, start)) : [];
}

/** Whether the error comes from history or files that a shallow or partial clone has not fetched. */
async function isIncomplete(workspace: Workspace, error: unknown): Promise<boolean> {
  if ((error as Partial<FieldError>).failure?.code === NO_FORK.code) return true;
  if (!/promisor|lazy fetch|unable to read/.test(String(error))) return false;
  const checkout = await Checkout.of(workspace);
  const found = await checkout?.tryGit(["config", "--get-regexp", "^remote\\..*\\.promisor$"]);
  return found?.exitCode === 0;
}
