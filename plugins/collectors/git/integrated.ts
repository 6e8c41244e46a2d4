// Whether work has reached the base, as the same commits or as copies of their changes.
import { shellQuote } from "fleetmeta/plugin";
import { readBase, type Base } from "./base.js";
import { readConfig } from "./config.js";
import { readHead } from "./head.js";
import { compare, incompleteClone } from "./history.js";
import { latestOwnCommit, readReflog, wasCreatedLocally } from "./reflog.js";
import { perHistory, findCommit } from "./refs.js";
import { gitLines, tryGit, git, isGarbled, type Repository } from "./repository.js";

/** The most base commits to compare with, oldest first, of those that touch the same files. */
const MAX_CANDIDATES = 300;
/** Passing more paths than this could exceed the command line's length limit. */
const MAX_PATHS = 500;

const DIFF = ["--literal-pathspecs", "diff-tree", "-r", "--no-renames", "--ignore-submodules=none"];
const NAMES = [...DIFF, "--name-only", "-z", "--no-commit-id"];
const PATCH = [...DIFF, "--patch", "--unified=0", "--full-index", "--no-ext-diff", "--no-textconv"];

/** Whether the branch has commits of its own, and all of them are in the base. */
export async function isIntegrated(repo: Repository): Promise<boolean | null> {
  const base = await readBase(repo);
  return base ? isIntegratedIn(repo, base) : null;
}

export async function isIntegratedIn(repo: Repository, base: Base): Promise<boolean> {
  const { branch, commit, rebasing } = await readHead(repo);
  if (commit === null || rebasing !== undefined || branch === base.branch) return false;
  if ((await compare(repo, commit, base.commit)).ahead) return wasCopied(repo, commit, base.commit);

  // A new branch and a fast-forward merge look the same in the commit graph, so check the reflog.
  const reflog = await readReflog(repo, branch);
  const own = latestOwnCommit(reflog, commit);
  if (own === commit) return true;
  // The branch has moved since that commit, and a rebase may have dropped it, so check the base.
  if (own !== undefined && (await isInBase(repo, own, base.commit))) return true;

  const createdLocally = wasCreatedLocally(reflog, branch);
  if ((own === undefined && createdLocally) || commit === base.commit) return false;
  return cameInByMerge(repo, commit, base.commit);
}

async function isInBase(repo: Repository, commit: string, base: string): Promise<boolean> {
  const { exitCode } = await tryGit(repo, ["merge-base", "--is-ancestor", commit, base]);
  return exitCode === 0 || wasCopied(repo, commit, base);
}

/** Whether the base holds a copy of the changes that `commit` makes, as after a squash. */
export function wasCopied(repo: Repository, commit: string, base: string): Promise<boolean> {
  const key = `changes of ${commit} in ${base}`;
  return perHistory(repo, key, () =>
    baseHasChanges(repo, commit, base).catch((error: unknown) => explainPartialClone(repo, error)),
  );
}

/** Whether the commit reached the base through a merge, and is not in its first-parent history. */
function cameInByMerge(repo: Repository, commit: string, base: string): Promise<boolean> {
  return perHistory(repo, `merge of ${commit} into ${base}`, async () => {
    const args = ["rev-list", "--first-parent", "--parents", `${commit}..${base}`, "--"];
    return (await gitLines(repo, args)).at(-1)?.split(" ")[1] !== commit;
  });
}

/**
 * Whether some commit of the base contains every change that `commit` makes since the merge base,
 * as after a squash or rebase merge. `git merge-tree` is not used because it updates the times of
 * object files even when it writes elsewhere, and patch ids because they ignore whitespace.
 */
async function baseHasChanges(repo: Repository, commit: string, base: string): Promise<boolean> {
  const findMergeBase = () => findCommit(repo, ["merge-base", commit, base]);
  // Most branches are not merged, and are spared the process that names the merge base.
  const diff = await tryGit(repo, [...NAMES, "--merge-base", base, commit]);
  // That fails unless there is exactly one merge base.
  const fallback = diff.exitCode === 0 ? undefined : await findMergeBase();
  if (diff.exitCode !== 0 && fallback === undefined) return false;
  const paths = fallback ? await changedPaths(repo, fallback, [commit]) : toPathspec(diff.stdout);
  if (!paths) return mergedItsCopyBack(repo, commit, base);

  const range = `${commit}..${base}`;
  const args = ["--literal-pathspecs", "rev-list", "--reverse", range, "--", ...paths];
  const touching = await gitLines(repo, args);
  const mergeBase = touching.length > 0 && (fallback ?? (await findMergeBase()));
  if (!mergeBase) return false;

  const candidates = [...touching.slice(0, MAX_CANDIDATES), base];
  const changesIn = await readChanges(repo, mergeBase, [commit, ...candidates], paths);
  // A change that the base had made and taken back before this commit is no copy of it.
  const isUndone = changesIn(base).size === 0;
  if (isUndone && !(await isLater(repo, touching.at(-1) ?? base, commit))) return false;
  const own = [...changesIn(commit)];
  const copy = candidates.findLast((tip) => own.every((change) => changesIn(tip).has(change)));
  return copy !== undefined && !(await hasUndoneChange(repo, { mergeBase, commit, copy }));
}

