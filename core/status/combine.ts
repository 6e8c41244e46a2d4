// The rules by which observed sessions and reports give a workspace one status. docs/status.md
// states them for users.
import type { AgentSession, AgentState } from "../api/index.js";
import { clearedAt, type LatestReport, type Report } from "./report-files.js";
import type { Sighting } from "../agents/providers.js";
import { mayBeRunning } from "../agents/placement.js";
import {
  afterDeath,
  fromCorrection,
  fromReport,
  fromSighting,
  isOnlyPrompt,
  merge,
  type HookedReport,
  type Session,
} from "./session.js";

/** How long a session counts once nothing shows that it is running. */
const FORGET_AFTER_MS = 86_400_000;
/** A tool call is recorded at most this long before a report that it makes. */
const SAME_TURN_MS = 5000;

const [WAITING, BUSY, TROUBLE, IDLE, GONE] = [0, 1, 2, 3, 4];

/** All that is known about one workspace. Times are in milliseconds since the epoch. */
export interface Evidence {
  now: number;
  busyExpiresAfter: number;
  /** The sessions that providers saw in the workspace. */
  sightings: readonly Sighting[];
  /** The ids of the sessions that they saw anywhere else on its machine. */
  elsewhere: ReadonlySet<string>;
  /** The latest report of each session's hooks. */
  hooked: readonly HookedReport[];
  /** The latest report that an agent or a person made directly. */
  direct?: Report;
  /** The latest report that could not be read. */
  damaged?: LatestReport;
  /** Whether a person has seen the turn that ended at this time. */
  isSeen: (end: number) => boolean;
}

export interface Combined {
  state: AgentState;
  /** When time alone will change the state. */
  expiresAt: number;
  /** Whether a session has overtaken the direct report. */
  overtaken: boolean;
  /** The times of the failures and finished turns that have not been seen. */
  ends: number[];
}

/** A workspace's state. It depends on nothing but its argument. */
export function combine(evidence: Evidence): Combined {
  const { now, busyExpiresAfter, direct, damaged } = evidence;
  const deadlines: number[] = [];
  const isPast = (time: number) => {
    if (time > now) deadlines.push(time);
    return time <= now;
  };
  const expire = (session: Session): Session =>
    session.status === "busy" &&
    !(session.liveness === "alive" && (session.certain || mayBeStuck(session))) &&
    isPast(session.activeAt + busyExpiresAfter)
      ? { ...session, status: "unknown", detail: "was busy, and stopped reporting" }
      : session;

  const all = sessionsOf(evidence);
  const latestActivity = Math.max(...all.map(({ activeAt }) => activeAt));
  // Without a process to check, the last word stands, as a direct report's does.
  const isLastWord = ({ pid, status, activeAt }: Session) =>
    pid === undefined && status === "waiting" && activeAt === latestActivity;
  const sessions = all
    .filter(
      (it) => mayBeRunning(it, isPast) || isLastWord(it) || !isPast(it.activeAt + FORGET_AFTER_MS),
    )
    .map((session) => unlessSeen(expire(session), all, evidence));

  const overtaken = direct !== undefined && isOvertaken(direct, all, evidence.sightings);
  const claims = [...sessions];
  if (direct && !overtaken) claims.push(unlessSeen(expire(claimOf(direct)), all, evidence));
  if (damaged) claims.push(claimOfDamaged(damaged));
  const rank = urgencyAmong(claims, evidence.sightings);
  const ranked = claims.toSorted((a, b) => rank(a) - rank(b) || breakTie(a, b));
  const listed = ranked.filter((claim) => sessions.includes(claim));
  const failure = ranked.find(
    (it) => it.failed && rank(it) === TROUBLE && (it === ranked[0] || it.liveness === "alive"),
  );
  const top = ranked[0] && {
    ...ranked[0],
    failed: failure !== undefined && ranked[0].status !== "waiting",
    error: failure?.error,
  };
  const ends = claims.flatMap(({ failed, since, finish }) => (failed ? since : (finish?.at ?? [])));
  const expiresAt = Math.min(...deadlines);
  return { state: toState(top, listed, direct), expiresAt, overtaken, ends };
}

