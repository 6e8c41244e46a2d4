// The commit graph does not say on which branch a commit was made, but the reflog does.
import type { Json } from "fleetmeta/plugin";
import { readConfig } from "./config.js";
import { readHead } from "./head.js";
import { gitLines, readGitFile, tryGit, type Repository } from "./repository.js";

/** Newest entry first. */
export type Reflog = readonly { to: string; reason: string }[];

/** What a move of a ref did, by the reason that git logs for it. The first match holds. */
const EFFECTS = [
  ["amend", /^commit \(amend\)/],
  ["commit", /^(commit\b|cherry-pick(?!: fast-forward$)|revert\b|am:)/],
  ["merge", /^(merge|pull)\b.*: Merge made by/],
  ["copy", /^(rebase|pull)\b.*?\((pick|edit|continue|fixup)\): /],
  ["reword", /^(rebase|pull)\b.*?\((reword|squash)\): /],
  ["rebase", /^(rebase|pull)\b.*?\(finish\): \S+ onto /],
  ["reset", /^reset:|^rebase\b[^:]*\(abort\)/],
] as const;

const RENAMED = /^Branch: renamed refs\/heads\/(\S+) to /;
const REBASED_ONTO = /^rebase\b.*\(finish\): \S+ onto (\w+)$/;
const STARTED_AFRESH = /^(reset|branch):/;
const CHECKOUT = /^checkout: moving from (\S+) to (\S+)$/;
const COMMIT_ID = /^[0-9a-f]{40,}$/;

/** Null for a move to a commit that was there already, such as a checkout or a fast-forward. */
function effectOf({ to, reason }: Reflog[number]) {
  const effect = EFFECTS.find(([, pattern]) => pattern.test(reason))?.[0] ?? null;
  // A rebase that ends on the commit that it is onto made none.
  return effect === "rebase" && reason.endsWith(to) ? null : effect;
}

/** Every commit that came into being on a branch, or for null in the checkout, copies included. */
export async function commitsMadeOn(repo: Repository, branch: string | null): Promise<string[]> {
  const made = (await readEntries(repo, branch)).filter((entry) => {
    const effect = effectOf(entry);
    return effect !== null && effect !== "reset";
  });
  return [...new Set(made.map(({ to }) => to))];
}

/** The commits that were made on the checked-out branch, and its earlier names. */
export async function readBranchOrigins(repo: Repository) {
  const { branch } = await readHead(repo);
  if (branch === null) return { commits: [], names: [] };
  const entries = await readEntries(repo, branch);
  const names = entries.flatMap(({ reason }) => RENAMED.exec(reason)?.[1] ?? []);
  return { commits: await commitsMadeOn(repo, branch), names };
}

/** The commits that the checked-out branch was cut from or rebased onto, and that were not made here. */
export async function readInheritedStarts(repo: Repository): Promise<string[]> {
  const { branch } = await readHead(repo);
  const [reflog, made] = await Promise.all([readReflog(repo, branch), commitsMadeOn(repo, null)]);
  const cut = wasCreatedLocally(reflog, branch) ? reflog.slice(-1).map(({ to }) => to) : [];
  const onto = reflog.flatMap(({ reason }) => REBASED_ONTO.exec(reason)?.[1] ?? []);
  return [...cut, ...onto].filter((commit) => !made.includes(commit));
}

/** The moves of HEAD, oldest first, each with the commit that it arrived at. Null without a reflog. */
export async function readMoves(repo: Repository): Promise<Json> {
  // Git reads the log, in files that are not watched.
  repo.workspace.expireAt(0);
  if ((await readHead(repo)).commit === null) return [];
  const format = ["%H", "%P", "%ct", "%at %ae", "%s", "%gs"].join("%x00");
  const style = ["--no-show-signature", "--encoding=UTF-8", `--format=${format}`];
  const lines = await gitLines(repo, ["log", "--walk-reflogs", ...style, "HEAD", "--"]);
  if (lines.length === 0 && (await tryGit(repo, ["reflog", "exists", "HEAD"])).exitCode !== 0)
    return null;
  return lines.reverse().map((line) => {
    const [commit = "", parents = "", seconds, authorship = "", subject = "", reason = ""] =
      line.split("\0");
    const effect = effectOf({ to: commit, reason });
    return {
      commit,
      parents: parents.split(" "),
      time: Number(seconds) * 1000,
      authorship,
      subject,
      effect,
    };
  });
}

/** A branch's reflog, or for null that of HEAD since it was detached. */
export async function readReflog(repo: Repository, branch: string | null): Promise<Reflog> {
  const entries = await readEntries(repo, branch);
  return branch === null ? sinceCheckout(entries) : entries;
}

