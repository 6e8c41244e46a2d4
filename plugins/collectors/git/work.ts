// Where a checkout's own commits stand: the one git fact that needs the branch's whole history.
import { posix } from "node:path";
import { isLongLivedBranch } from "fleetmeta/plugin";
import { readBase, type Base } from "./base.js";
import { readConfig } from "./config.js";
import { readHead } from "./head.js";
import { compare, countUnpushed, isIncompleteClone, sharedRef, shallowCommits } from "./history.js";
import { isIntegratedIn, wasCopied } from "./integrated.js";
import { isPublished, readBookmarks } from "./published.js";
import {
  readReflog,
  wasCreatedLocally,
  latestOwnCommit,
  madeBeforeBranch,
  type Reflog,
} from "./reflog.js";
import { readRefs, perHistory } from "./refs.js";
import { remotesOf, upstreamOf, shortName } from "./remotes.js";
import { git, gitLines, type Repository } from "./repository.js";

/**
 * The value of `git_own_work`. The checkout's own commits are:
 * - `none`: there are none, as it is in the base or another branch answers for what it has.
 * - `untouched`: there are none, but its branch came with a bare clone, and no other copy is in sight.
 * - `merged`: in the base or, with `local`, in the local default branch.
 * - `unpushed`: on no remote. `remote` says whether there is one.
 * - `ahead`: on the default branch, whose remote copy lacks them.
 * - `pushed`: on a remote, and not known to be in the base.
 */
type Work =
  | { state: "none" | "untouched" }
  | { state: "merged"; base: string; local: boolean }
  | { state: "unpushed"; base: string | null; commits: number; remote: boolean }
  | { state: "ahead"; base: string; commits: number }
  | { state: "pushed"; base: string | null };

/** A checked-out commit, and how the checkout came to it. */
interface Tip {
  branch: string | null;
  commit: string;
  reflog: Reflog;
}

/** The commits that exist only in this clone, each with its parents. */
type Graph = ReadonlyMap<string, readonly string[]>;

/** Past this many commits on all branches together, each worktree lists its own. */
const MAX_SHARED = 20_000;

const NONE: Work = { state: "none" };
const FETCHED = /^(fetch|pull)\b.*: (fast-forward|storing head)$/i;

export async function readWork(repo: Repository): Promise<Work> {
  const { branch, commit } = await readHead(repo);
  if (commit === null) return NONE;
  const tip = { branch, commit, reflog: await readReflog(repo, branch) };
  const base = await readBase(repo).catch((error: unknown) => error as Error);
  if (!(base instanceof Error)) {
    return base?.branch === branch ? workOnDefault(repo, tip, base) : workAgainst(repo, tip, base);
  }

  // Only work that is pushed needs the base to say what comes next.
  const work = await workAgainst(repo, tip, undefined);
  if (work.state === "pushed") throw base;
  return work;
}

/** On the default branch, every commit that the remote lacks is its to push, whoever made it. */
async function workOnDefault(repo: Repository, tip: Tip, base: Base): Promise<Work> {
  if (isLocal(base)) {
    if (await cameWithBareClone(repo, tip)) return NONE;
  } else if (await isAncestor(repo, tip.commit, base)) return NONE;

  const commits = await countUnpushed(repo);
  if (commits) return { state: "unpushed", base: base.name, commits, remote: true };
  if (isLocal(base)) return NONE;
  // In a fork, the branch is pushed to one remote and compared with another.
  if ((await readRefs(repo)).all.get(`refs/remotes/origin/${base.branch}`)?.commit === tip.commit) {
    return { state: "pushed", base: base.name };
  }
  const { ahead } = await compare(repo, tip.commit, base.commit);
  return { state: "ahead", base: base.name, commits: ahead };
}

async function workAgainst(repo: Repository, tip: Tip, base: Base | undefined): Promise<Work> {
  const { commit } = tip;
  const graph: Graph =
    commit === base?.commit ? new Map() : await readLocalCommits(repo, commit, base);
  if (base && !graph.has(commit) && (await isAncestor(repo, commit, base))) {
    return (await reached(repo, base)) ? mergedInto(base) : NONE;
  }
  if (await isInherited(repo, tip, base)) return NONE;

  const localBase = base && (await localCopyOf(repo, base));
  for (const target of [base, localBase]) {
    // A branch that has not moved since this one left it cannot hold a copy of its work.
    if (!target || growsFrom(graph, commit, target.commit)) continue;
    // The base lacks every commit of the graph, which saves comparing their histories.
    const found =
      target === base && graph.has(commit)
        ? unlessIncomplete(wasCopied(repo, commit, target.commit))
        : reached(repo, target);
    if (await found) return mergedInto(target);
  }
  if (!graph.has(commit)) return { state: "pushed", base: base?.name ?? null };
  if (await cameWithBareClone(repo, tip)) return { state: "untouched" };
  if (await onlyJoinsOthers(repo, tip, graph)) return NONE;
  return localWork(repo, tip, graph, { base, localBase });
}

