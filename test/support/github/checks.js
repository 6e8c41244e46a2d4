import { connection, refusal } from "./schema.js";

const forbidden = () => refusal("FORBIDDEN", "Resource not accessible by personal access token");
const RED = ["FAILURE", "ERROR", "TIMED_OUT", "CANCELLED", "ACTION_REQUIRED", "STARTUP_FAILURE"];

/** The fields of a pull request's head commit that describe its checks. */
export function checkFields(pull) {
  const nodes = pull.checks.map((check, index) => checkNode(check, index, pull));
  const suites = [
    ...nodes.flatMap(({ checkSuite }) => checkSuite ?? []),
    ...pull.suites.map((suite) => suiteNode(suite, pull)),
  ];
  // GitHub refuses each item by itself, and still gives commit statuses and the overall state.
  const readable = (node) => (pull.checksForbidden && !node.context ? forbidden() : node);
  return {
    checkSuites: (page) => connection(suites.map(readable), page),
    statusCheckRollup:
      nodes.length === 0
        ? null
        : { state: overallState(nodes), contexts: (page) => connection(nodes.map(readable), page) },
  };
}

/** As on GitHub, a superseded failure keeps it red. */
function overallState(nodes) {
  const results = nodes.map(({ conclusion, state }) => conclusion ?? state ?? "PENDING");
  if (results.some((result) => RED.includes(result))) return "FAILURE";
  return results.includes("PENDING") ? "PENDING" : "SUCCESS";
}

function suiteNode(given, { workflowsForbidden }) {
  const { app = "github-actions", workflow = "CI", event = "pull_request", attempt = 1 } = given;
  const { run = 1, status = "COMPLETED", conclusion = null } = given;
  const workflowRun = workflow && { event, runAttempt: attempt, workflow: { name: workflow } };
  return {
    databaseId: run,
    status,
    conclusion,
    app: { slug: app },
    workflowRun: workflowsForbidden ? forbidden() : workflowRun,
  };
}

function checkNode(check, index, pull) {
  const time = new Date(Date.UTC(2026, 0, 5, 10, 0, index)).toISOString();
  const url = `https://ci.example.com/runs/${index + 1}`;
  if (check.context) {
    const defaults = { state: "SUCCESS", createdAt: time, targetUrl: url };
    return { __typename: "StatusContext", ...defaults, ...check };
  }
  const { status = "COMPLETED", app, workflow, event, attempt } = check;
  const namesakes = pull.checks.slice(0, index + 1).filter(({ name }) => name === check.name);
  const { run = namesakes.length } = check;
  return {
    __typename: "CheckRun",
    databaseId: index + 1,
    status,
    conclusion: status === "COMPLETED" ? "SUCCESS" : null,
    startedAt: status === "QUEUED" ? null : time,
    completedAt: status === "COMPLETED" ? time : null,
    detailsUrl: url,
    checkSuite: suiteNode({ app, workflow, event, attempt, run }, pull),
    repository: { nameWithOwner: pull.repository },
    ...check,
    steps: (page) => connection(check.steps ?? [], page),
    annotations: (page) => connection((check.annotations ?? []).map(annotationNode), page),
  };
}

function annotationNode({ level = "FAILURE", path = ".github", line = 1, message }) {
  return { annotationLevel: level, path, message, location: { start: { line } } };
}
