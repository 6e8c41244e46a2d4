import type { PullRequestFacts } from "fleetmeta/plugin";
import * as z from "zod";
import { listOf, type Api } from "./api.js";
import { BASES, bases, judgeBases } from "./base.js";
import { FIRST_PAGE } from "./listing.js";
import { merging, mergingSelection, needsRecheck, openFacts, reviewFacts } from "./merging.js";
import { PIPELINE, pipelineFacts } from "./pipeline.js";
import type { Pull } from "./search.js";

const detail = merging.extend({
  iid: z.string(),
  diffHeadSha: z.string(),
  targetBranchExists: z.boolean(),
});

const details = bases.extend({ mergeRequests: listOf(detail) });

const commits = z.object({
  mergeRequests: listOf(
    z.object({ iid: z.string(), commits: listOf(z.object({ sha: z.string() })) }),
  ),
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
  const select = () => `${BASES} mergeRequests(iids: $iids, first: 100) {
    nodes { iid diffHeadSha targetBranchExists ${mergingSelection(api)} ${PIPELINE} } }`;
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
    const checks = pipelineFacts(found.headPipeline, pull.url);
    return {
      // A push may have come between the two requests.
      pull_request_head_commit: found.diffHeadSha,
      ...checks,
      ...reviewFacts(found),
      ...baseFacts(pull.base, found.targetBranchExists),
      ...(pull.state === "OPEN" && openFacts(found, checks.pull_request_check_status)),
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
export async function commitsOfPulls(
  api: Api,
  project: string,
  pulls: Pull[],
): Promise<(string[] | Error)[]> {
  const select = () =>
    "mergeRequests(iids: $iids, first: 100) { nodes { iid commits(first: 100) { nodes { sha } } } }";
  const { mergeRequests } = await api.project(project, select, { iids: iidsOf(pulls) }, commits);
  return pulls.map((pull) => {
    const found = mergeRequests.nodes.find(({ iid }) => Number(iid) === pull.number);
    return found?.commits.nodes.map(({ sha }) => sha) ?? gone(pull);
  });
}