/** For a tip that no remote-tracking branch holds. */
async function localWork(
  repo: Repository,
  { branch, commit, reflog }: Tip,
  graph: Graph,
  { base, localBase }: Record<"base" | "localBase", Base | undefined>,
): Promise<Work> {
  const config = await readConfig(repo);
  const remotes = remotesOf(config);
  // With neither a remote nor a default branch, the main checkout is where work ends up.
  if (remotes.length === 0 && !base && repo.gitDir === repo.commonDir) return NONE;

  const isFetched = remotes.some(({ name }) => config.get(`remote.${name}.fetch`));
  const upstream = upstreamOf(config, branch);
  // Throws, with the remedy, where a push would have left no trace.
  if (!isFetched || (upstream && upstream.ref === undefined)) await countUnpushed(repo);

  const start = wasCreatedLocally(reflog, branch) ? reflog.at(-1)?.to : undefined;
  const inherited = ancestorsIn(graph, [start ?? [], localBase?.commit ?? []].flat());
  const all = [...ancestorsIn(graph, [commit])];
  // If it made none of them, the branch that it inherited them from is gone.
  const commits = all.filter((each) => !inherited.has(each)).length || all.length;
  return { state: "unpushed", base: base?.name ?? null, commits, remote: remotes.length > 0 };
}

/**
 * Whether a branch that was never pushed only joins branches that were, and changes nothing itself,
 * as GitButler's workspace does.
 */
async function onlyJoinsOthers(
  repo: Repository,
  { branch, commit, reflog }: Tip,
  graph: Graph,
): Promise<boolean> {
  const isMerge = (each: string) => (graph.get(each)?.length ?? 0) > 1;
  const own = latestOwnCommit(reflog, commit);
  if (branch === null || (own !== undefined && !isMerge(own))) return false;
  const local = [...ancestorsIn(graph, [commit])];
  // A tool may put an empty commit on top, to mark the branch as its own.
  if (!local.every((each) => each === commit || isMerge(each))) return false;
  if (await isPublished(repo)) return false;
  // For a merge, this shows only the lines that none of its parents has.
  const args = ["diff-tree", "--stdin", "--root", "--cc", "--unified=0", "--no-commit-id"];
  const patches = () =>
    git(repo, [...args, "--no-ext-diff", "--no-textconv"], { stdin: `${local.join("\n")}\n` });
  return !/^(@@|Binary|\w+ (file )?mode)/m.test(
    await perHistory(repo, `patches of ${local.join()}`, patches),
  );
}

/** A bare clone stores the remote's branches as its own, and logs only what moves them later. */
async function cameWithBareClone(repo: Repository, { reflog }: Tip): Promise<boolean> {
  const onlyFetched = reflog.every(({ reason }) => FETCHED.test(reason));
  if (!onlyFetched || (await readRefs(repo)).bareHead === undefined) return false;
  const config = await readConfig(repo);
  return remotesOf(config).length > 0 && config.get("core.logallrefupdates") !== "false";
}

const isLocal = ({ name, branch }: Base) => name === branch;

function mergedInto(base: Base): Work {
  return { state: "merged", base: base.name, local: isLocal(base) };
}

/** The local default branch, where it differs from the base. */
async function localCopyOf(repo: Repository, base: Base): Promise<Base | undefined> {
  const ref = `refs/heads/${base.branch}`;
  const commit = (await readRefs(repo)).all.get(ref)?.commit ?? (await sharedRef(repo, ref));
  if (commit === undefined || commit === base.commit) return undefined;
  // One that is merely behind has nothing to add. The comparison is shared by all worktrees.
  const local = { name: base.branch, branch: base.branch, commit };
  return (await isAncestor(repo, commit, base)) ? undefined : local;
}

function isAncestor(repo: Repository, commit: string, base: Base): Promise<boolean> {
  return unlessIncomplete(compare(repo, commit, base.commit).then(({ ahead }) => ahead === 0));
}