/** Where the checkout committed, if it then made this branch of those commits. */
export async function madeBeforeBranch(
  repo: Repository,
  branch: string,
  reflog: Reflog,
): Promise<"detached" | "on a branch" | undefined> {
  const first = reflog.at(-1);
  if (first?.reason !== "branch: Created from HEAD") return undefined;
  if (reflog.slice(0, -1).some(({ reason }) => STARTED_AFRESH.test(reason))) return undefined;
  const head = await readEntries(repo, null);
  const index = head.findLastIndex(
    ({ to, reason }) => to === first.to && CHECKOUT.exec(reason)?.[2] === branch,
  );
  const [, from] = CHECKOUT.exec(head[index]?.reason ?? "") ?? [];
  if (!from || !latestOwnCommit(sinceCheckout(head.slice(index + 1)), first.to)) return undefined;
  return from === first.to ? "detached" : "on a branch";
}

/** Each commit at which the checkout left a detached HEAD that it had committed on. */
export async function detachedTipsLeft(repo: Repository): Promise<string[]> {
  const entries = await readEntries(repo, null);
  return entries.flatMap(({ to, reason }, index) => {
    const [, from = "", target = ""] = CHECKOUT.exec(reason) ?? [];
    const becameBranch = to === from && !COMMIT_ID.test(target);
    if (!COMMIT_ID.test(from) || becameBranch) return [];
    return latestOwnCommit(sinceCheckout(entries.slice(index + 1)), from) ? from : [];
  });
}

/** The branches that the checkout has been on, under any name, and its commits if it was ever detached. */
export async function readPast(repo: Repository) {
  const [{ branch }, { names }, entries] = await Promise.all([
    readHead(repo),
    readBranchOrigins(repo),
    readEntries(repo, null),
  ]);
  const left = entries.flatMap(({ reason }) => CHECKOUT.exec(reason)?.[1] ?? []);
  const wasDetached = branch === null || left.some((name) => COMMIT_ID.test(name));
  return {
    branches: new Set([branch, ...names, ...left]),
    commits: new Set(wasDetached ? entries.map(({ to }) => to) : []),
  };
}

function sinceCheckout(entries: Reflog): Reflog {
  const checkout = entries.findIndex(({ reason }) => reason.startsWith("checkout:"));
  return checkout < 0 ? entries : entries.slice(0, checkout);
}

async function readEntries(repo: Repository, branch: string | null): Promise<Reflog> {
  return (await readLines(repo, branch)).filter(Boolean).map((line) => {
    const [, to = "", reason = ""] = /^\S+ (\S+)[^\t]*\t?(.*)/.exec(line) ?? [];
    return { to, reason };
  });
}

/** Runs git only when the log is not a small plain file, as with reftable. */
async function readLines(repo: Repository, branch: string | null): Promise<string[]> {
  const [dir, ref] =
    branch === null ? [repo.gitDir, "HEAD"] : [repo.commonDir, `refs/heads/${branch}`];
  const file = await readGitFile(repo, dir, "logs", ref).catch(() => null);
  if (typeof file === "string") return file.split("\n").reverse();
  const inFiles = (await readConfig(repo)).get("extensions.refstorage") !== "reftable";
  if (file === undefined && inFiles) return [];
  const args = ["log", "--walk-reflogs", "--no-show-signature", "--format=- %H %x09%gs", ref, "--"];
  return (await tryGit(repo, args)).stdout.split("\n");
}

/** The latest commit that was made on the branch, and not abandoned by a reset. */
export function latestOwnCommit(reflog: Reflog, head: string): string | undefined {
  // A merge or a rebase adds no work of the branch's own.
  const isCommit = (entry: Reflog[number]) => ["commit", "amend"].includes(effectOf(entry) ?? "");
  const own = withoutAbandoned(reflog).find(isCommit);
  return (own ?? reflog.find((entry) => entry.to === head && isCommit(entry)))?.to;
}

/** A reset to where the branch once was abandons only what came since. Any other abandons it all. */
function withoutAbandoned(reflog: Reflog): Reflog {
  const kept = [];
  let resumeAt: string | undefined;
  for (const entry of reflog) {
    if (resumeAt !== undefined && entry.to !== resumeAt) continue;
    resumeAt = STARTED_AFRESH.test(entry.reason) ? entry.to : undefined;
    kept.push(entry);
  }
  return kept;
}

/** Whether the branch began here, and not as the checkout of a remote branch of the same name. */
export function wasCreatedLocally(reflog: Reflog, branch: string | null): boolean {
  const origin = reflog.at(-1)?.reason ?? "";
  return origin.startsWith("branch: Created from ") && !origin.endsWith(`/${branch}`);
}
