import {
  permanentError,
  stackFacts,
  type PreviousFacts,
  type PullRequestFacts,
} from "fleetmeta/plugin";
import * as z from "zod";
import { stateOf, pullInfo, type Api, type Rules, type PullInfo } from "./api.js";
import { checkFacts, readStatuses, checksVerdict, toRegExp, type CommitStatus } from "./checks.js";
import type { Pull } from "./search.js";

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
    ...checkFacts(statuses, rules, pull),
    ...(await reviewFacts(reviews, rules, pull)),
    ...(await baseFacts(pull, rules)),
  };
  if (!mergeable) return facts;
  const review = facts.pull_request_review;
  return {
    ...facts,
    pull_request_mergeable: mergeable,
    pull_request_base_commit: pull.info.base.sha,
    pull_request_merge_state: await mergeStateOf(api, pull, { mergeable, review, statuses, rules }),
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

type Mergeable = "mergeable" | "conflicting" | "unknown";

/** How long the server is given to try a merge, in milliseconds. */
const TIME_TO_CHECK = 5000;

const isBehind = ({ merge_base, base }: PullInfo) => merge_base !== base.sha;

/**
 * The server's `mergeable` is false for a conflict, for any draft, and while it tries the merge. So
 * a conflict is believed only when the answer has stayed false for a while, against one commit of
 * the base: each move of the base starts another attempt.
 */
export async function readMergeable(
  api: Api,
  pull: Pull,
  previous: PreviousFacts,
): Promise<Mergeable> {
  if (pull.info.mergeable) return "mergeable";
  if (pull.draft) return "unknown";
  // For a pull request that has been quiet for days, only a request of its own starts the attempt.
  const info = await api.get(`${pull.repository.path}/pulls/${pull.number}`, pullInfo);
  if (info.head.sha !== pull.headCommit) return "unknown";
  if (info.mergeable) return "mergeable";

  const { pull_request_mergeable: before, pull_request_draft: draft } = previous;
  if (!isBehind(info) || !before || before.value === "mergeable") return "unknown";
  if (draft?.value !== false) return "unknown";
  if (before.value === "conflicting") return "conflicting";
  const { pull_request_base_commit: base } = previous;
  if (base?.value !== info.base.sha) return "unknown";
  const falseSince = Math.max(before.since, draft.since, base.since);
  return Date.now() - falseSince >= TIME_TO_CHECK ? "conflicting" : "unknown";
}

interface Obstacles {
  mergeable: Mergeable;
  /** The value of `pull_request_review`. */
  review: unknown;
  statuses: CommitStatus[];
  rules: Rules | undefined;
}

/** The server gives no verdict on merging, so this follows its rules. It is `clean` only if all are known. */
async function mergeStateOf(
  api: Api,
  pull: Pull,
  { mergeable, review, statuses, rules }: Obstacles,
): Promise<string | Error> {
  if (pull.draft) return "draft";
  if (pull.repository.info.archived) return "blocked";
  if (mergeable !== "mergeable") return mergeable === "conflicting" ? "dirty" : "unknown";
  // The server refuses a branch that its base already holds.
  if (pull.info.merge_base === pull.headCommit) return "blocked";
  if (rules?.block_on_outdated_branch && isBehind(pull.info)) return "behind";
  if (review === "review_required" || review === "changes_requested") return "blocked";
  const checks = await checksVerdict(api, statuses, rules);
  if (checks !== "clean") return checks;
  if (await changesProtectedFile(api, pull, rules)) return "blocked";
  if (await hasOpenDependency(api, pull)) return "blocked";
  if (rules?.partlyHidden) {
    return permanentError(
      `only an administrator's token may read all the rules that protect ${pull.base}`,
    );
  }
  if (!rules?.require_signed_commits) return "clean";
  return permanentError(
    `${pull.base} needs a signed merge, and the server does not say whether it would sign`,
  );
}

const files = z.array(z.object({ filename: z.string(), previous_filename: z.string().optional() }));
const issues = z.array(z.object({ state: z.string() }));

/** The patterns ignore case, and their `*` stops at a dot as it does at a slash. */
async function changesProtectedFile(api: Api, { repository, number }: Pull, rules?: Rules) {
  const globs = rules?.protected_file_patterns?.toLowerCase().split(";") ?? [];
  const patterns = globs.flatMap((glob) => (glob.trim() ? toRegExp(glob.trim(), "[^./]") : []));
  if (patterns.length === 0) return false;
  const changed = await api.all(`${repository.path}/pulls/${number}/files`, files, "changed files");
  return changed
    .flatMap(({ filename, previous_filename }) => [filename, previous_filename || filename])
    .some((path) => patterns.some((pattern) => pattern.test(path.toLowerCase())));
}

async function hasOpenDependency(api: Api, { repository, number }: Pull): Promise<boolean> {
  const path = `${repository.path}/issues/${number}/dependencies?limit=50`;
  return (await api.findOnIssue(path, issues))?.some(({ state }) => state === "open") ?? false;
}

const review = z.object({
  id: z.number(),
  /** Null for a request to a team. */
  user: z.object({ id: z.number(), login: z.string() }).nullable(),
  state: z.string(),
  body: z.string(),
  html_url: z.string(),
  comments_count: z.number(),
  commit_id: z.string(),
  /** Whether its author may approve. Only the newest of an author's entries keeps the mark. */
  official: z.boolean(),
  dismissed: z.boolean(),
  stale: z.boolean(),
});

type Review = z.infer<typeof review>;

/** Verdicts, comments and requests for a review, oldest first. */
export async function readReviews(api: Api, { repository, number }: Pull): Promise<Review[]> {
  const all = await api.all(
    `${repository.path}/pulls/${number}/reviews`,
    z.array(review),
    "reviews",
  );
  return all.sort((a, b) => a.id - b.id);
}

async function reviewFacts(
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
export async function countedVerdicts(reviews: Review[], { repository }: Pull): Promise<Review[]> {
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
