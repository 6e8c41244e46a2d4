import { permanentError, type PullRequestFacts } from "fleetmeta/plugin";
import * as z from "zod";
import { optional, failureUnder, listOf, onPull, pageInfo, type Answer, type Ask } from "./api.js";
import { commitId, type Pull } from "./search.js";

const WORKFLOW_RUN = `workflowRun { ${optional("event")} ${optional("runAttempt")}
  workflow { databaseId name } }`;

const SUITE = `databaseId status conclusion ${WORKFLOW_RUN}`;

const CHECK = `__typename
  ... on StatusContext { context state createdAt targetUrl }
  ... on CheckRun { databaseId name status conclusion startedAt completedAt detailsUrl
    checkSuite { databaseId app { slug } ${WORKFLOW_RUN} } }`;

/** Each workflow run has a check suite of its own, and a later run's has a higher id. */
const suite = z.object({
  databaseId: z.number().nullable(),
  workflowRun: z
    .object({
      event: z.string().optional(),
      runAttempt: z.number().optional(),
      workflow: z.object({ databaseId: z.number().nullable(), name: z.string() }),
    })
    .nullable(),
});

const suiteNode = suite.extend({ status: z.string(), conclusion: z.string().nullable() });

const commitStatus = z.looseObject({
  __typename: z.literal("StatusContext"),
  context: z.string(),
  state: z.string(),
  createdAt: z.string(),
  targetUrl: z.string().nullable(),
});

const checkRun = z.looseObject({
  __typename: z.literal("CheckRun"),
  databaseId: z.number().nullable(),
  name: z.string(),
  status: z.string(),
  conclusion: z.string().nullable(),
  startedAt: z.string().nullable(),
  completedAt: z.string().nullable(),
  detailsUrl: z.string().nullable(),
  checkSuite: suite.extend({ app: z.object({ slug: z.string() }).nullable() }),
});

const checkNode = z.discriminatedUnion("__typename", [commitStatus, checkRun]);
type CheckNode = z.infer<typeof checkNode>;
type SuiteNode = z.infer<typeof suiteNode>;

/** `more` is selected from each check, beside what decides its result. */
const contexts = (more = "") => `statusCheckRollup { contexts(first: 100, after: $after) {
  pageInfo { hasNextPage endCursor } nodes { ${CHECK} ${more} } } }`;
const lastCommit = (selection: string) =>
  `commits(last: 1) { nodes { commit { oid ${selection} } } }`;
const MAX_PAGES = 10;

