import { readHead } from "./head.js";
import { distanceToBase } from "./history.js";
import { baseHasChanges } from "./patches.js";
import { perHistory, readRefs } from "./refs.js";
import { readGitFile, type Repository } from "./repository.js";
import { gitLines, tryGit } from "./run.js";

/** One entry of a reflog. */
interface Move {
  to: string;
  reason: string;
}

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
  if (distance?.ahead) return wasCopied(repo, commit, base.commit);

  // The graph cannot tell a new branch from one that the base was fast-forwarded to; the reflog can.
  const moves = branch === null ? [] : await readReflog(repo, `refs/heads/${branch}`);
  const own = latestOwnCommit(moves, commit);
  if (own === commit) return true;
  // The branch has moved on since, and a rebase may have thrown that commit away.
  if (own !== undefined && (await reached(repo, own, base.commit))) return true;

  const origin = moves.at(-1)?.reason ?? "";
  const madeHere = origin.startsWith("branch: Created from ") && !origin.endsWith(`/${branch}`);
  if ((own === undefined && madeHere) || commit === base.commit) return false;
  return cameInByMerge(repo, commit, base.commit);
}

/** The latest commit that was made on the branch, and not abandoned by a reset. */
function latestOwnCommit(moves: readonly Move[], head: string): string | undefined {
  const start = moves.findIndex(({ reason }) => STARTED_AFRESH.test(reason));
  const counts = (to: string, index: number) => to === head || start < 0 || index < start;
  return moves.find(({ to, reason }, index) => counts(to, index) && MADE_A_COMMIT.test(reason))?.to;
}

async function reached(repo: Repository, commit: string, base: string): Promise<boolean> {
  const { exitCode } = await tryGit(repo, ["merge-base", "--is-ancestor", commit, base]);
  return exitCode === 0 || wasCopied(repo, commit, base);
}

function wasCopied(repo: Repository, commit: string, base: string): Promise<boolean> {
  const key = `changes of ${commit} in ${base}`;
  return perHistory(repo, key, () => baseHasChanges(repo, commit, base));
}

/** Newest first. Git is asked only where the log is no plain file, as with reftable. */
async function readReflog(repo: Repository, ref: string): Promise<Move[]> {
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
