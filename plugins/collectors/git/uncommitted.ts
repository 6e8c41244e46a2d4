// Which of the entries of `git status` are work that nobody has committed.
import { posix } from "node:path";
import { perCheckout, repositoryAt, git, type Repository } from "./repository.js";
import { needsTrust } from "./programs.js";
import { readStatus, type Status } from "./status.js";

/** More untracked folders than this are taken for work, without looking inside. */
const MAX_FOLDERS = 500;

/** Throws if git could not read part of the working tree. */
export function requireComplete(status: Status): Status {
  if (status.unreadable === undefined) return status;
  throw new Error(`git may not read ${status.unreadable}; mend its permissions, or ignore it`);
}

/** Throws if a file may only look modified, because its filter was turned off. */
export function requireVerified(status: Status): Status {
  if (status.unverified === 0) return status;
  throw needsTrust("unknown without a filter that only this repository defines");
}

export function isDirty(status: Status): boolean {
  const { staged, modified, untracked, conflicted, unverified } = status;
  return (
    staged + untracked + conflicted + modified > unverified ||
    requireVerified(requireComplete(status)).modified > 0
  );
}

/** Like {@link isDirty}, but other worktrees that are nested in this one do not count. */
export async function hasOwnChanges(repo: Repository): Promise<boolean> {
  const status = await readStatus(repo);
  const { untracked, untrackedFolders } = status;
  if (isDirty({ ...status, untracked: untracked - untrackedFolders.length })) return true;
  return untrackedFolders.length > 0 && !(await onlyHoldsWorktrees(repo, untrackedFolders));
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