async function isLater(repo: Repository, commit: string, other: string): Promise<boolean> {
  const args = ["rev-list", "--no-walk=unsorted", "--timestamp", commit, other, "--"];
  const [time = 0, otherTime = 0] = (await gitLines(repo, args)).map((line) => parseInt(line));
  return time > otherTime;
}

/**
 * Whether the copy holds a change that the branch made and later took back. That revert is work
 * which the base lacks, although it leaves no mark on the branch's diff.
 */
async function hasUndoneChange(
  repo: Repository,
  { mergeBase, commit, copy }: Record<"mergeBase" | "commit" | "copy", string>,
): Promise<boolean> {
  const args = ["rev-list", "--ancestry-path", "--skip=1", `--max-count=${MAX_CANDIDATES}`];
  const earlier = await gitLines(repo, [...args, `${mergeBase}..${commit}`, "--"]);
  const paths = earlier.length > 0 && (await changedPaths(repo, mergeBase, earlier));
  if (!paths) return false;
  const changesIn = await readChanges(repo, mergeBase, [commit, copy, ...earlier], paths);
  return earlier
    .flatMap((tip) => [...changesIn(tip)])
    .some((change) => changesIn(copy).has(change) && !changesIn(commit).has(change));
}

/** A pathspec for what the tips change since `from`: empty for all files, undefined for none. */
async function changedPaths(
  repo: Repository,
  from: string,
  tips: readonly string[],
): Promise<string[] | undefined> {
  return toPathspec(await git(repo, [...NAMES, "--stdin"], { stdin: pairs(from, tips) }));
}

function toPathspec(names: string): string[] | undefined {
  const paths = [...new Set(names.split("\0").filter(Boolean))];
  if (paths.length === 0) return undefined;
  return paths.length <= MAX_PATHS && !paths.some(isGarbled) ? paths : [];
}

/** Reads each tip's changes since `from` in one process, and returns a lookup by tip. */
async function readChanges(
  repo: Repository,
  from: string,
  tips: readonly string[],
  paths: readonly string[],
): Promise<(tip: string) => ReadonlySet<string>> {
  const args = [...PATCH, "--stdin", "--", ...paths];
  const sections = (await git(repo, args, { stdin: pairs(from, tips) })).split(
    /^(?=[0-9a-f]{40,}\n)/m,
  );
  const changes = new Map(
    sections.map((section) => [section.split("\n", 1)[0], new Set(changesOf(section))]),
  );
  return (tip) => changes.get(tip) ?? new Set();
}

/** The input that makes `diff-tree --stdin` compare each tip with `from`. */
function pairs(from: string, tips: readonly string[]): string {
  return [...new Set(tips)].map((tip) => `${tip} ${from}\n`).join("");
}

/** For a branch with an empty diff: whether it merged its own squash back, or just changed nothing. */
async function mergedItsCopyBack(repo: Repository, commit: string, base: string): Promise<boolean> {
  const [own = ""] = await gitLines(repo, [
    "rev-list",
    "--parents",
    "-1",
    `${base}..${commit}`,
    "--",
  ]);
  const [, beforeMerge, merged] = own.split(" ");
  if (beforeMerge === undefined || merged === undefined) return false;
  return baseHasChanges(repo, beforeMerge, base);
}

/** One comparable string for each change in a patch: the file, the old position and the edit. */
function changesOf(patch: string): string[] {
  return patch
    .split(/^diff --git /m)
    .slice(1)
    .flatMap((file) => {
      const [header = "", ...hunks] = file.split(/^@@ /m);
      const [name, ...headerLines] = header.trimEnd().split("\n");
      // When the hunks do not show the exact content, as for a binary file, compare blob ids.
      const opaque = hunks.length === 0 || hunks.some(isGarbled);
      const kept = headerLines.filter(
        (line) => / mode /.test(line) || (opaque && line.startsWith("index ")),
      );
      const edits = hunks.map((hunk) => hunk.replace(/ \+[^\n]*/, ""));
      return [...kept, ...edits].map((change) => `${name}\n${change}`);
    });
}

/** Rethrows git's error, or says what to fetch if its cause is an object that a partial clone lacks. */
async function explainPartialClone(repo: Repository, error: unknown): Promise<never> {
  const [promisor] = (await readConfig(repo)).matching(/^remote\.(.+)\.promisor$/s);
  if (!promisor || !/promisor|lazy fetch|unable to read/.test(String(error))) throw error;
  const command = `git fetch --refetch --no-filter ${shellQuote(promisor.name)}`;
  throw incompleteClone("this partial clone lacks the files to compare", command);
}
