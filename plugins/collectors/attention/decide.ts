import { describeFailure, type AgentState } from "fleetmeta/plugin";
import {
  finished,
  questionInProse,
  runsInBackground,
  stuck,
  type Patience,
} from "./agent-rules.js";
import { Evidence, fewOf, type Doubt } from "./evidence.js";
import type { Facts } from "./facts.js";
import {
  blocked,
  changesRequested,
  checksFailing,
  conflictsWithBase,
  needsReview,
  readyToMerge,
} from "./open-rules.js";
import {
  conflictedFiles,
  conflictsWithFetchedBase,
  merged,
  unmerged,
  unpushed,
} from "./work-rules.js";

/** Most urgent first. */
export const ATTENTION = [
  "needs_input",
  "failed",
  "stuck",
  "conflict",
  "checks_failing",
  "changes_requested",
  "blocked",
  "ready_to_merge",
  "needs_review",
  "merged",
  "unpushed",
  "unmerged",
  "unknown",
  "finished",
] as const;

export interface Verdict {
  attention: (typeof ATTENTION)[number];
  reason: string;
  /** For `unknown`: the reason as data. */
  doubt?: Doubt;
}

const PULL_REQUEST_VERDICTS = ATTENTION.slice(
  ATTENTION.indexOf("conflict"),
  ATTENTION.indexOf("unpushed"),
);

/** The first rule that returns a reason wins, so later rules' facts may go unread. */
const RULES: [Verdict["attention"], (facts: Evidence) => Promise<string | undefined>][] = [
  ["conflict", conflictedFiles],
  ["conflict", conflictsWithBase],
  ["conflict", conflictsWithFetchedBase],
  ["checks_failing", checksFailing],
  ["changes_requested", changesRequested],
  ["blocked", blocked],
  ["ready_to_merge", readyToMerge],
  ["needs_review", needsReview],
  ["merged", merged],
  ["unpushed", unpushed],
  ["unmerged", unmerged],
];

/** What a workspace needs, if anything. The verdict depends on nothing but the arguments. */
export async function decide(
  agent: AgentState,
  facts: Facts,
  patience: Patience,
): Promise<Verdict | undefined> {
  if (agent.status === "waiting") {
    const question = agent.question === undefined ? agent.task : agent.question;
    return { attention: "needs_input", reason: question || "Waiting" };
  }
  const question = questionInProse(agent);
  const verdict = troubleOf(agent, patience) ?? (await judgeWork(agent, facts));
  // Agents often close with an offer, which must not hide what their pull request needs.
  if (question && !(await isFromPullRequest(verdict, facts))) {
    return { attention: "needs_input", reason: question };
  }
  const lastWords = finished(agent);
  const found =
    verdict ?? (lastWords === undefined ? undefined : { attention: "finished", reason: lastWords });
  return found && runsInBackground(agent) ? whileCommandRuns(found) : found;
}

function troubleOf(agent: AgentState, patience: Patience): Verdict | undefined {
  if (agent.failed) {
    const reason = `The agent failed${inBrackets(agent.detail)}; look into it, and resume it`;
    return { attention: "failed", reason };
  }
  const reason = stuck(agent, patience);
  return reason === undefined ? undefined : { attention: "stuck", reason };
}

async function isFromPullRequest(verdict: Verdict | undefined, facts: Facts): Promise<boolean> {
  if (!verdict || !PULL_REQUEST_VERDICTS.includes(verdict.attention)) return false;
  const state = await facts("pull_request_state");
  return state === (verdict.attention === "merged" ? "MERGED" : "OPEN");
}

/** The command's end may wake the agent, so its work need not be left as it is. */
function whileCommandRuns(verdict: Verdict): Verdict {
  const { attention, reason } = verdict;
  const runs = "command still runs in the background";
  if (attention === "finished") return { attention, reason: `A ${runs}. ${reason}` };
  if (attention !== "unpushed" && attention !== "unmerged") return verdict;
  return { attention, reason: `${reason.split(";")[0]}, but a ${runs}; wait for it, or stop it` };
}

async function judgeWork(agent: AgentState, facts: Facts): Promise<Verdict | undefined> {
  // Request the pull request without waiting for git, so that the lookup joins the fleet's batch.
  const [busy] = await Promise.all([
    agent.status === "busy" || isGitRunning(facts),
    facts("pull_request_state"),
    facts("git_conflicted"),
  ]);
  const evidence = new Evidence(facts, busy);
  for (const [attention, rule] of RULES) {
    const reason = await rule(evidence);
    if (reason !== undefined) return { attention, reason };
  }

  const doubt = (await evidence.isCertain()) ? doubtAbout(agent) : evidence.doubts[0];
  if (!doubt) return undefined;
  const { summary, failure } = doubt;
  const reason = failure ? `${summary}: ${describeFailure(failure)}` : summary;
  return { attention: "unknown", reason, doubt };
}

/** The reason in full. It is apart from the verdict, which thus never waits for other workspaces. */
export async function explain({ attention, reason }: Verdict, facts: Facts): Promise<string> {
  const rivals = attention === "ready_to_merge" && (await facts("change_committed_peer_conflicts"));
  const hasRivals = Array.isArray(rivals) && rivals.length > 0;
  return `${reason}${hasRivals ? `, but it conflicts with ${fewOf(rivals)}` : ""}`.replace(
    /\s+/g,
    " ",
  );
}

/** A rebase or merge that git is still running, as in a pull, needs nobody, like a busy agent. */
async function isGitRunning(facts: Facts): Promise<boolean> {
  return (await facts("git_operation")) !== null && (await facts("git_operation_running")) === true;
}

/** An agent that has never shown a status is no cause for doubt. One that cannot be read may wait. */
function doubtAbout({ status, reportedAt, unreadable, detail }: AgentState): Doubt | undefined {
  if (status === "unknown" && reportedAt) {
    return {
      summary: `The agent's status is unknown${inBrackets(detail)}; see whether it still runs`,
    };
  }
  if (!unreadable || status === "busy") return undefined;
  const failure = { code: "failed", message: detail ?? "no cause was given" };
  return { summary: "The agent's status cannot be read", failure };
}

const inBrackets = (detail?: string) => (detail ? ` (${detail})` : "");
