import { permanentError, type ForgeClient, type PullRequest } from "fleetmeta/plugin";
import type { History } from "./history.js";
import type { Head, Target } from "./target.js";

/** What matching one workspace's branch works with. */
export interface Matching {
  target: Target;
  /** The local commit. */
  commit: string;
  /** The URL of the pull request that this very commit was matched to before. */
  earlier: unknown;
  history: History;
  client: ForgeClient;
  headRef: string;
}

/** A pull request whose head branch has the right name and repository. */
interface Candidate {
  pull: PullRequest;
  /** Whether its repository is one that the branch is known to be pushed to. */
  ours: boolean;
}

/** How many closed or merged pull requests to compare with the branch; each starts git processes. */
const FINISHED_TO_TRY = 3;
const STATES = ["OPEN", "CLOSED", "MERGED"];
const COMMIT_ID = /^[0-9a-f]{40,64}$/;

/** The branch's pull request: an open one, or else a closed or merged one with its commits. */
export async function matchPull(matching: Matching): Promise<PullRequest | undefined> {
  const { target, commit, client, headRef } = matching;
  if (target.number) return checked(await client.get(target.base.name, target.number));

  const finished: Candidate[] = [];
  for (const head of target.heads) {
    for (const candidate of await candidatesOf(head, matching)) {
      const { pull, ours } = candidate;
      if (pull.state !== "OPEN") finished.push(candidate);
      else if (ours || (await matchesCommits(pull, matching))) return pull;
    }
  }
  const exact = finished.find(({ pull }) => pull.headCommit === commit);
  if (exact) return exact.pull;

  let unconfirmed: PullRequest | undefined;
  for (const { pull, ours } of finished.slice(0, FINISHED_TO_TRY)) {
    const verdict = await matchesCommits(pull, matching);
    if (verdict) return pull;
    if (verdict === undefined && ours) unconfirmed ??= pull;
  }
  if (!unconfirmed) return undefined;
  const { number, state } = unconfirmed;
  const ref = headRef.replace("N", String(number)).replace(/^refs\//, "");
  throw permanentError(
    `unconfirmed: ${state.toLowerCase()} pull request #${number} has this branch's name, ` +
      `but its last commit is not here; fetch ${ref} to settle it`,
  );
}

/** A plugin's answer is not taken on trust: a state decides the match, and git gets the commit ids. */
function checked(pull: PullRequest): PullRequest {
  const { headCommit, mergeCommit, number, state } = pull;
  if (!STATES.includes(state)) {
    throw new Error(`the state of pull request #${number} must be one of ${STATES.join(", ")}`);
  }
  if (COMMIT_ID.test(headCommit) && (!mergeCommit || COMMIT_ID.test(mergeCommit))) return pull;
  throw new Error(`pull request #${number} has a malformed commit id`);
}

/** The pull requests from one head, those from our own repositories first. */
async function candidatesOf(head: Head, matching: Matching): Promise<Candidate[]> {
  const { branch, repositories, others } = head;
  const repository = matching.target.base.name;
  const sources = [...repositories, ...others];
  const searchParent = repositories.includes(repository);
  const search = { repository, branch, commit: matching.commit, sources, searchParent };
  const { pulls, defaultBranch } = await matching.client.find(search);
  if (!Array.isArray(pulls)) throw new Error("a forge's find must return { pulls }");
  if (head.home && branch === defaultBranch) return [];

  const comesFrom = ({ source }: PullRequest, names: string[]) =>
    names.includes(source?.toLowerCase() ?? "");
  const found = pulls
    // A default branch is reused for many pull requests, so ignore the closed and merged ones.
    .filter(({ state }) => state === "OPEN" || branch !== defaultBranch)
    .filter((pull) => comesFrom(pull, sources))
    .map((pull) => ({ pull: checked(pull), ours: comesFrom(pull, repositories) }))
    .sort((a, b) => Number(b.ours) - Number(a.ours));
  return found.length > 0 && head.inheritedFrom ? withoutInherited(found, head, matching) : found;
}

/** Drops a tracked branch's pull requests where the local branch merely started from that branch. */
async function withoutInherited(
  found: Candidate[],
  { branch, inheritedFrom = "" }: Head,
  { commit, history }: Matching,
): Promise<Candidate[]> {
  if (await history.isPushed()) return [];
  const atThisCommit = found.filter(({ pull }) => pull.headCommit === commit);
  if (atThisCommit.length > 0 || (await history.hasBranch(branch))) return atThisCommit;

  const origins = await history.origins();
  if (origins.names.includes(branch)) return found;
  const kept: Candidate[] = [];
  for (const candidate of found) {
    const shared =
      (await history.sharedWith(candidate.pull.headCommit)) ??
      (await history.sharedWith(inheritedFrom));
    if (shared === undefined || origins.commits.includes(shared)) kept.push(candidate);
  }
  return kept;
}

/**
 * Whether the pull request is for this branch's commits, rather than for another branch of the same
 * name. Undefined when the commits needed to tell have not been fetched.
 */
async function matchesCommits(pull: PullRequest, matching: Matching): Promise<boolean | undefined> {
  const { commit, earlier, history, client } = matching;
  if (pull.headCommit === commit || pull.url === earlier) return true;
  if (pull.mergeCommit && (await history.contains(pull.mergeCommit))) return false;
  const descends = await history.contains(pull.headCommit);
  if (descends) return true;
  // Someone may have added commits on the forge that were never fetched.
  return (await client.commitsOf?.(pull))?.includes(commit) || descends;
}
