import { permanentError, type PullRequestFacts } from "fleetmeta/plugin";
import * as z from "zod";
import type { Pull } from "./candidates.js";
import { failureUnder, listOf, onPull, pageInfo, type Answer, type Ask } from "./query.js";

/** Anyone may review a public repository, but only a writer's review counts. */
export const REVIEWS = `reviewDecision
  latestOpinionatedReviews(first: 100, writersOnly: true) {
    nodes { state author { login } commit { oid } } }
  reviewRequests(first: 100) { nodes { requestedReviewer { ... on Actor { login } } } }`;

export const THREADS = `reviewThreads(first: 100, after: $after) {
  pageInfo { hasNextPage endCursor } nodes { isResolved } }`;

const MAX_PAGES = 10;

const person = z.object({ login: z.string().optional() }).nullable();
const review = z.object({
  state: z.string(),
  author: person,
  commit: z.object({ oid: z.string() }).nullable(),
});

export const reviews = z.object({
  reviewDecision: z.string().nullable(),
  latestOpinionatedReviews: listOf(review).nullable(),
  reviewRequests: listOf(z.object({ requestedReviewer: person })).nullable(),
});

export const threads = z.object({
  reviewThreads: listOf(z.object({ isResolved: z.boolean() }))
    .extend({ pageInfo })
    .optional(),
});

type Reviews = Answer<z.infer<typeof reviews> & { headRefOid: string }>;

export function reviewFacts(answer: Reviews): PullRequestFacts {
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
export async function countUnresolved(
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
