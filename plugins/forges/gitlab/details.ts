import { stackFacts, type PullRequestFacts } from "fleetmeta/plugin";
import * as z from "zod";
import { listOf, type Api } from "./api.js";
import { ACCESS, access, PIPELINE, pipeline, pipelineFacts, withoutPipeline } from "./checks.js";
import {
  FIRST_PAGE,
  completeListing,
  LISTING,
  listing,
  stateOf,
  type Pull,
  type Summary,
} from "./search.js";

const OPTIONAL = [
  "approvalsLeft",
  "resolvableDiscussionsCount",
  "resolvedDiscussionsCount",
] as const;

/** The field `mergeable` is avoided: it tries the merge at once, and mixes in drafts and pipelines. */
const mergingSelection = (api: Api) => `mergeStatusEnum detailedMergeStatus autoMergeEnabled
  autoMergeStrategy approvedBy(first: 1) { nodes { id } }
  reviewers { nodes { mergeRequestInteraction { reviewState } } }
  ${OPTIONAL.filter((field) => api.has(field)).join(" ")}`;

const reviewer = z.object({
  mergeRequestInteraction: z.object({ reviewState: z.string().nullable() }).nullable(),
});

const merging = z.object({
  mergeStatusEnum: z.string().nullable(),
  /** Only the first obstacle: a draft hides a conflict, and either hides a missing approval. */
  detailedMergeStatus: z.string().nullable(),
  autoMergeEnabled: z.boolean(),
  autoMergeStrategy: z.string().nullable(),
  approvedBy: listOf(z.object({})),
  reviewers: listOf(reviewer),
  approvalsLeft: z.number().nullish(),
  resolvableDiscussionsCount: z.number().nullish(),
  resolvedDiscussionsCount: z.number().nullish(),
  headPipeline: pipeline.nullable(),
});

type Merging = z.infer<typeof merging>;

const MERGEABLE: Record<string, string | undefined> = {
  CAN_BE_MERGED: "mergeable",
  CANNOT_BE_MERGED: "conflicting",
};

/** GitLab keeps adding obstacles, so any other counts as `blocked`. */
const MERGE_STATES: Record<string, string | undefined> = {
  MERGEABLE: "clean",
  CONFLICT: "dirty",
  BROKEN_STATUS: "dirty",
  NEED_REBASE: "behind",
  DRAFT_STATUS: "draft",
  UNCHECKED: "unknown",
  CHECKING: "unknown",
  PREPARING: "unknown",
  APPROVALS_SYNCING: "unknown",
  // It is being merged, or was finished since it was found.
  NOT_OPEN: "unknown",
};

/** Whether GitLab waits to be asked before it tries the merge. */
const needsRecheck = ({ mergeStatusEnum }: Merging): boolean =>
  mergeStatusEnum === "UNCHECKED" || mergeStatusEnum === "CANNOT_BE_MERGED_RECHECK";

const detail = merging.extend({
  iid: z.string(),
  diffHeadSha: z.string(),
  targetBranchExists: z.boolean(),
  sourceProject: access.nullable(),
});

const details = listing.extend({
  ...access.shape,
  branchRules: listOf(z.object({ name: z.string() })).nullable(),
  mergeRequests: listOf(detail),
});

const branchList = z.array(z.object({ name: z.string(), protected: z.boolean() }));

const commits = z.object({ commits: listOf(z.object({ sha: z.string() })) });

const pipelines = z.object({
  headPipeline: z.object({ sha: z.string().nullable() }).nullable(),
  pipelines: listOf(
    z.object({
      sha: z.string().nullable(),
      jobs: listOf(z.object({ name: z.string().nullable() })).nullable(),
    }),
  ).nullable(),
});

const unique = (names: string[]) => [...new Set(names)];
const iidsOf = (pulls: Pull[]) => unique(pulls.map(({ number }) => String(number)));
const gone = ({ number }: Pull) => new Error(`merge request !${number} is gone`);

