import { guardFilters, UNGUARDED, type FilterGuard } from "./programs.js";
import { perCheckout, readGitFile, git, stdoutOf, tryGit, type Repository } from "./repository.js";
import { readFileSettings, watchStatus } from "./watch.js";
import { allSubmodules } from "./submodules.js";

/** The parsed output of `git status`. */
export interface Status {
  branch: string | null;
  /** The commit that the files were compared with. */
  commit: string | null;
  /** Undefined unless the branch has an upstream that still exists. */
  distance: Distance | undefined;
  staged: number;
  modified: number;
  untracked: number;
  /** The paths of the modified and the untracked entries. An untracked folder ends in a slash. */
  paths: string[];
  /** The submodules among them that have uncommitted changes inside. */
  dirtySubmodules: string[];
  conflicted: number;
  /** How many modified files may only look modified, because their filter was turned off. */
  unverified: number;
  /** A folder or file that git had no permission to read, if any. */
  unreadable: string | undefined;
}

export interface Distance {
  ahead: number;
  behind: number;
}

/** Each option overrides a git setting that would change the output. */
const OPTIONS = ["--branch", "--ahead-behind", "--untracked-files=normal", "--renames"];
const UNREADABLE =
  /^warning: could not open directory '(.*)'|^(?!warning: )(.*): Permission denied$/m;

export function readStatus(repo: Repository): Promise<Status> {
  return perCheckout(repo, "status", () => runStatus(repo));
}

/** Asks git anew. */
export async function runStatus(repo: Repository): Promise<Status> {
  await watchStatus(repo);
  const hasSubmodules = (await readGitFile(repo, repo.top, ".gitmodules")) !== undefined;
  const guard = repo.workspace.trusted ? UNGUARDED : await guardAll(repo, hasSubmodules);
  // Git runs a submodule's filters too, so let it enter submodules only when those are guarded.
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
  // Git only warns about an unreadable path, and exits 0 with an incomplete list.
  const [, folder, file] = UNREADABLE.exec(result.stderr) ?? [];
  return {
    ...status,
    unreadable: folder ?? file,
    unverified: await countUnverified(repo, edited, guard),
  };
}

async function guardAll(repo: Repository, withSubmodules: boolean): Promise<FilterGuard> {
  if (!withSubmodules) return guardFilters([await readFileSettings(repo)]);
  return guardFilters(
    await Promise.all([repo, ...(await allSubmodules(repo))].map(readFileSettings)),
  );
}

/** `edited` holds the raw entries of files whose content differs from the index. */
function parseStatus(output: string): {
  status: Omit<Status, "unverified" | "unreadable">;
  edited: string[];
} {
  const headers = new Map<string, string>();
  const counts = { staged: 0, modified: 0, untracked: 0, conflicted: 0 };
  const edited: string[] = [];
  const paths: string[] = [];
  const entries = output.split("\0").values();
  for (const entry of entries) {
    const [kind, , index, worktree] = entry;
    if (kind === "?") {
      counts.untracked++;
      paths.push(entry.slice(2));
    } else if (kind === "u") counts.conflicted++;
    else if (kind === "#") {
      const space = entry.indexOf(" ", 2);
      headers.set(entry.slice(2, space), entry.slice(space + 1));
    } else if (kind === "1" || kind === "2") {
      if (index !== ".") counts.staged++;
      if (worktree !== ".") {
        counts.modified++;
        paths.push(pathOf(entry));
      }
      if (worktree === "M") edited.push(entry);
      // The entry after a rename is the old path.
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
    paths,
    dirtySubmodules: edited.filter((entry) => /^.{5}S.(M.|.U)/.test(entry)).map(pathOf),
  };
  return { status, edited };
}

/** The path in the entry of a changed or renamed file. */
function pathOf(entry: string): string {
  return entry
    .split(" ")
    .slice(entry.startsWith("1") ? 8 : 9)
    .join(" ");
}

async function countUnverified(
  repo: Repository,
  edited: string[],
  { names }: FilterGuard,
): Promise<number> {
  if (names.size === 0 || edited.length === 0) return 0;
  const stdin = edited.map((entry) => `${pathOf(entry)}\0`).join("");
  const attributes = (await git(repo, ["check-attr", "--stdin", "-z", "filter"], { stdin })).split(
    "\0",
  );
  const isEditedSubmodule = (entry: string) => entry.slice(5, 9) === "S.M.";
  return edited.filter(
    (entry, index) => isEditedSubmodule(entry) || names.has(attributes[3 * index + 2] ?? ""),
  ).length;
}
