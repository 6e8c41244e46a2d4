// Which of the entries of `git status` are work that nobody has committed.
import { posix } from "node:path";
import {
  isGarbled,
  perCheckout,
  readGitFile,
  repositoryAt,
  git,
  type Repository,
} from "./repository.js";
import { failureError, type Awaitable } from "fleetmeta/plugin";
import { readOperation } from "./head.js";
import { followRef, isObjectId } from "./refs.js";
import { needsTrust } from "./programs.js";
import { readStatus, runStatus, type Status } from "./status.js";

/** More untracked folders than this are taken for work, without looking inside. */
const MAX_FOLDERS = 500;
const MAX_NAMED = 100;
/** After this long without progress, git is taken to have stopped. */
const MAX_WORK_MINUTES = 10;
const OPERATION_FILES =
  "rebase-merge rebase-apply sequencer MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD".split(" ");

/** Given a folder and a file, succeeds if none of the paths on its input is older than that file. */
const NONE_OLDER = `cd "$1" && xargs -0 sh -c '
  for path do [ -e "$path" ] && [ "$0" -nt "$path" ] && exit 1; done; exit 0' "$2"`;

/** Throws if git could not read part of the working tree. */
export function requireComplete(status: Status): Status {
  if (status.unreadable === undefined) return status;
  const message = `git may not read ${status.unreadable}`;
  throw failureError({ code: "unreadable", message, remedy: "mend its permissions, or ignore it" });
}

/** Throws if a file may only look modified, because its filter was turned off. */
export function requireVerified(status: Status): Status {
  if (status.unverified === 0) return status;
  throw needsTrust("unknown without a filter that only this repository defines");
}

function isDirty(status: Status): boolean {
  const { staged, modified, untracked, conflicted, unverified } = status;
  return (
    staged + untracked + conflicted + modified > unverified ||
    requireVerified(requireComplete(status)).modified > 0
  );
}

/** Whether anything is uncommitted. The files that a pull or a checkout is still writing are not. */
export function hasChanges(repo: Repository): Promise<boolean> {
  return isSettledAnd(repo, isDirty);
}

/** Like {@link hasChanges}, but other worktrees that are nested in this one do not count. */
export function hasOwnChanges(repo: Repository): Promise<boolean> {
  return isSettledAnd(repo, async (status) => {
    const folders = status.paths.filter((path) => path.endsWith("/"));
    if (isDirty({ ...status, untracked: status.untracked - folders.length })) return true;
    return folders.length > 0 && !(await onlyHoldsWorktrees(repo, folders));
  });
}

/**
 * The modified and untracked paths. Where committing or discarding would not clear any of them,
 * `advice` names the first and says what will.
 */
export async function describeUncommitted(repo: Repository) {
  const status = await readStatus(repo);
  const paths = status.paths.slice(0, MAX_NAMED);
  const advice: string[] = [];
  for (const path of status.staged === 0 ? paths : []) {
    const nested = path.endsWith("/") && (await repositoryAt(repo, posix.join(repo.top, path)));
    if (status.dirtySubmodules.includes(path)) {
      advice.push(`The submodule ${path} has uncommitted changes; commit or discard them in it`);
    } else if (nested) {
      if (nested.gitDir !== nested.commonDir) continue;
      advice.push(`${path} is another repository; move it away, or ignore it`);
    } else if (status.modified === 0 && (await isFolderLink(repo, path))) {
      advice.push(
        `${path} is a link, which only a pattern without a final slash ignores; delete it, or ignore it`,
      );
    } else return { paths, advice: null };
  }
  return { paths, advice: advice[0] ?? null };
}

/** Git lists a folder with a slash, so any other entry that is no file is a link. */
async function isFolderLink(repo: Repository, path: string): Promise<boolean> {
  if (path.endsWith("/") || isGarbled(path)) return false;
  return (await readGitFile(repo, repo.top, path).catch(() => "")) === undefined;
}

/** A checkout locks the index, writes the files, replaces the index, and only then moves HEAD. */
async function isSettledAnd(repo: Repository, holds: (status: Status) => Awaitable<boolean>) {
  const status = await readStatus(repo);
  if (!(await holds(status))) return false;
  // The lock is empty until the end, unlike that of a commit which waits for its editor or hooks.
  const lock = await readGitFile(repo, repo.gitDir, "index.lock").catch(() => undefined);
  if (lock === "" && (await isBeingCheckedOut(repo, status))) return false;
  const { value: commit = "" } = await followRef(repo, "HEAD");
  const hasMoved = isObjectId(commit) && commit !== status.commit;
  return hasMoved ? holds(await runStatus(repo)) : true;
}

async function isBeingCheckedOut(repo: Repository, { staged, conflicted, paths }: Status) {
  if (staged + conflicted > 0 || !(await isGitAtWork(repo, ["index.lock"]))) return false;
  const args = ["-c", NONE_OLDER, "sh", repo.top, `${repo.gitDir}/index.lock`];
  const stdin = paths.map((path) => `${path}\0`).join("");
  return (await repo.workspace.exec("sh", args, { stdin })).exitCode === 0;
}

/** Whether git is still carrying out the operation that is under way, such as the rebase of a pull. */
export async function isOperationRunning(repo: Repository): Promise<boolean> {
  const operation = await readOperation(repo);
  return operation !== null && operation !== "bisect" && isGitAtWork(repo, OPERATION_FILES);
}

/**
 * Whether git runs in the checkout, and has lately written one of these files of its git folder. A
 * crash leaves the files behind, and an editor or a pager keeps a git running, so it takes both.
 */
async function isGitAtWork({ workspace, gitDir }: Repository, names: string[]): Promise<boolean> {
  const files = names.map((name) => `${gitDir}/${name}`);
  const recent = await workspace.exec("find", [
    ...files,
    "-prune",
    "-mmin",
    `-${MAX_WORK_MINUTES}`,
  ]);
  if (recent.stdout === "") return false;
  const processes = await workspace.processes().catch(() => []);
  return processes.some(({ program }) => program === "git");
}

/** Whether these untracked folders hold nothing but linked worktrees. */
function onlyHoldsWorktrees(repo: Repository, folders: string[]): Promise<boolean> {
  return perCheckout(repo, `worktrees among ${JSON.stringify(folders)}`, async () => {
    if (folders.length > MAX_FOLDERS) return false;
    // The status watches the working tree, which this result depends on too.
    await readStatus(repo);
    const args = ["--literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard"];
    const entries = (await git(repo, [...args, "--", ...folders])).split("\0").filter(Boolean);
    // Git lists a nested repository as a folder, and everything else as files.
    if (entries.length === 0 || !entries.every((entry) => entry.endsWith("/"))) return false;
    const nested = await Promise.all(
      entries.map((entry) => repositoryAt(repo, posix.join(repo.top, entry))),
    );
    return nested.every((each) => each && each.gitDir !== each.commonDir);
  });
}