function reached(repo: Repository, base: Base): Promise<boolean> {
  return unlessIncomplete(isIntegratedIn(repo, base));
}

/** Work that a shallow or partial clone cannot compare is not merged. */
function unlessIncomplete(comparison: Promise<boolean>): Promise<boolean> {
  return comparison.catch((error: unknown) => {
    if (isIncompleteClone(error)) return false;
    throw error;
  });
}

/** Whether the checkout made none of its commits, and another branch answers for all of them. */
async function isInherited(
  repo: Repository,
  { branch, commit, reflog }: Tip,
  base: Base | undefined,
): Promise<boolean> {
  if (latestOwnCommit(reflog, commit) !== undefined) return false;
  const madeHere = branch === null ? undefined : await madeBeforeBranch(repo, branch, reflog);
  if (madeHere === "detached") return false;
  const holders = await branchesContaining(repo, commit);
  const remote = holders.filter(({ ref }) => ref.startsWith("refs/remotes/"));
  const names = branch === null ? await readBookmarks(repo) : [branch];
  const isOwnCopy = ({ ref }: Holder) => names.includes(ref.replace(/^refs\/remotes\/[^/]+\//, ""));
  // To check out a remote's feature branch is to take over its work.
  if (remote.some(isOwnCopy) && !wasCreatedLocally(reflog, branch)) {
    return names.every(isLongLivedBranch);
  }
  if (!remote.every(isOwnCopy)) return true;
  // The branch that it left was never pushed, so this is the same work under a better name.
  if (madeHere) return false;

  // Two branches that made nothing must not vouch for each other, or both could be deleted.
  for (const { ref, tip } of holders) {
    const name = shortName(ref);
    if (!ref.startsWith("refs/heads/") || names.includes(name)) continue;
    if (name === base?.branch || latestOwnCommit(await readReflog(repo, name), tip)) return true;
  }
  return false;
}

interface Holder {
  ref: string;
  tip: string;
}

function branchesContaining(repo: Repository, commit: string): Promise<Holder[]> {
  return perHistory(repo, `branches with ${commit}`, async () => {
    await readRefs(repo);
    await repo.workspace.watch({ path: posix.join(repo.commonDir, "refs/heads"), depth: "tree" });
    const args = ["for-each-ref", "--format=%(refname) %(objectname)", `--contains=${commit}`];
    const lines = await gitLines(repo, [...args, "refs/heads", "refs/remotes"]);
    return lines.map((line) => line.split(" ")).map(([ref = "", tip = ""]) => ({ ref, tip }));
  });
}

/** A graph that holds every ancestor of `tip` that is neither on a remote nor in the base. */
async function readLocalCommits(
  repo: Repository,
  tip: string,
  base: Base | undefined,
): Promise<Graph> {
  if ((await readRefs(repo)).remoteTips.has(tip)) return new Map();
  // Commits never change, so the shared graph stays right for the tips in it when branches move.
  const shared = await listLocal(repo, [`--max-count=${MAX_SHARED}`, "--branches"], base).catch(
    // Another branch may be damaged.
    () => undefined,
  );
  return shared?.has(tip) && shared.size < MAX_SHARED ? shared : listLocal(repo, [tip], base);
}

function listLocal(repo: Repository, tips: string[], base: Base | undefined): Promise<Graph> {
  const args = ["rev-list", "--parents", ...tips, "--not", "--remotes", base?.commit ?? [], "--"];
  return perHistory(repo, args.join(" "), async () => {
    // Both decide the result, so it must depend on them.
    await Promise.all([readRefs(repo), shallowCommits(repo)]);
    const lines = (await gitLines(repo, args.flat())).map((line) => line.split(" "));
    return new Map(lines.map(([commit = "", ...parents]) => [commit, parents]));
  });
}

/** The commits of the graph that are among these tips or their ancestors. */
function ancestorsIn(graph: Graph, tips: readonly string[]): Set<string> {
  const found = new Set(tips.filter((tip) => graph.has(tip)));
  for (const commit of found) {
    for (const parent of graph.get(commit) ?? []) if (graph.has(parent)) found.add(parent);
  }
  return found;
}

/** Whether `tip` is a plain line of the graph's commits on top of `start`. */
function growsFrom(graph: Graph, tip: string, start: string): boolean {
  let parents = graph.get(tip);
  while (parents?.length === 1 && parents[0] !== start) parents = graph.get(parents[0] ?? "");
  return parents?.length === 1;
}
