import { readHead } from "./head.js";
import { distanceToBase } from "./history.js";
import { baseHasChanges } from "./patches.js";
import { perHistory, readRefs } from "./refs.js";
import { readGitFile, type Repository } from "./repository.js";
import { gitLines, tryGit } from "./run.js";

const MADE_A_COMMIT = /^(commit|cherry-pick|revert|am)\b/;
const STARTED_AFRESH = /^(reset|branch):/;

/** Whether the branch has commits of its own, and all of them are in the base. */
export async function isIntegrated(repo: Repository): Promise<boolean | null> {
  const [{ branch, commit, rebasing }, { base }] = await Promise.all([
    readHead(repo),
    readRefs(repo),
  ]);
  if (!base) return null;
  if (commit === null || rebasing !== undefined || branch === base.branch) return false;
  const distance = await distanceToBase(repo);
  if (distance?.ahead) {
    const key = `changes of ${commit} in ${base.commit}`;
    return perHistory(repo, key, () => baseHasChanges(repo, commit, base.commit));
  }
  const own = branch === null ? undefined : await hasOwnCommits(repo, branch, commit);
  return own ?? (commit !== base.commit && (await cameInByMerge(repo, commit, base.commit)));
}

/**
 * The graph cannot tell a new branch from one that the base was fast-forwarded to; the reflog can.
 * Undefined where it has nothing to say, as for a branch that was made elsewhere and fetched.
 */
async function hasOwnCommits(
  repo: Repository,
  branch: string,
  commit: string,
): Promise<boolean | undefined> {
  const moves = await readReflog(repo, `refs/heads/${branch}`);
  const start = moves.findIndex(({ reason }) => STARTED_AFRESH.test(reason));
  const counts = (index: number, here: boolean) => here || start < 0 || index < start;
  if (
    moves.some(
      ({ to, reason }, index) => counts(index, to === commit) && MADE_A_COMMIT.test(reason),
    )
  )
    return true;
  const origin = moves.at(-1)?.reason ?? "";
  return origin.startsWith("branch: Created from ") && !origin.endsWith(`/${branch}`)
    ? false
    : undefined;
}

/** Newest first. Git is asked only where the log is no plain file, as with reftable. */
async function readReflog(
  repo: Repository,
  ref: string,
): Promise<{ to: string; reason: string }[]> {
  const file = await readGitFile(repo, repo.commonDir, "logs", ref).catch(() => undefined);
  const args = ["log", "--walk-reflogs", "--no-show-signature", "--format=- %H %x09%gs", ref, "--"];
  const lines = file?.split("\n").reverse() ?? (await tryGit(repo, args)).stdout.split("\n");
  return lines.filter(Boolean).map((line) => {
    const [, to = "", reason = ""] = /^\S+ (\S+)[^\t]*\t(.*)/.exec(line) ?? [];
    return { to, reason };
  });
}

/** Whether the commit is in the base through a merge, rather than on the base's own line. */
async function cameInByMerge(repo: Repository, commit: string, base: string): Promise<boolean> {
  const line = await gitLines(repo, [
    "rev-list",
    "--first-parent",
    "--parents",
    `${commit}..${base}`,
    "--",
  ]);
  return line.at(-1)?.split(" ")[1] !== commit;
}
