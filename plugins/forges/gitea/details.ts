import { stackFacts, type PreviousFacts, type PullRequestFacts } from "fleetmeta/plugin";
import type { Api } from "./api.js";
import { checkFacts, readStatuses } from "./checks.js";
import { mergeStateOf, readMergeable } from "./merging.js";
import { readReviews, reviewFacts } from "./reviews.js";
import type { Rules } from "./rules.js";
import type { Pull } from "./search.js";
import { stateOf } from "./shapes.js";

/** A pull request's checks, reviews and base, and what stands in the way of merging it. */
export async function describePull(
  api: Api,
  pull: Pull,
  previous: PreviousFacts,
): Promise<PullRequestFacts> {
  const [statuses, reviews, rules, mergeable] = await Promise.all([
    readStatuses(api, pull),
    readReviews(api, pull),
    pull.repository.rulesOf(pull.base),
    pull.state === "OPEN" ? readMergeable(api, pull, previous) : undefined,
  ]);
  const facts = {
    ...checkFacts(statuses, pull),
    ...(await reviewFacts(reviews, rules, pull)),
    ...(await baseFacts(pull, rules)),
  };
  if (!mergeable) return facts;
  const review = facts.pull_request_review;
  return {
    ...facts,
    pull_request_mergeable: mergeable,
    pull_request_base_commit: pull.info.base.sha,
    pull_request_merge_state: mergeStateOf(pull, { mergeable, review, statuses, rules }),
  };
}

async function baseFacts(
  { base, repository }: Pull,
  rules: Rules | undefined,
): Promise<PullRequestFacts> {
  const { id, default_branch } = repository.info;
  if (base === default_branch || rules?.protected) return { pull_request_base_lasting: true };
  if (!rules) return { pull_request_base_lasting: false };
  const lists = await Promise.all([repository.list("open"), repository.list("closed")]);
  const fromBase = lists
    .flatMap(({ items }) => items)
    .filter(({ head }) => head.label === base && head.repo?.id === id)
    .map((info) => ({ number: info.number, state: stateOf(info) }));
  return stackFacts(base, fromBase);
}
