import { readConfig } from "./config.js";
import { guardFilters, UNGUARDED, type FilterGuard } from "./filters.js";
import { readGitFile, type Repository } from "./repository.js";
import { git, stdoutOf, tryGit } from "./run.js";
import { allSubmodules } from "./submodules.js";
import { watchWorktree } from "./watch-worktree.js";

/** What one `git status` says. */
export interface Status {
  branch: string | null;
  commit: string | null;
  /** Undefined unless the branch has an upstream that still exists. */
  distance: Distance | undefined;
  staged: number;
  modified: number;
  untracked: number;
  conflicted: number;
  /** How many of the modified files might be unchanged, had a filter that needs trust been run. */
  doubtful: number;
  /** A folder or file that git was not allowed to look at, if there is one. */
  unreadable: string | undefined;
}

export interface Distance {
  ahead: number;
  behind: number;
}

/** Each of these has a setting that would otherwise change the answer. */
const OPTIONS = ["--branch", "--ahead-behind", "--untracked-files=normal", "--renames"];
const UNREADABLE =
  /^warning: could not open directory '(.*)'|^(?!warning: )(.*): Permission denied$/m;

export async function readStatus(repo: Repository): Promise<Status> {
  const { workspace, host, gitDir } = repo;
  repo.statusRuns++;
  try {
    // With a limit of its own, a slow status leaves the branch and commit time to be read without it.
    const options = { watch: true, timeout: host.timeouts.field / 1000 };
    return await workspace.share(`status in ${gitDir}`, () => runStatus(repo), options);
  } finally {
    // On a busy machine git can answer within the turn that the branch waits out to learn of it.
    setImmediate(() => repo.statusRuns--);
  }
}

async function runStatus(repo: Repository): Promise<Status> {
  await watchWorktree(repo);
  const hasSubmodules = (await readGitFile(repo, repo.top, ".gitmodules")) !== undefined;
  const guard = repo.workspace.trusted ? UNGUARDED : await guardAll(repo, hasSubmodules);
  // Git runs a submodule's filters too, so it looks only into submodules whose filters are known.
  const [settings, submodules] =
    hasSubmodules || repo.workspace.trusted
      ? [["-c", "status.showUntrackedFiles=normal"], "none"]
      : [[], "dirty"];
  const result = await tryGit(
    repo,
    [
      ...guard.args,
      ...settings,
      "status",
      "--porcelain=v2",
      "-z",
      ...OPTIONS,
      `--ignore-submodules=${submodules}`,
    ],
    { env: guard.env },
  );
  const { status, edited } = parseStatus(stdoutOf(result));
  // Git only warns of these, and then reports the rest as if it were all.
  const [, folder, file] = UNREADABLE.exec(result.stderr) ?? [];
  return {
    ...status,
    unreadable: folder ?? file,
    doubtful: await countDoubtful(repo, edited, guard),
  };
}

async function guardAll(repo: Repository, withSubmodules: boolean): Promise<FilterGuard> {
  const repositories = withSubmodules ? [repo, ...(await allSubmodules(repo))] : [repo];
  return guardFilters(await Promise.all(repositories.map(readConfig)));
}

/** `edited` has the entries whose content differs from the index's, as git printed them. */
function parseStatus(output: string): {
  status: Omit<Status, "doubtful" | "unreadable">;
  edited: string[];
} {
  const headers = new Map<string, string>();
  const counts = { staged: 0, modified: 0, untracked: 0, conflicted: 0 };
  const edited: string[] = [];
  const entries = output.split("\0").values();
  for (const entry of entries) {
    const [kind, , index, worktree] = entry;
    if (kind === "?") counts.untracked++;
    else if (kind === "u") counts.conflicted++;
    else if (kind === "#") {
      const space = entry.indexOf(" ", 2);
      headers.set(entry.slice(2, space), entry.slice(space + 1));
    } else if (kind === "1" || kind === "2") {
      if (index !== ".") counts.staged++;
      if (worktree !== ".") counts.modified++;
      if (worktree === "M") edited.push(entry);
      // A rename is followed by the path that it came from.
      if (kind === "2") entries.next();
    }
  }

  const [branch = null, commit = null] = [headers.get("branch.head"), headers.get("branch.oid")];
  if (branch === "(unknown)" && commit === "(initial)")
    throw new Error("the branch's ref is damaged");
  const [, ahead, behind] = /^\+(\d+) -(\d+)$/.exec(headers.get("branch.ab") ?? "") ?? [];
  const status = {
    branch: branch === "(detached)" ? null : branch,
    commit: commit === "(initial)" ? null : commit,
    distance: ahead === undefined ? undefined : { ahead: Number(ahead), behind: Number(behind) },
    ...counts,
  };
  return { status, edited };
}

async function countDoubtful(
  repo: Repository,
  edited: string[],
  { names }: FilterGuard,
): Promise<number> {
  if (names.size === 0 || edited.length === 0) return 0;
  const paths = edited.map((entry) =>
    entry
      .split(" ")
      .slice(entry.startsWith("1") ? 8 : 9)
      .join(" "),
  );
  const stdin = paths.map((path) => `${path}\0`).join("");
  const attributes = (await git(repo, ["check-attr", "--stdin", "-z", "filter"], { stdin })).split(
    "\0",
  );
  const isEditedSubmodule = (entry: string) => entry.slice(5, 9) === "S.M.";
  return edited.filter(
    (entry, index) => isEditedSubmodule(entry) || names.has(attributes[3 * index + 2] ?? ""),
  ).length;
}
