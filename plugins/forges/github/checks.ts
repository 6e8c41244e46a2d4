import type { PullRequestFacts } from "fleetmeta/plugin";
import * as z from "zod";
import { optional } from "./query.js";

const WORKFLOW_RUN = `workflowRun { ${optional("event")} ${optional("runAttempt")}
  workflow { databaseId name } }`;

export const SUITE = `databaseId status conclusion ${WORKFLOW_RUN}`;

export const CHECK = `__typename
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

export const suiteNode = suite.extend({ status: z.string(), conclusion: z.string().nullable() });

const commitStatus = z.object({
  __typename: z.literal("StatusContext"),
  context: z.string(),
  state: z.string(),
  createdAt: z.string(),
  targetUrl: z.string().nullable(),
});

const checkRun = z.object({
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

export const checkNode = z.discriminatedUnion("__typename", [commitStatus, checkRun]);
export type CheckNode = z.infer<typeof checkNode>;
type SuiteNode = z.infer<typeof suiteNode>;

interface Run {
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

/** Leaves out superseded runs, which GitHub's own summary counts. */
export function summariseChecks(nodes: readonly CheckNode[]): PullRequestFacts {
  const runs = nodes.map(toRun).sort(byAge);
  const latest = runs.filter((run) => !runs.some((other) => supersedes(other, run)));
  const hasFailed = ({ result }: Run) => FAILED.has(result);
  const failing = latest.filter(hasFailed);
  return {
    pull_request_check_status: statusOf(latest.map(({ result }) => result)),
    pull_request_check_count: latest.length,
    pull_request_failing_checks: failing.map(({ name, url }) => ({ name, url })),
    pull_request_superseded_failure: runs.filter(hasFailed).length > failing.length,
  };
}

/** GitHub's results, taken together. */
export function statusOf(results: readonly string[]): string | null {
  if (results.length === 0) return null;
  if (results.some((result) => FAILED.has(result))) return "failing";
  return results.every((result) => PASSED.has(result)) ? "passing" : "pending";
}

/** A workflow that has not run has a check suite, but no checks. */
export function workflowProblemOf(suites: readonly SuiteNode[]): string | null {
  const oldestFirst = suites.toSorted((a, b) => (a.databaseId ?? 0) - (b.databaseId ?? 0));
  const latest = [...new Map(oldestFirst.map((each) => [workflowOf(each), each])).values()];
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

/** Where the token may not read the workflow, a suite counts as a workflow of its own. */
function workflowOf({ databaseId, workflowRun }: z.infer<typeof suite>): string {
  return JSON.stringify(workflowRun ? [workflowRun.workflow, workflowRun.event] : databaseId);
}

function toRun(node: CheckNode): Run {
  if (node.__typename === "StatusContext") {
    const { context: name, targetUrl: url, state: result, createdAt } = node;
    return { reporter: "status", name, url, result, startedAt: Date.parse(createdAt), id: 0 };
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
    reporter: `app ${app?.slug} ${isJob ? workflowOf(checkSuite) : ""}`,
    name,
    url: node.detailsUrl,
    result: (completed ? conclusion : null) ?? status,
    startedAt: startedAt ? Date.parse(startedAt) : unstarted,
    id: node.databaseId ?? 0,
    job: isJob ? job : undefined,
  };
}
