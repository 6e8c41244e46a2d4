import { stackFacts, permanentError, type PullRequestFacts } from "fleetmeta/plugin";
import * as z from "zod";
import { failureUnder, onPull, optional, listOf, pageInfo, type Answer, type Ask } from "./api.js";
import { checkFacts, headCommit, headCommitSelection } from "./checks.js";
import { commitId, type Pull } from "./search.js";

const BASE = `baseRefName repository { defaultBranchRef { name } }
  baseRef { refUpdateRule { allowsDeletions }
    ${optional("rules", "(first: 50) { nodes { type } }")}
    associatedPullRequests(first: 10, orderBy: { field: CREATED_AT, direction: DESC }) {
      nodes { number state } } }`;

const baseRef = z.object({
  refUpdateRule: z.object({ allowsDeletions: z.boolean() }).nullable(),
  rules: listOf(z.object({ type: z.string() })).nullish(),
  associatedPullRequests: listOf(
    z.object({ number: z.number(), state: z.enum(["OPEN", "CLOSED", "MERGED"]) }),
  ),
});

const base = z.object({
  baseRefName: z.string(),
  repository: z.object({ defaultBranchRef: z.object({ name: z.string() }).nullable() }),
  /** Null once the branch is deleted. */
  baseRef: baseRef.nullable(),
});

/** Anyone may review a public repository, but only a writer's review counts. */
const REVIEWS = `reviewDecision
  latestOpinionatedReviews(first: 100, writersOnly: true) {
    nodes { state author { login } commit { oid } } }
  reviewRequests(first: 100) { nodes { requestedReviewer { ... on Actor { login } } } }`;

const THREADS = `reviewThreads(first: 100, after: $after) {
  pageInfo { hasNextPage endCursor } nodes { isResolved } }`;

const MAX_PAGES = 10;

const person = z.object({ login: z.string().optional() }).nullable();
const review = z.object({
  state: z.string(),
  author: person,
  commit: z.object({ oid: z.string() }).nullable(),
});

const reviews = z.object({
  reviewDecision: z.string().nullable(),
  latestOpinionatedReviews: listOf(review).nullable(),
  reviewRequests: listOf(z.object({ requestedReviewer: person })).nullable(),
});

const threads = z.object({
  reviewThreads: listOf(z.object({ isResolved: z.boolean() }))
    .extend({ pageInfo })
    .optional(),
});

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

/** Whether the base is lasting, or a parent's branch in a stack. */
function baseFacts(answer: Answer<z.infer<typeof base>>): PullRequestFacts {
  const { baseRefName, repository, baseRef: ref } = answer.data;
  const facts = (lasting: boolean | Error, parent: Error | null = null) => ({
    pull_request_base: baseRefName,
    pull_request_base_lasting: lasting,
    pull_request_stacked_on: parent,
  });
  if (baseRefName === repository.defaultBranchRef?.name || (ref && isProtected(ref))) {
    return facts(true);
  }
  const failure = failureUnder(answer, ref ? "associatedPullRequests" : "baseRef");
  if (failure) return facts(failure, failure);
  if (!ref) return facts(false);

  const pulls = ref.associatedPullRequests.nodes?.filter((pull) => pull !== null) ?? [];
  return { pull_request_base: baseRefName, ...stackFacts(baseRefName, pulls) };
}

function isProtected({ refUpdateRule, rules }: z.infer<typeof baseRef>): boolean {
  const byRuleset = rules?.nodes?.some((rule) => rule?.type === "DELETION") ?? false;
  return byRuleset || refUpdateRule?.allowsDeletions === false;
}

type Reviews = Answer<z.infer<typeof reviews> & { headRefOid: string }>;

function reviewFacts(answer: Reviews): PullRequestFacts {
  const decision = decisionOf(answer);
  const answered = decision === "changes_requested" ? areChangesAnswered(answer) : null;
  return {
    pull_request_review: decision,
    pull_request_changes_answered: decision instanceof Error ? decision : answered,
  };
}

/** GitHub sets `reviewDecision` only where reviews are required. Otherwise use the latest reviews. */
function decisionOf(answer: Reviews): string | null | Error {
  const { reviewDecision, latestOpinionatedReviews } = answer.data;
  if (reviewDecision) return reviewDecision.toLowerCase();
  const states = latestOpinionatedReviews?.nodes?.map((each) => each?.state) ?? [undefined];
  return (
    failureUnder(answer, "reviewDecision") ??
    (states.includes(undefined) ? failureUnder(answer, "latestOpinionatedReviews") : undefined) ??
    ["CHANGES_REQUESTED", "APPROVED"].find((state) => states.includes(state))?.toLowerCase() ??
    null
  );
}

function areChangesAnswered(answer: Reviews): boolean | Error {
  const { latestOpinionatedReviews, reviewRequests, headRefOid } = answer.data;
  const failure =
    failureUnder(answer, "latestOpinionatedReviews") ??
    (reviewRequests ? undefined : failureUnder(answer, "reviewRequests"));
  if (failure) return failure;
  const asked = reviewRequests?.nodes?.flatMap((each) => each?.requestedReviewer?.login ?? []);
  const objections = (latestOpinionatedReviews?.nodes ?? []).flatMap((each) =>
    each?.state === "CHANGES_REQUESTED" ? each : [],
  );
  const isAnswered = ({ author, commit }: z.infer<typeof review>) =>
    commit?.oid !== headRefOid && asked?.includes(author?.login ?? "");
  return objections.length > 0 && objections.every(isAnswered);
}

/** Null when the threads were not asked for. */
async function countUnresolved(
  ask: Ask,
  pull: Pull,
  first: Answer<z.infer<typeof threads>>,
): Promise<number | null> {
  let count = 0;
  let answer = first;
  for (let pages = 1; ; pages++) {
    const failure = failureUnder(answer, "reviewThreads");
    if (failure) throw failure;
    const page = answer.data.reviewThreads;
    if (!page) return null;
    count += page.nodes?.filter((thread) => thread?.isResolved === false).length ?? 0;
    if (!page.pageInfo.hasNextPage) return count;
    if (pages === MAX_PAGES) throw permanentError(`more than ${100 * MAX_PAGES} review threads`);
    answer = await ask(onPull(pull, THREADS, { after: page.pageInfo.endCursor }), threads);
  }
}
