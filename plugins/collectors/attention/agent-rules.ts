// What the agent's sessions need, whatever git and the pull request say.
import type { AgentSession, AgentState } from "fleetmeta/plugin";

const RETRYING_FOR_MS = 120_000;

/** What tells a stuck session from one at work. */
export interface Patience {
  /** In milliseconds. */
  stuckAfter: number;
  /** Takes a time in milliseconds since the epoch. */
  isPast(time: number): boolean;
}

/** Why a session is alive in mid-turn and getting nowhere, if one is. */
export function stuck({ sessions = [] }: AgentState, patience: Patience): string | undefined {
  return sessions.map((session) => stall(session, patience)).find(Boolean);
}

function stall({ status, suspended, phase, activeAt }: AgentSession, patience: Patience) {
  if (status !== "busy") return undefined;
  if (suspended) return "The agent is suspended; bring it back with fg";
  if (activeAt === undefined) return undefined;
  const { stuckAfter } = patience;
  const limit = phase === "retry" ? Math.min(RETRYING_FOR_MS, stuckAfter) : stuckAfter;
  if (!patience.isPast(Date.parse(activeAt) + limit)) return undefined;
  const long = limit < 120_000 ? `${limit / 1000} s` : `${Math.floor(limit / 60_000)} minutes`;
  return phase === "retry"
    ? `The agent has been retrying its model for over ${long}; look at its terminal`
    : `The agent has been silent for over ${long}, and runs no tool; look at its terminal`;
}

/** The question with which a turn ended. */
export const questionInProse = ({ sessions = [] }: AgentState) =>
  sessions.find(({ finished, question }) => finished && question)?.question;

export function finished({ sessions = [] }: AgentState): string | undefined {
  const session = sessions.find((each) => each.finished);
  return session && (session.lastMessage ?? "The agent has finished its turn");
}

/** Whether a turn has left a command running, whose end may wake the agent. */
export const runsInBackground = ({ sessions = [] }: AgentState) =>
  sessions.some(({ status, phase }) => status === "idle" && phase === "tool");