/** The overall state has an alias of its own, because selecting `contexts` beside it changes it. */
export const headCommitSelection = ({ state }: Pull) =>
  lastCommit(`${contexts()} overall: statusCheckRollup { state }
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

interface Run {
  node: CheckNode;
  /** What reported it. Only a run from the same reporter can supersede it. */
  reporter: string;
  name: string;
  url: string | null;
  result: string;
  startedAt: number;
  id: number;
  /** Set for a job of GitHub Actions. */
  job?: { suite: number; rerun: boolean; completedAt: number };
}

const PASSED = new Set(["SUCCESS", "NEUTRAL", "SKIPPED"]);
const FAILED = new Set([
  "FAILURE",
  "ERROR",
  "TIMED_OUT",
  "ACTION_REQUIRED",
  "STARTUP_FAILURE",
  "CANCELLED",
]);

/** The fields that describe the checks of the head commit, and of no other. */
export async function checkFacts(ask: Ask, pull: Pull, first: First): Promise<PullRequestFacts> {
  try {
    const checks = await allChecks(ask, pull, first);
    const facts = checks instanceof Error ? overallFacts(first, checks) : summariseChecks(checks);
    const suites = latestSuites(
      commitOf(first)?.checkSuites?.nodes?.filter((node) => node !== null) ?? [],
    );
    const hasMore = facts.pull_request_check_status !== "failing" && suites.some(isUnderWay);
    return {
      ...facts,
      ...(hasMore && { pull_request_check_status: "pending" }),
      pull_request_workflow_problem: workflowProblemOf(suites) ?? suitesFailure(first),
    };
  } catch (thrown) {
    const error = thrown as Error;
    return { ...withoutChecks(error), pull_request_workflow_problem: error };
  }
}

const withoutChecks = (error: Error): PullRequestFacts => ({
  pull_request_check_status: error,
  pull_request_check_count: error,
  pull_request_check_names: error,
  pull_request_failing_checks: error,
  pull_request_superseded_failure: error,
});

const commitOf = ({ data }: Page) => data.commits.nodes?.[0]?.commit;

/** Returns an error when GitHub refuses the single checks, and throws any other failure. */
async function allChecks(
  ask: Ask,
  pull: Pull,
  first: First,
  more?: string,
): Promise<CheckNode[] | Error> {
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
    const part = onPull(pull, lastCommit(contexts(more)), { after: page.pageInfo.endCursor });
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

/** Where GitHub itself sees no obstacle, suites that the token may not read hide none. */
function suitesFailure(first: First): Error | null {
  const isClean = ["CLEAN", "HAS_HOOKS"].includes(first.data.mergeStateStatus ?? "");
  if (isClean || commitOf(first)?.checkSuites?.nodes?.includes(null) === false) return null;
  return failureUnder(first, "checkSuites") ?? null;
}

/** Leaves out superseded runs, which GitHub's own summary counts. */
export function summariseChecks(nodes: readonly CheckNode[]): PullRequestFacts {
  const runs = nodes.map(toRun);
  const latest = latestOf(runs);
  const failing = latest.filter(hasFailed);
  return {
    pull_request_check_status: statusOf(latest.map(({ result }) => result)),
    pull_request_check_count: latest.length,
    pull_request_check_names: [...new Set(latest.map(({ name }) => name))],
    pull_request_failing_checks: failing.map(({ name, url }) => ({ name, url })),
    pull_request_superseded_failure: runs.filter(hasFailed).length > failing.length,
  };
}

/** The checks that fail now. Each one's `node` also has what `more` selects. */
export async function failingRuns(ask: Ask, pull: Pull, more: string): Promise<Run[]> {
  const part = onPull(pull, `headRefOid ${lastCommit(contexts(more))}`, { after: null });
  const first = await ask({ ...part, costly: true }, headCommit.extend({ headRefOid: commitId }));
  const checks = await allChecks(ask, pull, first, more);
  if (checks instanceof Error) throw checks;
  return latestOf(checks.map(toRun)).filter(hasFailed);
}

const hasFailed = ({ result }: Run) => FAILED.has(result);

function latestOf(runs: readonly Run[]): Run[] {
  return runs.filter((run) => !runs.some((other) => supersedes(other, run))).sort(byAge);
}

/** GitHub's results, taken together. */
function statusOf(results: readonly string[]): string | null {
  if (results.length === 0) return null;
  if (results.some((result) => FAILED.has(result))) return "failing";
  return results.every((result) => PASSED.has(result)) ? "passing" : "pending";
}

/** The latest run of each workflow. */
function latestSuites(suites: readonly SuiteNode[]): SuiteNode[] {
  const oldestFirst = suites.toSorted((a, b) => (a.databaseId ?? 0) - (b.databaseId ?? 0));
  return [...new Map(oldestFirst.map((each) => [workflowOf(each), each])).values()];
}

/** A workflow's run exists before its jobs do. Any app has a suite too, which may stay queued for ever. */
const isUnderWay = ({ workflowRun, status }: SuiteNode) =>
  workflowRun !== null && status !== "COMPLETED" && status !== "WAITING";

/** A workflow that has not run has a check suite, but no checks. */
function workflowProblemOf(latest: readonly SuiteNode[]): string | null {
  const states = latest.flatMap(({ status, conclusion }) => [status, conclusion]);
  if (states.includes("STARTUP_FAILURE")) return "failed_to_start";
  const waits = states.includes("ACTION_REQUIRED") || states.includes("WAITING");
  return waits ? "awaiting_approval" : null;
}

const byAge = (a: Run, b: Run) => a.startedAt - b.startedAt || a.id - b.id;

function supersedes(later: Run, run: Run): boolean {
  if (later === run || later.reporter !== run.reporter) return false;
  const sameName = later.name === run.name;
  if (!later.job || !run.job) return sameName && byAge(later, run) > 0;
  if (later.job.suite !== run.job.suite) {
    // A matrix job that was cancelled early keeps its unexpanded name, which never recurs.
    return later.job.suite > run.job.suite && (sameName || run.result === "CANCELLED");
  }
  // Two jobs of one workflow run may share a name, so only another attempt replaces a job.
  const follows = later.id > run.id && later.startedAt >= run.job.completedAt;
  return sameName && later.job.rerun && follows && later.result !== "SKIPPED";
}

/**
 * Where the token may not read the workflow, or an older server does not name the event, a suite
 * counts as a workflow of its own: a run for one event must not hide another's failure.
 */
function workflowOf({ databaseId, workflowRun }: z.infer<typeof suite>): string {
  return JSON.stringify(
    workflowRun?.event ? [workflowRun.workflow, workflowRun.event] : databaseId,
  );
}

function toRun(node: CheckNode): Run {
  if (node.__typename === "StatusContext") {
    const { context: name, targetUrl: url, state: result, createdAt } = node;
    return { node, reporter: "status", name, url, result, startedAt: Date.parse(createdAt), id: 0 };
  }
  const { name, status, conclusion, startedAt, completedAt, checkSuite } = node;
  const { app, workflowRun } = checkSuite;
  const completed = status === "COMPLETED";
  // Without a start time, a queued run sorts as the newest and a completed one as the oldest.
  const unstarted = completed ? 0 : Number.MAX_SAFE_INTEGER;
  const isJob = Boolean(workflowRun) || !app || app.slug === "github-actions";
  const job = {
    suite: checkSuite.databaseId ?? 0,
    rerun: (workflowRun?.runAttempt ?? 1) > 1,
    completedAt: completedAt ? Date.parse(completedAt) : Infinity,
  };
  return {
    node,
    reporter: `app ${app?.slug} ${isJob ? workflowOf(checkSuite) : ""}`,
    name,
    url: node.detailsUrl,
    result: (completed ? conclusion : null) ?? status,
    startedAt: startedAt ? Date.parse(startedAt) : unstarted,
    id: node.databaseId ?? 0,
    job: isJob ? job : undefined,
  };
}

/** Only the last commit of each push has checks, so several are searched. */
const RECENT_CHECKS = `commits(last: 20) { nodes { commit { oid statusCheckRollup { contexts(first: 100) {
  nodes { ... on StatusContext { name: context } ... on CheckRun { name } } } } } } }`;

const namedChecks = z.object({ contexts: listOf(z.object({ name: z.string() })) }).nullable();
const recentChecks = z.object({
  commits: listOf(
    z.object({ commit: z.object({ oid: commitId, statusCheckRollup: namedChecks }) }),
  ),
});

export async function earlierChecksOf(ask: Ask, pull: Pull): Promise<string[]> {
  const { data } = await ask({ ...onPull(pull, RECENT_CHECKS), costly: true }, recentChecks);
  const earlier = data.commits.nodes?.findLast(
    (node) => node?.commit.statusCheckRollup && node.commit.oid !== pull.headCommit,
  );
  return (
    earlier?.commit.statusCheckRollup?.contexts.nodes?.flatMap((check) => check?.name ?? []) ?? []
  );
}