const awaitsModel = ({ status, phase }: Session) =>
  status === "busy" && (phase === "model" || phase === "retry");

const mayBeStuck = (session: Session) => session.suspended || awaitsModel(session);

/** Leaves a session its failure, or the end of its turn, only while that is news. */
function unlessSeen(session: Session, all: readonly Session[], { isSeen }: Evidence): Session {
  const { status, failed, since, finish } = session;
  const isPromptedAfter = (time: number, sessions = all) =>
    sessions.some(({ promptedAt = 0 }) => promptedAt > time);
  if (failed) {
    // One that still runs waits for a person, however much another gets done beside it.
    const waits = session.liveness === "alive" && !isPromptedAfter(since);
    const lasting = session.lasting || waits;
    return { ...session, failed: !isSeen(since), lasting, finish: undefined };
  }
  if (!finish) return session;
  // Nothing shows whether a question that outlived its turn is still on the screen.
  if (status === "waiting")
    return isSeen(finish.at) ? { ...session, status: "idle", finish: undefined } : session;
  // Whoever prompts another session of the workspace has not thereby answered this one.
  const prompted = finish.question ? [session] : all;
  const isOver = status !== "idle" || isPromptedAfter(finish.at, prompted);
  return isOver || isSeen(finish.at) ? { ...session, finish: undefined } : session;
}

/** A session that has not ended counts, even if it names no process. A report without one does not. */
const isLive = ({ id, liveness, status }: Session) =>
  status !== "offline" && (liveness !== undefined || id !== undefined);

/** Says that a session's status is only what it last recorded. */
function describeUnseen(sessions: readonly Session[]): string | undefined {
  const unseen = sessions.find((it) => it.liveness === "unknowable" && it.status !== "offline");
  if (!unseen) return undefined;
  return `${unseen.program ?? "its program"} may be running, but its process cannot be seen from here`;
}

/** Joins each observed session with what its hooks reported, and adds those that only hooks know. */
function sessionsOf({ sightings, hooked, elsewhere, direct }: Evidence): Session[] {
  const reported = hooked.map((report) => fromReport(overruled(report, direct)));
  const observed = sightings.flatMap((sighting) => {
    if (isOnlyPrompt(sighting)) return [];
    const report = reported.find(({ id }) => id === sighting.id);
    if (report) return merge(fromSighting(sighting), report);
    return sighting.evidence === "correction"
      ? (fromCorrection(sighting) ?? [])
      : fromSighting(sighting);
  });
  const certain = observed.filter((session) => session.certain);
  const disowned = sightings.filter((it) => isOnlyPrompt(it) && it.process).map(({ id }) => id);
  const isCovered = ({ id, pid, program }: Session) => {
    if (id !== undefined && disowned.includes(id)) return true;
    if (id !== undefined && (elsewhere.has(id) || observed.some((it) => it.id === id))) return true;
    if (pid !== undefined) return certain.some((session) => session.pid === pid);
    // Nothing tells such a report from one of the observed sessions' own.
    return (id === undefined || program === undefined) && certain.length > 0;
  };
  return [...observed, ...reported.filter((session) => !isCovered(session))].map(afterDeath);
}

/** A direct `idle` or `busy` is how a person clears whatever hooks said before it. */
function overruled(report: HookedReport, direct: Report | undefined): HookedReport {
  const clears = (clearedAt(direct) ?? "") >= report.renewed_at;
  const agrees =
    report.status === "idle" || (report.status === "busy" && direct?.status === "busy");
  return clears && !agrees ? { ...report, status: "idle", message: "" } : report;
}

function isOvertaken(
  direct: Report,
  sessions: readonly Session[],
  sightings: readonly Sighting[],
): boolean {
  if (direct.superseded) return true;
  const at = Date.parse(direct.renewed_at);
  if ([...sessions, ...sightings].some(({ promptedAt = 0 }) => promptedAt > at)) return true;
  // An agent reports these in mid-turn, so the end of that turn must not clear them. Version 1 did
  // not tell an agent's own reports from those of hooks.
  if (direct.version > 1 && (direct.status === "waiting" || direct.status === "failed")) {
    return false;
  }
  const diedInMidTurn = ({ liveness, failed }: Session) => liveness === "dead" && failed;
  // The report may be the last word of a session that then died, but not of one that is long gone.
  const couldBeFrom = ({ activeAt }: Session) => at - activeAt < SAME_TURN_MS;
  return sessions.some(
    (it) => it.since > at || (direct.status !== "idle" && diedInMidTurn(it) && couldBeFrom(it)),
  );
}