/** The details of one project's merge requests, with one request as a rule. */
export async function describePulls(
  api: Api,
  project: string,
  pulls: Pull[],
): Promise<(PullRequestFacts | Error)[]> {
  const branches = unique(
    pulls.flatMap(({ base, project }) => (base === project.repository?.rootRef ? [] : base)),
  );
  // The listing gives the merge requests from the bases, which show a stack.
  const select = () => `${LISTING} ${ACCESS} branchRules(first: 100) { nodes { name } }
    mergeRequests(iids: $iids, first: 100) { nodes { iid diffHeadSha targetBranchExists
      sourceProject { ${ACCESS} } ${mergingSelection(api)} ${PIPELINE} } }`;
  const variables = { ...FIRST_PAGE, branches, iids: iidsOf(pulls) };
  const answer = await api.project(project, select, variables, details);
  const byIid = new Map(answer.mergeRequests.nodes.map((each) => [Number(each.iid), each]));
  const unchecked = pulls.filter(({ number, state }) => {
    const found = byIid.get(number);
    return state === "OPEN" && found && needsRecheck(found);
  });
  const [baseFacts] = await Promise.all([
    judgeBases(api, answer, branches),
    recheck(api, project, unchecked),
  ]);

  return pulls.map((pull) => {
    const found = byIid.get(pull.number);
    if (!found) return gone(pull);
    const checks = found.headPipeline
      ? pipelineFacts(found.headPipeline, pull.url)
      : withoutPipeline(pull, answer, found.sourceProject);
    return {
      // A push may have come between the two requests.
      pull_request_head_commit: found.diffHeadSha,
      ...checks,
      ...reviewFacts(found),
      ...baseFacts(pull.base, found.targetBranchExists),
      ...(pull.state === "OPEN" && openFacts(found, checks.pull_request_check_status ?? null)),
    };
  });
}

/**
 * Asks GitLab to try these merges, which no GraphQL field does in the background. The answer shows
 * in a later lookup. A failure leaves them `unknown`, which they are already.
 */
async function recheck(api: Api, project: string, pulls: Pull[]): Promise<void> {
  if (pulls.length === 0) return;
  const iids = iidsOf(pulls).map((iid) => `&iids[]=${iid}`);
  const path = `/merge_requests?with_merge_status_recheck=true&per_page=100${iids.join("")}`;
  await api.rest(project, path, z.unknown()).catch(() => undefined);
}

/** The ids of each merge request's latest commits. */
export function commitsOfPulls(api: Api, project: string, pulls: Pull[]) {
  const selection = "commits(first: 100) { nodes { sha } }";
  return selectFromEach(api, project, pulls, { selection, shape: commits }, (found) =>
    found.commits.nodes.map(({ sha }) => sha),
  );
}

/** A pipeline gets all its jobs at once, but an external status may come before or after them. */
export function earlierChecksOfPulls(api: Api, project: string, pulls: Pull[]) {
  const selection = `headPipeline { sha }
    pipelines(first: 5) { nodes { sha jobs(retried: false, first: 100) { nodes { name } } } }`;
  return selectFromEach(api, project, pulls, { selection, shape: pipelines }, (found, pull) => {
    const current = [pull.headCommit, found.headPipeline?.sha];
    const earlier = found.pipelines?.nodes.find(({ sha }) => !current.includes(sha));
    return earlier?.jobs?.nodes.flatMap(({ name }) => name ?? []) ?? [];
  });
}

/** Asks the same about each of a project's merge requests, with one request. */
async function selectFromEach<Node, Value>(
  api: Api,
  project: string,
  pulls: Pull[],
  { selection, shape }: { selection: string; shape: z.ZodType<Node> },
  toValue: (found: Node, pull: Pull) => Value,
): Promise<(Value | Error)[]> {
  const { mergeRequests } = await api.project(
    project,
    () => `mergeRequests(iids: $iids, first: 100) { nodes { iid ${selection} } }`,
    { iids: iidsOf(pulls) },
    z.object({ mergeRequests: listOf(z.object({ iid: z.string() }).and(shape)) }),
  );
  return pulls.map((pull) => {
    const found = mergeRequests.nodes.find(({ iid }) => Number(iid) === pull.number);
    return found ? toValue(found, pull) : gone(pull);
  });
}

