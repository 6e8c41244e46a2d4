import { posix } from "node:path";
import { readBase } from "./base.js";
import { readConfig, isOverlooked } from "./config.js";
import { wasCopied } from "./integrated.js";
import { detachedTipsLeft } from "./reflog.js";
import {
  repositoryAt,
  gitLines,
  isGarbled,
  stdoutOf,
  tryGit,
  type Repository,
} from "./repository.js";

/** Patterns under which `ls-files --others` lists only nested checkouts, and files named HEAD. */
const ONLY_REPOSITORIES = ["--exclude=*", "--exclude=!*/", "--exclude=!HEAD"];

/** Succeeds if each of its arguments is an empty folder, or is missing. */
const ALL_EMPTY = 'for d; do [ ! -e "$d" ] || { f=$(ls -A "$d") && [ -z "$f" ]; } || exit 1; done';

/**
 * Whether deleting the folder could destroy work that `git status` does not show: another repository
 * or worktree, even an ignored one, a submodule, a file whose edits git was told to overlook, or
 * commits that only this checkout's reflog holds.
 */
export async function holdsHiddenWork(repo: Repository): Promise<boolean> {
  // Ignored folders are not watched, so the result cannot be cached.
  repo.workspace.expireAt(0);
  const args = ["ls-files", "-z", "-v", "--stage", "--others", ...ONLY_REPOSITORIES];
  const [result, config] = await Promise.all([tryGit(repo, args), readConfig(repo)]);
  const entries = stdoutOf(result).split("\0");
  if (result.stderr.includes("could not open directory")) return true;
  if (entries.some((entry) => isOverlooked(entry.charAt(0), config))) return true;

  const others = entries.filter((entry) => entry.startsWith("? ")).map((entry) => entry.slice(2));
  if (others.some((path) => path.endsWith("/"))) return true;
  const bare = await Promise.all(
    others.map((head) => repositoryAt(repo, posix.join(repo.top, head, ".."))),
  );
  if (bare.some((each) => each?.bare)) return true;

  const links = entries.flatMap((entry) => /^. 160000 [^\t]*\t(.*)/s.exec(entry)?.[1] ?? []);
  return (await holdsSubmoduleFiles(repo, links)) || leftCommitsBehind(repo);
}

/** Git overlooks files in a submodule that is not checked out, and keeps the commits of one that was. */
async function holdsSubmoduleFiles(repo: Repository, links: readonly string[]): Promise<boolean> {
  if (links.length === 0) return false;
  if (links.some(isGarbled)) return true;
  const folders = [`${repo.gitDir}/modules`, ...links.map((link) => posix.join(repo.top, link))];
  return (await repo.workspace.exec("sh", ["-c", ALL_EMPTY, "sh", ...folders])).exitCode !== 0;
}

/** Whether it moved away from commits of a detached HEAD that no ref holds, and the base has not copied. */
async function leftCommitsBehind(repo: Repository): Promise<boolean> {
  const tips = await detachedTipsLeft(repo);
  if (tips.length === 0) return false;
  const held = ["--not", "HEAD", "--branches", "--remotes", "--tags", "--"];
  const loose = await gitLines(repo, ["rev-list", ...tips, ...held]);
  for (const tip of tips.filter((each) => loose.includes(each))) {
    const base = await readBase(repo);
    if (!base || !(await wasCopied(repo, tip, base.commit))) return true;
  }
  return false;
}
