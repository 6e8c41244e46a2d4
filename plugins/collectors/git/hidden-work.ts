// Work that `git status` does not show, and that goes or is forgotten when a checkout is deleted.
import { posix } from "node:path";
import { readBase, type Base } from "./base.js";
import { isOverlooked, readConfig } from "./config.js";
import { readHead } from "./head.js";
import { wasCopied } from "./integrated.js";
import { detachedTipsLeft, readPast } from "./reflog.js";
import {
  gitLines,
  isGarbled,
  perRepository,
  repositoryAt,
  stdoutOf,
  tryGit,
  type Repository,
} from "./repository.js";
import { hasOwnChanges } from "./uncommitted.js";

/** Patterns under which `ls-files --others` lists only nested checkouts, and files named HEAD. */
const ONLY_REPOSITORIES = ["--exclude=*", "--exclude=!*/", "--exclude=!HEAD"];
/** The refs that git keeps for each worktree, and deletes with it. */
const PRIVATE_REFS = ["refs/worktree", "refs/bisect", "refs/rewritten"];
const STASH = /^(\w+)[^\t]*\t(?:WIP on|On) ([^:]+):/;

/** Succeeds if each of its arguments is an empty folder, or is missing. */
const ALL_EMPTY = 'for d; do [ ! -e "$d" ] || { f=$(ls -A "$d") && [ -z "$f" ]; } || exit 1; done';

/** A sentence for each kind of hidden work that this checkout has. */
export async function describeHiddenWork(repo: Repository): Promise<string[]> {
  // Ignored folders and private refs are not watched, so the result cannot be cached.
  repo.workspace.expireAt(0);
  const found = await Promise.all([hiddenInFolder(repo), looseCommits(repo), ownStash(repo)]);
  return found.flat().filter((sentence) => typeof sentence === "string");
}

async function hiddenInFolder(repo: Repository) {
  const args = ["ls-files", "-z", "-v", "--stage", "--others", ...ONLY_REPOSITORIES];
  const [result, config] = await Promise.all([tryGit(repo, args), readConfig(repo)]);
  const entries = stdoutOf(result).split("\0");
  const [, unreadable] = /could not open directory '(.*)'/.exec(result.stderr) ?? [];
  const overlooked = entries.find((entry) => isOverlooked(entry.charAt(0), config));
  const others = entries.filter((entry) => entry.startsWith("? ")).map((entry) => entry.slice(2));
  const nested = others.find((path) => path.endsWith("/")) ?? (await findBare(repo, others));
  const links = entries.flatMap((entry) => /^. 160000 [^\t]*\t(.*)/s.exec(entry)?.[1] ?? []);
  return [
    unreadable && `Its folder ${unreadable} cannot be read`,
    overlooked && `Git was told to overlook edits to ${overlooked.replace(/^[^\t]*\t/, "")}`,
    nested && `It holds another repository or worktree, ${nested}`,
    (await holdsSubmoduleFiles(repo, links)) && "It holds a submodule's files",
  ];
}

async function findBare(repo: Repository, heads: readonly string[]): Promise<string | undefined> {
  const folders = heads.map((head) => posix.dirname(head));
  const found = await Promise.all(
    folders.map((it) => repositoryAt(repo, posix.join(repo.top, it))),
  );
  return folders.find((_, index) => found[index]?.bare);
}

/** Git overlooks files in a submodule that is not checked out, and keeps the commits of one that was. */
async function holdsSubmoduleFiles(repo: Repository, links: readonly string[]): Promise<boolean> {
  if (links.length === 0) return false;
  if (links.some(isGarbled)) return true;
  const folders = [`${repo.gitDir}/modules`, ...links.map((link) => posix.join(repo.top, link))];
  return (await repo.workspace.exec("sh", ["-c", ALL_EMPTY, "sh", ...folders])).exitCode !== 0;
}

/** A name that leads to a commit. */
interface Holder {
  name: string;
  tip: string;
}

/** The commits that only this checkout's reflog or private refs hold. */
async function looseCommits(repo: Repository): Promise<string[]> {
  const [left, refs] = await Promise.all([detachedTipsLeft(repo), listRefs(repo, PRIVATE_REFS)]);
  const holders = [...left.map((tip) => ({ name: "its reflog", tip })), ...refs];
  const kept = ["HEAD", "--branches", "--remotes", "--tags"];
  const loose = await withoutCopy(repo, holders, kept, () => readBase(repo));
  return loose.map(({ name, tip }) => `Only ${name} holds the commit ${tip.slice(0, 7)}`);
}

