import { posix } from "node:path";
import { watchFiles } from "./config.js";
import { needsTrust } from "./programs.js";
import {
  perCheckout,
  readGitFile,
  repositoryAt,
  git,
  isGarbled,
  type Repository,
} from "./repository.js";
import { readFileSettings } from "./watch.js";

/** The folders that the index links to, whether or not `.gitmodules` names them. */
function readLinked(repo: Repository): Promise<string[]> {
  return perCheckout(repo, `links of ${repo.top}`, async () => {
    await watchFiles(repo, [posix.join(repo.gitDir, "index")]);
    return linkedIn(repo, await listIndex(repo));
  });
}

export const listIndex = (repo: Repository) => git(repo, ["ls-files", "--stage", "-z"]);

export function linkedIn({ top }: Repository, index: string): string[] {
  const links = [...index.matchAll(/(?:^|\0)160000 [^\t]*\t([^\0]*)/g)];
  return [...new Set(links.map(([, path = ""]) => posix.join(top, path)))];
}

/** The submodules that are checked out. */
export async function readSubmodules(repo: Repository): Promise<Repository[]> {
  return submodulesAt(repo, await readLinked(repo));
}

export async function submodulesAt(repo: Repository, folders: string[]): Promise<Repository[]> {
  const found = await Promise.all(folders.map((top) => repositoryAt(repo, top)));
  // Git enters any linked folder that has a `.git`, whatever its configuration says.
  return found.flatMap((each) => (each && each.gitDir !== each.top ? each : []));
}

/**
 * The submodules at every depth. Throws if git could enter one that is not found here, because
 * that submodule's filters would run.
 */
export async function allSubmodules(repo: Repository): Promise<Repository[]> {
  const [folders, moved] = await Promise.all([readLinked(repo), hasWorktreeElsewhere(repo)]);
  if (moved) throw needsTrust(`core.worktree points away from ${repo.top}`);
  if (folders.some(isGarbled)) throw needsTrust("a submodule's path is not UTF-8");
  const direct = await submodulesAt(repo, folders);
  const others = folders.filter((folder) => !direct.some(({ top }) => top === folder));
  const missed = await Promise.all(others.map((folder) => hasGitFolder(repo, folder)));
  if (missed.includes(true)) throw needsTrust("a submodule's HEAD cannot be read");
  return [...direct, ...(await Promise.all(direct.map(allSubmodules))).flat()];
}

/** Git accepts a HEAD that is a dangling symbolic link, so look for the configuration instead. */
async function hasGitFolder(repo: Repository, folder: string): Promise<boolean> {
  const names = ["config", "commondir"];
  const texts = await Promise.all(names.map((name) => readGitFile(repo, folder, ".git", name)));
  return texts.some((text) => text !== undefined);
}

async function hasWorktreeElsewhere(repo: Repository): Promise<boolean> {
  const config = await readFileSettings(repo);
  const worktree = config.get("core.worktree");
  // A linked worktree ignores the shared core.worktree, unless per-worktree configuration is on.
  const applies =
    repo.gitDir === repo.commonDir || config.get("extensions.worktreeconfig") !== undefined;
  return applies && worktree !== undefined && posix.resolve(repo.gitDir, worktree) !== repo.top;
}
