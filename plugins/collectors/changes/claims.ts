import { changedPaths, type Change } from "./change.js";
import { gitField } from "./checkout.js";
import { Diff } from "./diff.js";
import { pathsOf, foldersOf, type Edit } from "./edits.js";
import type { Rename } from "./query.js";

/** A change, with the paths in which it might collide with another. */
export interface Claim {
  change: Change;
  /** Each path, with the commit that left it as it is; undefined if it has been edited since. */
  paths: ReadonlyMap<string, string | undefined>;
  /** The base's present name for each of the paths that it has renamed since the fork. */
  renamed: ReadonlyMap<string, string>;
}

/** Includes paths that its commits changed and then restored: a branch stacked between sees an edit. */
export async function claimOf(change: Change): Promise<Claim> {
  const { touched } = change.history;
  const paths = new Map<string, string | undefined>();
  for (const path of [...changedPaths(change), ...touched.keys()]) {
    paths.set(path, undefined);
  }
  for (const edit of change.diff.edits) {
    for (const path of pathsOf(edit)) {
      const [last, now] = [touched.get(path), edit.to?.path === path ? edit.to : undefined];
      const same = last && last.version?.oid === now?.oid && last.version?.mode === now?.mode;
      if (same) paths.set(path, last.commit);
    }
  }
  const renames = paths.size > 0 ? await renamesInBase(change) : [];
  return { change, paths, renamed: new Map(renames.filter(([path]) => paths.has(path))) };
}

/** The other names of its changed files: by its own renames, and by those of the base. */
export async function renamesOf(change: Change): Promise<Rename[]> {
  const { renamed } = await claimOf(change);
  return [...renamesIn(change.diff.edits), ...renamed].map(([from, to]) => ({ from, to }));
}

async function renamesInBase({ checkout, history }: Change): Promise<[string, string][]> {
  if (history.fork === history.base) return [];
  // A partial clone may lack the files to find renames in. Paths are then compared as they are.
  const base = await Diff.toCommit(checkout, history.fork, history.base).catch(() => undefined);
  return renamesIn(base?.edits ?? []);
}

function renamesIn(edits: readonly Edit[]): [string, string][] {
  return edits.flatMap(({ from, to }) =>
    from && to && from.path !== to.path ? [[from.path, to.path]] : [],
  );
}

/** Whether its commits have reached the default branch as other commits, by a squash or rebase. */
export async function hasLanded({ checkout, history }: Change): Promise<boolean> {
  if (history.commits.size === 0 || history.fork === history.base) return false;
  // In doubt the commits count as its own work, so that no collision is hidden.
  return (await gitField(checkout.workspace, "git_integrated").catch(() => false)) === true;
}

/** The changed paths, without those that only came with a peer's commits, or have landed. */
export async function ownPaths(own: Claim, peers: readonly Claim[]): Promise<string[]> {
  const landed = await hasLanded(own.change);
  const commits = new Map([
    ...pathsBuiltOnPeers(own.change, peers),
    ...changedPaths(own.change).map((path) => [path, own.paths.get(path)] as const),
  ]);
  const notOwn = new Set<string | undefined>();
  for (const commit of new Set(commits.values())) {
    if (commit && (landed || (await isInherited(commit, own.change, peers)))) notOwn.add(commit);
  }
  return [...commits.keys()].filter((path) => !notOwn.has(commits.get(path))).sort();
}

/** Each with its latest commit. Undoing a peer's work leaves no change against the base, but is one. */
function pathsBuiltOnPeers({ history }: Change, peers: readonly Claim[]): [string, string][] {
  return [...history.touched].flatMap(([path, { commit }]) => {
    const theirs = peers.map(({ change }) => change.history.touched.get(path)?.commit);
    const builtOn = theirs.some((each) => each && each !== commit && history.commits.has(each));
    return builtOn ? [[path, commit]] : [];
  });
}

/** A shared commit belongs to the checkout that made it, or else to the lowest in the stack. */
async function isInherited(commit: string, own: Change, peers: readonly Claim[]): Promise<boolean> {
  const holders = peers
    .map(({ change }) => change)
    .filter((peer) => peer !== own && peer.history.commits.has(commit));
  if (holders.length === 0 || (await commitsMadeIn(own)).includes(commit)) return false;
  const made = await Promise.all(holders.map(commitsMadeIn));
  const isBeneath = ({ history }: Change) =>
    history.commits.size < own.history.commits.size &&
    history.tips.every((tip) => own.history.commits.has(tip));
  return made.some((commits) => commits.includes(commit)) || holders.some(isBeneath);
}

async function commitsMadeIn({ checkout }: Change): Promise<string[]> {
  return (await gitField<string[]>(checkout.workspace, "git_made_commits")) ?? [];
}

/** Finds the changes that share a path, without looking at every pair. */
export class PathIndex {
  private readonly files = new Map<string, Claim[]>();
  private readonly folders = new Map<string, Claim[]>();

  constructor(
    claims: Iterable<Claim>,
    readonly isIgnored: (path: string) => boolean,
  ) {
    for (const claim of claims) {
      const paths = [...claim.paths.keys()].filter((path) => !isIgnored(path));
      for (const path of paths) add(this.files, path, claim);
      for (const path of claim.renamed.values()) add(this.files, path, claim);
      for (const folder of new Set(paths.flatMap(foldersOf))) add(this.folders, folder, claim);
    }
  }

  /** The other changes that might collide with this one. */
  rivalsOf(own: Claim): Set<Claim> {
    const rivals = new Set<Claim>();
    for (const path of own.paths.keys()) {
      for (const rival of this.rivalsAt(own, path)) rivals.add(rival);
    }
    return rivals;
  }

  /** The paths in which it has a rival. */
  contestedBy(own: Claim): string[] {
    return [...own.paths.keys()].filter((path) => !this.rivalsAt(own, path).next().done);
  }

  /** Those that changed the path too, or have a file where this one has a folder, or the reverse. */
  private *rivalsAt(own: Claim, path: string): Generator<Claim> {
    if (this.isIgnored(path)) return;
    const inherits = (heir: Claim, from: Claim) =>
      heir.change.history.commits.has(from.paths.get(path) ?? "");
    for (const other of this.files.get(path) ?? []) {
      if (other !== own && !inherits(other, own) && !inherits(own, other)) yield other;
    }
    const names = [own.renamed.get(path) ?? "", ...foldersOf(path)];
    for (const others of [this.folders.get(path), ...names.map((name) => this.files.get(name))]) {
      for (const other of others ?? []) if (other !== own) yield other;
    }
  }
}

function add(index: Map<string, Claim[]>, key: string, claim: Claim): void {
  const claims = index.get(key);
  if (claims) claims.push(claim);
  else index.set(key, [claim]);
}
