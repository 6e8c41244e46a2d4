// One session's state, from what was observed and what its hooks reported.
import type { Phase, Status } from "../api/index.js";
import { isMereReply } from "../base/replies.js";
import type { Report } from "./report-files.js";
import type { Sighting } from "../agents/providers.js";
import type { Liveness } from "../agents/processes.js";
import { closingQuestion, startOf, withBothEnds, withoutEnvelope } from "./wording.js";

/** Keeps an agent's row in a list within 400 bytes, given ordinary names and a pull request. */
export const TASK_LENGTH = 60;

/** Times are in milliseconds since the epoch. */
export interface Session {
  program?: string;
  id?: string;
  status: Status;
  since: number;
  activeAt: number;
  failed: boolean;
  /** Why it failed. */
  error?: string;
  /** The end of its last turn, unless that was interrupted, with the question that it ended in. */
  finish?: { at: number; question?: string };
  phase?: Phase;
  suspended?: boolean;
  /** Whether its process is running. Undefined when it names none. */
  liveness?: Liveness;
  /** Whether a provider saw all of its state, so that no report can correct it. */
  certain: boolean;
  /** Whether its failure or doubt stands, whatever else happens. */
  lasting?: boolean;
  detail?: string;
  pid?: number;
  folder?: string;
  tmuxPane?: string;
  resumeCommand?: string;
  task?: string;
  promptedAt?: number;
  question?: string;
  lastMessage?: string;
}

/** A hook's latest report, and whether the process that it names is running. */
export interface HookedReport extends Report {
  liveness?: Liveness;
  suspended?: boolean;
}

export function fromSighting(sighting: Sighting): Session {
  const { program, id, status, since, liveness, tmuxPane, resumeCommand, promptedAt } = sighting;
  const { phase, suspended, finishedAt, lastMessage, question = "" } = sighting;
  const task = sighting.prompts?.findLast((prompt) => !isMereReply(prompt)) ?? sighting.task;
  return {
    ...{ program, id, status, since, liveness, tmuxPane, resumeCommand, promptedAt },
    activeAt: Math.max(since, sighting.activeAt ?? 0),
    failed: sighting.failed ?? false,
    certain: (sighting.evidence ?? "complete") === "complete",
    folder: sighting.folder,
    pid: sighting.process?.pid,
    ...{ phase, suspended },
    error: startOf(
      withoutEnvelope(sighting.error ?? (status === "idle" ? lastMessage : undefined)),
    ),
    finish:
      finishedAt && status !== "busy"
        ? { at: finishedAt, question: closingQuestion(lastMessage) }
        : undefined,
    task: startOf(task, TASK_LENGTH),
    question: withBothEnds(question) || undefined,
    lastMessage: startOf(sighting.failed ? withoutEnvelope(lastMessage) : lastMessage),
  };
}

/** Whether it stands for a session that is gone, of which only the time of a prompt counts. */
export const isOnlyPrompt = ({ evidence, status }: Sighting): boolean =>
  evidence === "correction" && status === "offline";

/** A correction that has no report to correct shows only that its process may be running. */
export function fromCorrection(sighting: Sighting): Session | undefined {
  if ((sighting.liveness ?? "dead") === "dead") return undefined;
  const session = fromSighting(sighting);
  const detail = `${sighting.program} is running, and its files do not show whether it waits`;
  return { ...session, status: "unknown", since: session.activeAt, lasting: true, detail };
}

export function fromReport(report: HookedReport): Session {
  const { status, hook, liveness, suspended, question, prompted_at: promptedAt } = report;
  const since = Date.parse(report.created_at);
  const message = report.message || undefined;
  return {
    program: hook?.program,
    id: hook?.session,
    status: hook?.ended ? "offline" : status === "failed" ? "idle" : status,
    since,
    activeAt: Date.parse(report.renewed_at),
    failed: status === "failed",
    error: message,
    finish: hook && status === "idle" && message ? { at: since, question } : undefined,
    ...{ liveness, suspended, phase: hook?.phase },
    certain: false,
    pid: hook?.process?.pid,
    task: report.task || undefined,
    promptedAt: promptedAt === undefined ? undefined : Date.parse(promptedAt),
    question: status === "waiting" ? message : undefined,
    lastMessage: status === "idle" || status === "failed" ? message : undefined,
  };
}

/** The observation decides the status if it is certain or the later one. Each fills the other's gaps. */
export function merge(observed: Session, reported: Session): Session {
  // A hook may report the end of a turn just after its error was logged, and not know of the error.
  const explains =
    observed.failed &&
    reported.status === "idle" &&
    observed.since >= (reported.promptedAt ?? Infinity);
  const observationWins = observed.certain || explains || observed.since >= reported.activeAt;
  const [winner, other] = observationWins ? [observed, reported] : [reported, observed];
  const withProcess = hasBetterProcess(reported, observed) ? reported : observed;
  // A question that was reported before the latest prompt has been dealt with.
  const otherIsCurrent = other.activeAt >= (winner.promptedAt ?? 0);
  return {
    ...observed,
    ...{ status: winner.status, since: winner.since, failed: winner.failed },
    ...{ pid: withProcess.pid, liveness: withProcess.liveness, suspended: withProcess.suspended },
    error: observed.failed ? (observed.error ?? winner.error) : winner.error,
    finish: winner.finish,
    phase: winner.phase ?? (winner.status === "busy" ? observed.phase : undefined),
    activeAt: Math.max(observed.activeAt, reported.activeAt),
    promptedAt: Math.max(observed.promptedAt ?? 0, reported.promptedAt ?? 0),
    task: winner.task ?? other.task,
    question: winner.question ?? (otherIsCurrent ? other.question : undefined),
    lastMessage: winner.lastMessage ?? other.lastMessage,
  };
}

const hasBetterProcess = (reported: Session, observed: Session) =>
  observed.pid === undefined && (reported.pid !== undefined || observed.liveness === undefined);

/** A session whose process is gone is offline, and has failed if it was in mid-turn. */
export function afterDeath(session: Session): Session {
  if (session.liveness !== "dead" || session.status === "offline") return session;
  if (session.status === "idle" || session.finish) return { ...session, status: "offline" };
  const error = `${session.program ?? "its program"} died in mid-turn`;
  return { ...session, status: "offline", since: session.activeAt, failed: true, error };
}