/** A direct report, as one more claim beside those of the sessions. */
function claimOf(direct: Report): Session {
  const session = fromReport(direct);
  return { ...session, since: session.activeAt, lasting: session.failed };
}

function claimOfDamaged({ path, at }: LatestReport): Session {
  const detail = `${path} is damaged, or from a newer fleetmeta`;
  return { status: "unknown", since: at, activeAt: at, failed: false, certain: false, detail };
}

/** Ranks claims, lowest first. A failure or a doubt is urgent only until something else happens. */
function urgencyAmong(
  claims: readonly Session[],
  sightings: readonly Sighting[],
): (claim: Session) => number {
  // A session that was closed in good order leaves only the time of its last prompt.
  const closed = sightings.filter(
    (it) => isOnlyPrompt(it) && !claims.some(({ id }) => id === it.id),
  );
  const latest = Math.max(
    ...claims.map(({ activeAt }) => activeAt),
    ...closed.map(({ promptedAt = 0 }) => promptedAt),
  );
  return ({ status, failed, activeAt, lasting }) => {
    if (status === "waiting") return WAITING;
    if (status === "busy") return BUSY;
    if ((failed || status === "unknown") && (lasting || activeAt === latest)) return TROUBLE;
    return status === "idle" ? IDLE : GONE;
  };
}

/** The question that has been open the longest stays in view. Otherwise the latest claim does. */
function breakTie(a: Session, b: Session): number {
  if (a.status !== "waiting") return b.activeAt - a.activeAt;
  return Number(a.question === undefined) - Number(b.question === undefined) || a.since - b.since;
}

function toState(top: Session | undefined, sessions: Session[], direct?: Report): AgentState {
  if (!top) return { status: "unknown" };
  const { status, since, failed } = top;
  const detail = (failed ? top.error : undefined) ?? top.detail ?? describeUnseen(sessions);
  const question = status === "waiting" ? (top.question ?? null) : undefined;
  const task = question ?? taskOf(top, sessions, direct);
  const live = sessions.some(isLive);
  const ended = sessions.length > 0 && sessions.every((it) => it.status === "offline");
  return {
    status,
    reportedAt: new Date(since).toISOString(),
    ...(detail !== undefined && { detail }),
    ...(task !== undefined && { task }),
    ...(question !== undefined && { question }),
    ...(failed && { failed }),
    ...((live || ended) && { live }),
    ...(sessions.length > 0 && { sessions: sessions.map(toAgentSession) }),
  };
}

/** What an agent said about its work is better than its prompt, until the next prompt. */
function taskOf(top: Session, sessions: Session[], direct?: Report): string | undefined {
  const prompted = top.task ?? sessions.find(({ task }) => task)?.task;
  if (!direct) return prompted;
  const isCurrent = sessions.every((it) => (it.promptedAt ?? 0) <= Date.parse(direct.renewed_at));
  const said = (direct.status !== "waiting" && direct.message) || direct.task;
  return isCurrent ? said || prompted : (prompted ?? (direct.task || undefined));
}

function toAgentSession(session: Session): AgentSession {
  const { program, id, status, failed, resumeCommand, lastMessage, pid, tmuxPane } = session;
  const { finish, phase, suspended, liveness } = session;
  return {
    ...{ program, id, status, failed, resumeCommand, lastMessage },
    folder: session.folder,
    since: new Date(session.since).toISOString(),
    ...(status !== "offline" && { tmuxPane }),
    // Out of sight, as in a container, its id may be that of another process here.
    ...(status !== "offline" && liveness !== "unknowable" && { pid }),
    ...(status !== "offline" && phase && { phase }),
    ...(finish && { finished: true, question: finish.question }),
    ...(status === "waiting" && { question: session.question }),
    ...(awaitsModel(session) && { activeAt: new Date(session.activeAt).toISOString() }),
    ...(suspended && liveness === "alive" && { suspended }),
  };
}
