import { permanentError, type PullRequestFacts } from "fleetmeta/plugin";
import * as z from "zod";
import { commitId, type Pull } from "./candidates.js";
import {
  CHECK,
  checkNode,
  statusOf,
  SUITE,
  suiteNode,
  summariseChecks,
  workflowProblemOf,
  type CheckNode,
} from "./checks.js";
import { failureUnder, listOf, onPull, pageInfo, type Answer, type Ask } from "./query.js";

const CONTEXTS = `statusCheckRollup { contexts(first: 100, after: $after) {
  pageInfo { hasNextPage endCursor } nodes { ${CHECK} } } }`;
const lastCommit = (selection: string) =>
  `commits(last: 1) { nodes { commit { oid ${selection} } } }`;
const MAX_PAGES = 10;

/** The overall state has an alias of its own, because selecting `contexts` beside it changes it. */
export const headCommitSelection = ({ state }: Pull) =>
  lastCommit(`${CONTEXTS} overall: statusCheckRollup { state }
    ${state === "OPEN" ? `checkSuites(last: 100) { nodes { ${SUITE} } }` : ""}`);

const commit = z.object({
  oid: commitId,
  statusCheckRollup: z.object({ contexts: listOf(checkNode).extend({ pageInfo }) }).nullable(),
  overall: z.object({ state: z.string() }).nullish(),
  checkSuites: listOf(suiteNode).nullish(),
});

export const headCommit = z.object({ commits: listOf(z.object({ commit })) });

type Page = Answer<z.infer<typeof headCommit>>;
type First = Answer<z.infer<typeof headCommit> & { headRefOid: string; mergeStateStatus?: string }>;

/** The fields that describe the checks of the head commit, and of no other. */
export async function checkFacts(ask: Ask, pull: Pull, first: First): Promise<PullRequestFacts> {
  try {
    const checks = await allChecks(ask, pull, first);
    const facts = checks instanceof Error ? overallFacts(first, checks) : summariseChecks(checks);
    return { ...facts, pull_request_workflow_problem: workflowProblem(first) };
  } catch (thrown) {
    const error = thrown as Error;
    return { ...withoutChecks(error), pull_request_workflow_problem: error };
  }
}

const withoutChecks = (error: Error): PullRequestFacts => ({
  pull_request_check_status: error,
  pull_request_check_count: error,
  pull_request_failing_checks: error,
  pull_request_superseded_failure: error,
});

const commitOf = ({ data }: Page) => data.commits.nodes?.[0]?.commit;

/** Returns an error when GitHub refuses the single checks, and throws any other failure. */
async function allChecks(ask: Ask, pull: Pull, first: First): Promise<CheckNode[] | Error> {
  const checks: CheckNode[] = [];
  let answer: Page = first;
  for (let pages = 1; ; pages++) {
    const last = commitOf(answer);
    const failure = !last && failureUnder(answer, "commits");
    if (failure) throw failure;
    // A pull request whose branch was reset to its base has no commits, and so no checks.
    if (!last) return checks;
    if (last.oid !== first.data.headRefOid) {
      throw new Error("GitHub has not listed the checks of the latest commit yet");
    }
    const page = last.statusCheckRollup?.contexts;
    // An error within a check that is still there, such as on its workflow, loses no result.
    const isWhole = page?.nodes?.includes(null) === false;
    const refusal = !isWhole && failureUnder(answer, "statusCheckRollup");
    if (refusal) return refusal;
    checks.push(...(page?.nodes?.filter((node) => node !== null) ?? []));
    if (!page?.pageInfo.hasNextPage) return checks;
    if (pages === MAX_PAGES) throw permanentError(`more than ${100 * MAX_PAGES} check runs`);
    const part = onPull(pull, lastCommit(CONTEXTS), { after: page.pageInfo.endCursor });
    answer = await ask({ ...part, costly: true }, headCommit);
  }
}

/** A fine-grained token may read the overall state, although it may read no check run. */
function overallFacts(first: First, refusal: Error): PullRequestFacts {
  const state = commitOf(first)?.overall?.state;
  if (!state) return withoutChecks(refusal);
  const status = statusOf([state]);
  const nothingFailed = { pull_request_failing_checks: [], pull_request_superseded_failure: false };
  return {
    ...withoutChecks(refusal),
    ...(status !== "failing" && nothingFailed),
    pull_request_check_status: status,
  };
}

function workflowProblem(first: First): string | null | Error {
  const suites = commitOf(first)?.checkSuites?.nodes;
  const problem = workflowProblemOf(suites?.filter((node) => node !== null) ?? []);
  // Where GitHub itself sees no obstacle, suites that the token may not read hide none.
  const isClean = ["CLEAN", "HAS_HOOKS"].includes(first.data.mergeStateStatus ?? "");
  if (problem || isClean || suites?.includes(null) === false) return problem;
  return failureUnder(first, "checkSuites") ?? null;
}