/** A stash outlives the worktree that made it, but nothing would lead back to it. */
async function ownStash(repo: Repository): Promise<string | false> {
  const stashes = await readStashes(repo);
  if (stashes.length === 0) return false;
  const { branches, commits } = await readPast(repo);
  const index = stashes.findIndex((stash) => {
    const [, parent = "", branch = ""] = STASH.exec(stash) ?? [];
    return branch === "(no branch)" ? commits.has(parent) : branches.has(branch);
  });
  return index >= 0 && `It has stashed work, in stash@{${index}}`;
}

/** The parents and the subject of each, newest first. */
function readStashes(repo: Repository): Promise<string[]> {
  return perRepository(repo, "stashes", () => {
    repo.workspace.expireAt(0);
    const options = ["--walk-reflogs", "--ignore-missing", "--no-show-signature"];
    return gitLines(repo, ["log", ...options, "--format=%P%x09%s", "refs/stash", "--"]);
  });
}

/**
 * What only this clone holds, besides the checkout's own files: the branches, or a detached `HEAD`,
 * with commits on no remote, the number of stashes, and other worktrees with uncommitted changes.
 */
export async function readLocalWork(repo: Repository) {
  repo.workspace.expireAt(0);
  const [{ branch, commit }, branches, stashes, worktrees] = await Promise.all([
    readHead(repo),
    listRefs(repo, ["refs/heads"]),
    readStashes(repo),
    readWorktrees(repo),
  ]);
  const detached = branch === null && commit !== null ? [{ name: "HEAD", tip: commit }] : [];
  // A copy in a local default branch would go too.
  const remoteBase = () =>
    readBase(repo).then((base) => (base?.name === base?.branch ? undefined : base));
  const unpushed = await withoutCopy(repo, [...detached, ...branches], ["--remotes"], remoteBase);

  const dirty: string[] = [];
  for (const { path } of worktrees) {
    const other = path === repo.top ? undefined : await repositoryAt(repo, path);
    if (other && (await hasOwnChanges(other))) dirty.push(path);
  }
  const refs = unpushed.map(({ name }) => name.replace(/^refs\/heads\//, ""));
  return { refs, stashes: stashes.length, dirty_worktrees: dirty };
}

/** The repository's checkouts. `lasting` marks the main one or, in a bare clone, that of its default branch. */
export function readWorktrees(repo: Repository): Promise<{ path: string; lasting: boolean }[]> {
  return perRepository(repo, "worktrees", async () => {
    repo.workspace.expireAt(0);
    const lines = await gitLines(repo, ["worktree", "list", "--porcelain"]);
    const records = lines
      .join("\n")
      .split(/^worktree /m)
      .slice(1)
      .map((record) => record.split("\n"));
    const base = records[0]?.includes("bare") && (await readBase(repo).catch(() => undefined));
    return records.flatMap(([path = "", ...facts], index) => {
      const lasting = base ? facts.includes(`branch refs/heads/${base.branch}`) : index === 0;
      return facts.includes("bare") ? [] : { path, lasting };
    });
  });
}

async function listRefs(repo: Repository, prefixes: readonly string[]): Promise<Holder[]> {
  const lines = await gitLines(repo, [
    "for-each-ref",
    "--format=%(refname) %(objectname)",
    ...prefixes,
  ]);
  return lines.map((line) => line.split(" ")).map(([name = "", tip = ""]) => ({ name, tip }));
}

/** The holders whose commit is neither reached from `kept`, nor copied by the base. */
async function withoutCopy(
  repo: Repository,
  holders: readonly Holder[],
  kept: readonly string[],
  findBase: () => Promise<Base | undefined>,
): Promise<Holder[]> {
  if (holders.length === 0) return [];
  const tips = holders.map(({ tip }) => tip);
  const loose = new Set(await gitLines(repo, ["rev-list", ...tips, "--not", ...kept, "--"]));
  const lost: Holder[] = [];
  for (const holder of holders.filter(({ tip }) => loose.has(tip))) {
    const base = await findBase();
    if (!base || !(await wasCopied(repo, holder.tip, base.commit))) lost.push(holder);
  }
  return lost;
}
