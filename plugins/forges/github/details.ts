import type { PullRequestFacts } from "fleetmeta/plugin";
import * as z from "zod";
import { BASE, base, baseFacts } from "./base.js";
import { commitId, type Pull } from "./candidates.js";
import { checkFacts, headCommit, headCommitSelection } from "./head-commit.js";
import { failureUnder, onPull, optional, type Answer, type Ask } from "./query.js";
import { countUnresolved, reviewFacts, REVIEWS, reviews, THREADS, threads } from "./reviews.js";

/** Costly for GitHub to compute, and meaningless once a pull request is closed or merged. */
const WHILE_OPEN = `mergeable mergeStateStatus ${optional("isInMergeQueue")}
  autoMergeRequest { enabledAt } ${THREADS}`;

const details = z.object({
  ...base.shape,
  ...headCommit.shape,
  ...reviews.shape,
  ...threads.shape,
  headRefOid: commitId,
  mergeable: z.string().optional(),
  mergeStateStatus: z.string().optional(),
  isInMergeQueue: z.boolean().optional(),
  autoMergeRequest: z.object({}).nullish(),
});

/** A pull request's details. When GitHub refuses part of the query, only those fields fail. */
export async function describePull(ask: Ask, pull: Pull): Promise<PullRequestFacts> {
  const open = pull.state === "OPEN";
  const selection = `headRefOid ${BASE} ${REVIEWS} ${headCommitSelection(pull)}
    ${open ? WHILE_OPEN : ""}`;
  const answer = await ask({ ...onPull(pull, selection, { after: null }), costly: true }, details);
  const [checks, unresolved] = await Promise.all([
    checkFacts(ask, pull, answer),
    countUnresolved(ask, pull, answer).catch((error: unknown) => error as Error),
  ]);
  return {
    // A push may have come between the two requests.
    pull_request_head_commit: answer.data.headRefOid,
    pull_request_unresolved_threads: unresolved,
    ...checks,
    ...baseFacts(answer),
    ...reviewFacts(answer),
    ...(open && mergeFacts(answer)),
  };
}

function mergeFacts(answer: Answer<z.infer<typeof details>>): PullRequestFacts {
  const { mergeable, mergeStateStatus, isInMergeQueue, autoMergeRequest } = answer.data;
  // Until GitHub has tried the merge, its state is left over from an earlier commit.
  const state = mergeable === "UNKNOWN" ? mergeable : mergeStateStatus;
  const queued = Boolean(isInMergeQueue) || Boolean(autoMergeRequest);
  return {
    pull_request_mergeable: mergeable?.toLowerCase(),
    pull_request_merge_state: state?.toLowerCase(),
    pull_request_queued: queued || (failureUnder(answer, "autoMergeRequest") ?? false),
    pull_request_auto_merge: queued && isInMergeQueue === false,
  };
}
