import { setImmediate as nextTurn } from "node:timers/promises";
import { rebasedCommit, rebasedRef } from "./operation.js";
import { watchRefs } from "./refs.js";
import { shortName } from "./remotes.js";
import { perCheckout, type Repository } from "./repository.js";
import { git, tryGit } from "./run.js";
import { readStatus } from "./status.js";

export interface Head {
  /** Null when detached. */
  branch: string | null;
  /** Null before the first commit. */
  commit: string | null;
  /** During a rebase, the commit that it started from. `commit` holds only part of the work then. */
  rebasing?: string;
}

/** The branch and commit. During a rebase, the branch is the one being rebased. */
export function readHead(repo: Repository): Promise<Head> {
  return perCheckout(repo, "head", async () => {
    // By the next turn every wanted field has started, and a status that one of them needs has both.
    await nextTurn();
    const status = repo.statusRuns > 0 ? await readStatus(repo).catch(() => undefined) : undefined;
    const { branch, commit } = status ?? (await askForHead(repo));
    if (branch !== null) return { branch, commit };
    const [ref, rebasing] = await Promise.all([rebasedRef(repo), rebasedCommit(repo)]);
    return { branch: ref?.startsWith("refs/") ? shortName(ref) : null, commit, rebasing };
  });
}

async function askForHead(repo: Repository): Promise<Head> {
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
