// Where a checkout is: its branch, its commit, and any operation that is under way.
import { outputOf } from "fleetmeta/plugin";
import { readConfig, watchFiles } from "./config.js";
import { isObjectId, readBranchFile, watchRefs, resolveRef } from "./refs.js";
import { shortName } from "./remotes.js";
import { perCheckout, readGitFile, git, tryGit, type Repository } from "./repository.js";

export interface Head {
  /** Null when detached. */
  branch: string | null;
  /** Null before the first commit. */
  commit: string | null;
  /** During a rebase, the original tip of the branch. `commit` then holds only part of the work. */
  rebasing?: string;
}

export const OPERATIONS = ["rebase", "merge", "cherry-pick", "revert", "bisect"] as const;

const REBASE_FOLDERS = ["rebase-merge", "rebase-apply"];

/** Prints a file's age in seconds. GNU and BusyBox `stat` take -c, and that of macOS takes -f. */
const AGE = 'at=$(stat -c %Y "$1" 2>/dev/null || stat -f %m "$1") && echo $(($(date +%s) - at))';

/** The branch and commit. During a rebase, the branch is the one being rebased. */
export function readHead(repo: Repository): Promise<Head> {
  return perCheckout(repo, "head", async () => {
    const { branch, commit } = (await headFromFiles(repo)) ?? (await headFromGit(repo));
    if (branch !== null) return { branch, commit };
    const [ref, rebasing] = await Promise.all([
      readRebaseFile(repo, "head-name"),
      readRebaseFile(repo, "orig-head"),
    ]);
    return { branch: ref?.startsWith("refs/") ? shortName(ref) : null, commit, rebasing };
  });
}

/** Undefined when only git can tell: with reftable, before the first commit, or for a damaged ref. */
async function headFromFiles(repo: Repository): Promise<Head | undefined> {
  const head = (await readGitFile(repo, repo.gitDir, "HEAD")) ?? "";
  if (isObjectId(head)) {
    // Under this setting HEAD is a symbolic link to the branch's file, so it only looks detached.
    const mayBeLink = (await readConfig(repo)).get("core.prefersymlinkrefs") !== undefined;
    return mayBeLink ? undefined : { branch: null, commit: head };
  }
  const [, branch] = /^ref: refs\/heads\/(.+)$/.exec(head) ?? [];
  if (branch === undefined) return undefined;
  const commit = await readBranchFile(repo, branch);
  return commit === undefined ? undefined : { branch, commit };
}

async function headFromGit(repo: Repository): Promise<Head> {
  await watchRefs(repo, ["HEAD"]);
  const { stdout, exitCode } = await tryGit(repo, [
    "rev-parse",
    "HEAD",
    "--symbolic-full-name",
    "HEAD",
    "--",
  ]);
  if (exitCode !== 0) {
    return { branch: shortName((await git(repo, ["symbolic-ref", "HEAD"])).trim()), commit: null };
  }
  const [commit = "", ref = ""] = stdout.split("\n");
  return { branch: ref.startsWith("refs/") ? shortName(ref) : null, commit };
}

async function readRebaseFile(repo: Repository, name: string): Promise<string | undefined> {
  const texts = REBASE_FOLDERS.map((dir) => readGitFile(repo, repo.gitDir, dir, name));
  return (await Promise.all(texts)).find(Boolean);
}

export async function readOperation(repo: Repository): Promise<(typeof OPERATIONS)[number] | null> {
  const read = (name: string) => readGitFile(repo, repo.gitDir, name);
  const [config, merge, sequence, bisect, ...rebase] = await Promise.all([
    readConfig(repo),
    read("MERGE_HEAD"),
    read("sequencer/todo"),
    read("BISECT_START"),
    // A rebase that failed to start may leave only the autostash, which holds the uncommitted work.
    ...REBASE_FOLDERS.flatMap((folder) => [
      read(`${folder}/head-name`),
      read(`${folder}/autostash`),
    ]),
  ]);
  if (rebase.some(Boolean)) return "rebase";
  if (merge !== undefined) return "merge";

  const inFiles = config.get("extensions.refstorage") !== "reftable";
  const find = (ref: string) => (inFiles ? read(ref) : resolveRef(repo, ref));
  const [picking, reverting] = await Promise.all(["CHERRY_PICK_HEAD", "REVERT_HEAD"].map(find));
  // Between the commits of a series, only the sequencer's to-do list exists.
  if (picking || sequence?.startsWith("pick ")) return "cherry-pick";
  if (reverting || sequence?.startsWith("revert ")) return "revert";
  return bisect === undefined ? null : "bisect";
}

/** When the checkout was made or last changed its branch, in milliseconds by this machine's clock. */
export async function readCheckoutTime(repo: Repository): Promise<number> {
  await watchFiles(repo, [`${repo.gitDir}/HEAD`]);
  const result = await repo.workspace.exec("sh", ["-c", AGE, "sh", `${repo.gitDir}/HEAD`], {
    brief: true,
  });
  return Date.now() - Number(outputOf(result)) * 1000;
}
