import { failureError, type FieldError } from "fleetmeta/plugin";
import { readBase } from "./base.js";
import { readConfig } from "./config.js";
import { readHead } from "./head.js";
import { perHistory, readRefs, resolveRef } from "./refs.js";
import { fetchAllCommand, remotesOf, upstreamOf } from "./remotes.js";
import { perRepository, readGitFile, git, gitLines, type Repository } from "./repository.js";
import { readStatus, type Distance } from "./status.js";

const INCOMPLETE_CLONE = "incomplete_clone";

/** A shallow or partial clone lacks the history or files that an answer needs. */
export function incompleteClone(message: string, command: string): Error {
  return failureError({ code: INCOMPLETE_CLONE, message, remedy: `run: ${command}` });
}

export function isIncompleteClone(error: unknown): boolean {
  return (error as Partial<FieldError>).failure?.code === INCOMPLETE_CLONE;
}

function notFetchedError(missing: string, remote: string): Error {
  const message = `this clone keeps no copy of ${missing}`;
  return failureError({ code: "not_fetched", message, remedy: `run: ${fetchAllCommand(remote)}` });
}

/** The subject and time of the checked-out commit. */
export async function readLastCommit(
  repo: Repository,
): Promise<{ subject: string; at: string } | undefined> {
  const { commit } = await readHead(repo);
  if (commit === null) return undefined;
  return perHistory(repo, `commit ${commit}`, async () => {
    const args = ["rev-list", "-1", "--encoding=UTF-8", "--format=%ct%n%s", commit, "--"];
    const [, seconds, subject = ""] = (await git(repo, args)).split("\n");
    return { subject, at: new Date(Number(seconds) * 1000).toISOString() };
  });
}

/** Undefined without an upstream, or when it is gone. */
export async function distanceToUpstream(repo: Repository): Promise<Distance | undefined> {
  const [status, { branch }] = await Promise.all([readStatus(repo), readHead(repo)]);
  const { distance } = status;
  const exact =
    distance && (distance.ahead + distance.behind === 0 || !(await shallowCommits(repo)));
  if (exact) return distance;

  const upstream = upstreamOf(await readConfig(repo), branch);
  if (!upstream) return undefined;
  if (upstream.ref === undefined) throw notFetchedError(upstream.name, upstream.remote);
  // On a branch, no distance means that the upstream is gone. During a rebase, status has no branch.
  if (!distance && status.branch !== null) return undefined;
  const [own, theirs] = await Promise.all([
    sharedRef(repo, `refs/heads/${branch}`),
    sharedRef(repo, upstream.ref),
  ]);
  return own && theirs ? compare(repo, own, theirs) : undefined;
}

/** Whether the branch's upstream has been deleted; null without an upstream. */
export async function isUpstreamGone(repo: Repository): Promise<boolean | null> {
  const [config, { branch }] = await Promise.all([readConfig(repo), readHead(repo)]);
  const upstream = upstreamOf(config, branch);
  if (!upstream) return null;
  if (upstream.ref === undefined) throw notFetchedError(upstream.name, upstream.remote);
  if (upstream.ref.startsWith("refs/remotes/")) {
    return !(await readRefs(repo)).remoteRefs.has(upstream.ref);
  }
  return (await sharedRef(repo, upstream.ref)) === undefined;
}

export async function distanceToBase(repo: Repository): Promise<Distance | undefined> {
  const [{ commit, rebasing }, base] = await Promise.all([readHead(repo), readBase(repo)]);
  return commit !== null && base ? compare(repo, rebasing ?? commit, base.commit) : undefined;
}

/** How many commits are on no remote; null without a remote. */
export async function countUnpushed(repo: Repository): Promise<number | null> {
  const [config, head] = await Promise.all([readConfig(repo), readHead(repo)]);
  const remotes = remotesOf(config);
  const [remote] = remotes;
  if (!remote) return null;
  const { remoteTips } = await readRefs(repo);
  const tips = [head.commit ?? [], head.rebasing ?? []]
    .flat()
    .filter((tip) => !remoteTips.has(tip));
  if (tips.length === 0) return 0;
  if (remotes.every(({ name }) => config.all(`remote.${name}.fetch`).length === 0)) {
    throw notFetchedError("its remote's branches", remote.name);
  }

  // During a rebase, a commit and its copy are the same work, so take the larger count, not the sum.
  const count = Math.max(...(await Promise.all(tips.map((tip) => countNotOnRemotes(repo, tip)))));
  const upstream = upstreamOf(config, head.branch);
  if (count > 0 && upstream && upstream.ref === undefined)
    throw notFetchedError(upstream.name, upstream.remote);
  return count;
}

function countNotOnRemotes(repo: Repository, tip: string): Promise<number> {
  return perHistory(repo, `unpushed ${tip}`, async () => {
    await readRefs(repo);
    return (await listCommits(repo, [tip, "--not", "--remotes"])).length;
  });
}

export function compare(repo: Repository, own: string, theirs: string): Promise<Distance> {
  if (own === theirs) return Promise.resolve({ ahead: 0, behind: 0 });
  return perHistory(repo, `distance ${own}...${theirs}`, async () => {
    const commits = await listCommits(repo, ["--left-right", `${own}...${theirs}`]);
    const ahead = commits.filter((commit) => commit.startsWith("<")).length;
    return { ahead, behind: commits.length - ahead };
  });
}

/** Lists commits. Throws if the list reaches a shallow clone's boundary, where a count would be wrong. */
async function listCommits(repo: Repository, range: string[]): Promise<string[]> {
  const boundary = await shallowCommits(repo);
  const commits = await gitLines(repo, ["rev-list", ...range, "--"]);
  if (boundary && commits.some((commit) => boundary.has(commit.replace(/^[<>]/, "")))) {
    throw incompleteClone("no merge base in this shallow clone", "git fetch --unshallow");
  }
  return commits;
}

export function shallowCommits(repo: Repository): Promise<Set<string> | undefined> {
  return perRepository(repo, "shallow", async () => {
    const text = await readGitFile(repo, repo.commonDir, "shallow");
    return text ? new Set(text.split("\n")) : undefined;
  });
}

export function sharedRef(repo: Repository, ref: string): Promise<string | undefined> {
  return perRepository(repo, `ref ${ref}`, () => resolveRef(repo, ref));
}