/** Gives a function that tells whether each of the bases is lasting, or a parent's branch in a stack. */
async function judgeBases(api: Api, first: z.infer<typeof details>, names: string[]) {
  const isOwn = ({ sourceProject }: Summary) => sourceProject?.fullPath === first.fullPath;
  const [byBranch, kept] = await Promise.all([
    completeListing(api, first, new Map(names.map((name) => [name, [isOwn]]))),
    protectedAmong(api, first, names).catch((thrown: unknown) => thrown as Error),
  ]);

  return (base: string, exists: boolean): PullRequestFacts => {
    const isKept =
      base === first.repository?.rootRef || (Array.isArray(kept) && kept.includes(base));
    if (isKept || !exists) return { pull_request_base_lasting: exists };
    const found = kept instanceof Error ? kept : (byBranch.get(base) ?? []);
    if (found instanceof Error)
      return { pull_request_base_lasting: found, pull_request_stacked_on: found };
    const pulls = found
      .filter(isOwn)
      .map((each) => ({ number: Number(each.iid), state: stateOf(each) }));
    return stackFacts(base, pulls);
  };
}

async function protectedAmong(api: Api, project: z.infer<typeof details>, names: string[]) {
  // In a rule's name, `*` stands for any text.
  const rules = project.branchRules?.nodes.map(({ name }) =>
    name.split("*").map(escape).join(".*"),
  );
  if (rules?.length) return names.filter((name) => new RegExp(`^(${rules.join("|")})$`).test(name));
  if (names.length === 0) return [];

  // The rules are empty for a user who may not read them, but each branch says for itself.
  const regex = encodeURIComponent(`^(${names.map(escape).join("|")})$`);
  const path = `/repository/branches?per_page=100&regex=${regex}`;
  const found = await api.rest(project.fullPath, path, branchList);
  return found.filter((branch) => branch.protected).map(({ name }) => name);
}

const escape = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

function reviewFacts(found: Merging): PullRequestFacts {
  const { reviewers, detailedMergeStatus: obstacle, approvalsLeft, approvedBy } = found;
  const states = reviewers.nodes.map((each) => each.mergeRequestInteraction?.reviewState);
  const objects = states.includes("REQUESTED_CHANGES");
  if (objects || obstacle === "REQUESTED_CHANGES") {
    // Asking a reviewer again resets their state, but leaves the obstacle until they approve.
    const isAsked = states.includes("UNREVIEWED") || states.includes("REVIEW_STARTED");
    // So does a comment, and nothing says which of the reviewers had objected.
    const mayObject = objects || states.includes("REVIEWED");
    return {
      pull_request_review: "changes_requested",
      pull_request_changes_answered: isAsked && !mayObject,
    };
  }
  const isDue = obstacle === "NOT_APPROVED" || obstacle === "CODE_OWNERS_APPROVAL";
  if (isDue || approvalsLeft) return { pull_request_review: "review_required" };
  return { pull_request_review: approvedBy.nodes.length > 0 ? "approved" : null };
}

/** The fields that only an open merge request has. `checks` is its `pull_request_check_status`. */
function openFacts(found: Merging, checks: unknown): PullRequestFacts {
  const { resolvableDiscussionsCount: threads, resolvedDiscussionsCount: resolved } = found;
  const mergeable = MERGEABLE[found.mergeStatusEnum ?? ""] ?? "unknown";
  const obstacle = mergeable === "unknown" ? null : found.detailedMergeStatus;
  const state = MERGE_STATES[obstacle ?? "UNCHECKED"] ?? "blocked";
  const isUnstable = state === "clean" && (checks === "failing" || checks === "pending");
  return {
    // Just after a push, the new commit's pipeline is awaited before it exists.
    ...(obstacle === "CI_STILL_RUNNING" &&
      checks === null && { pull_request_check_status: "pending" }),
    pull_request_mergeable: mergeable,
    pull_request_merge_state: isUnstable ? "unstable" : state,
    pull_request_queued: found.autoMergeEnabled,
    // Every other strategy only waits, also for rules that still stop the merge.
    pull_request_auto_merge: found.autoMergeEnabled && found.autoMergeStrategy !== "merge_train",
    pull_request_unresolved_threads: typeof threads === "number" ? threads - (resolved ?? 0) : null,
    // A blocking manual job holds its pipeline until someone starts it.
    pull_request_workflow_problem:
      found.headPipeline?.status === "MANUAL" ? "awaiting_approval" : null,
  };
}
