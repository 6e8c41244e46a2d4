import type { PullRequestFacts } from "fleetmeta/plugin";
import * as z from "zod";
import type { Api } from "./api.js";
import type { Rules } from "./rules.js";
import type { Pull } from "./search.js";

const review = z.object({
  id: z.number(),
  /** Null for a request to a team. */
  user: z.object({ id: z.number() }).nullable(),
  state: z.string(),
  commit_id: z.string(),
  /** Whether its author may approve. Only the newest of an author's entries keeps the mark. */
  official: z.boolean(),
  dismissed: z.boolean(),
  stale: z.boolean(),
});

export type Review = z.infer<typeof review>;

/** Verdicts, comments and requests for a review, oldest first. */
export async function readReviews(api: Api, { repository, number }: Pull): Promise<Review[]> {
  const all = await api.all(
    `${repository.path}/pulls/${number}/reviews`,
    z.array(review),
    "reviews",
  );
  return all.sort((a, b) => a.id - b.id);
}

export async function reviewFacts(
  reviews: Review[],
  rules: Rules | undefined,
  pull: Pull,
): Promise<PullRequestFacts> {
  const verdicts = await countedVerdicts(reviews, pull);
  const objections = verdicts.filter(({ state }) => state === "REQUEST_CHANGES");
  if (objections.length > 0) {
    const isAnswered = ({ id, user, commit_id }: Review) =>
      commit_id !== pull.headCommit &&
      reviews.some((later) => later.id > id && isRequest(later) && later.user?.id === user?.id);
    return {
      pull_request_review: "changes_requested",
      pull_request_changes_answered: objections.every(isAnswered),
    };
  }

  const approvals = verdicts.filter(
    ({ official, stale }) => official && !(stale && rules?.ignore_stale_approvals),
  );
  const isAwaited =
    approvals.length < (rules?.required_approvals ?? 0) ||
    (rules?.block_on_official_review_requests === true &&
      reviews.some((each) => isRequest(each) && each.official));
  if (isAwaited) return { pull_request_review: "review_required" };
  return { pull_request_review: approvals.length > 0 ? "approved" : null };
}

const isRequest = ({ state }: Review) => state === "REQUEST_REVIEW";

/** Each reviewer's last verdict that stands. Anyone may review a public repository, so not all count. */
async function countedVerdicts(reviews: Review[], { repository }: Pull): Promise<Review[]> {
  const verdicts = reviews.filter(({ state }) => ["APPROVED", "REQUEST_CHANGES"].includes(state));
  const latest = new Map(verdicts.map((verdict) => [verdict.user?.id, verdict]));
  const standing = [...latest.values()].filter(({ dismissed }) => !dismissed);

  const isOfficial = ({ user }: Review) =>
    reviews.some((it) => it.official && it.user?.id === user?.id);
  // Asking again moves the mark to the request, and the reviewer's next comment deletes that.
  const mayHaveLostMark = ({ id, user, state }: Review) =>
    state === "REQUEST_CHANGES" && reviews.some((it) => it.id > id && it.user?.id === user?.id);
  const doubtful = standing.filter((verdict) => !isOfficial(verdict) && mayHaveLostMark(verdict));
  const writers = doubtful.length > 0 ? await repository.writers() : [];
  return [
    ...standing.filter(isOfficial),
    ...doubtful.filter(({ user }) => writers.some(({ id }) => id === user?.id)),
  ];
}
