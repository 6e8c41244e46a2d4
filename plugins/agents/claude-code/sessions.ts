// What each of Claude Code's sessions is doing, from its file, its transcript and the history.
import { posix } from "node:path";
import {
  parseRecords,
  shellQuote,
  type FileEntry,
  type ObservedSession,
  type StatusMachine,
} from "fleetmeta/plugin";
import * as z from "zod";
import { endedSessionsOf, isAtLeast, RECENT_MS } from "../shared/ended.js";
import { progressOf, readTranscript, type TranscriptState } from "../shared/events.js";
import { optionalString } from "../shared/schemas.js";
import { atFirstDialog } from "../shared/starting.js";
import { untilChanged } from "../shared/until-changed.js";
import { readSessionFiles, time, type SessionFile } from "./session-files.js";
import { readSubagents, type Subagent } from "./subagents.js";
import { eventsOf, latestLines } from "./transcript.js";

const HISTORY_BYTES = 128 * 1024;
/** Most transcripts end in a message, but some in copies of whole requests to the model. */
const TAIL_BYTES = [32 * 1024, 512 * 1024];
/** The host looks at the folder of every session, so old ones in the history are left out. */
const HISTORY_MS = 7 * 86_400_000;

/** The last such record shows how far a turn got. */
const TURN_RECORD = /"type":"(assistant|api-request|continued-in)"|"subtype":"turn_duration"/;
/** The turn was finished, or goes on in the background. */
const LEFT_WELL = /"(stop_reason":"end_turn|type":"continued-in|subtype":"turn_duration)"/;

const writer = z.object({ entrypoint: optionalString, version: optionalString });

const historyEntry = z.object({
  sessionId: z.string().min(1),
  display: z.string(),
  project: z.string().optional(),
  timestamp: time.optional(),
});

type Prompt = z.infer<typeof historyEntry>;

export const resumeCommandOf = (id: string) => `claude --resume ${shellQuote(id)}`;

export async function readSessions(machine: StatusMachine): Promise<ObservedSession[]> {
  const { sessions, starting } = await readSessionFiles(machine);
  const withPane = (session: SessionFile) => {
    const parked = session.jobId && sessions.find((it) => it.parkedJobId === session.jobId);
    return parked ? { ...session, tmux: parked.tmux } : session;
  };
  // Listed only now, so that no transcript is read as it was before its session's file.
  const options = { depth: 2, names: ["*.jsonl"], maxAge: RECENT_MS };
  const [prompts, recent] = await Promise.all([
    readPrompts(machine),
    machine.list(`${machine.folder}/projects`, options),
  ]);
  const [observed, closed] = await Promise.all([
    Promise.all(sessions.map((session) => observe(machine, withPane(session), recent))),
    readClosed(machine, recent, sessions),
  ]);
  const open = observed.flat().map((session) => {
    // In a long turn the transcript's end holds no prompt.
    const earlier = prompts.filter(({ sessionId }) => sessionId === session.id);
    return {
      ...session,
      prompts: [...earlier.map((it) => it.display), ...(session.prompts ?? [])],
    };
  });
  const ended = lastPrompted(prompts).filter(({ id }) => !open.some((it) => it.id === id));
  return [...open, ...starting.map(atFirstDialog), ...closed, ...ended];
}

function readClosed(machine: StatusMachine, files: FileEntry[], open: SessionFile[]) {
  const closed = files.filter(({ name }) => !open.some((it) => name === `${it.sessionId}.jsonl`));
  const lastOf = new Map(closed.toReversed().map((file) => [posix.dirname(file.path), file]));
  const latest = closed.filter((file) => lastOf.get(posix.dirname(file.path)) === file);
  return readEnded(machine, latest);
}

const isUnfinished = (tail: string[]) =>
  !LEFT_WELL.test(tail.findLast((line) => TURN_RECORD.test(line)) ?? "");

const readEnded = endedSessionsOf({
  eventsOf,
  mayHaveFailed: (tail) =>
    isUnfinished(tail) || tail.some((line) => line.includes('"isApiErrorMessage":true')),
  describe(_machine, { name }, { folder, status, isAtWork }, tail) {
    const id = name.replace(/\.jsonl$/, "");
    const last = tail.findLast((line) => /"type":"(user|assistant)"/.test(line)) ?? "";
    const [{ entrypoint = "", version } = {}] = parseRecords([last], writer);
    // As it exits, it records an error for each call that it kills.
    const wasInTurn = isAtWork || (status === "busy" && last.includes('"is_error":true'));
    return (
      folder && {
        ...{ id, folder: folder.path, resumeCommand: resumeCommandOf(id) },
        isHeadless: entrypoint.startsWith("sdk"),
        isCutShort: wasInTurn && isUnfinished(tail) && isAtLeast(version, "2.1.358"),
      }
    );
  },
});

/** What people typed in any session, also in one whose file is gone. Oldest first, without commands. */
async function readPrompts(machine: StatusMachine): Promise<Prompt[]> {
  const lines = await machine.tail(`${machine.folder}/history.jsonl`, HISTORY_BYTES);
  return parseRecords(lines, historyEntry).filter(({ display }) => !/^[/!]/.test(display));
}

/** The session that was prompted last in each folder. Its prompt answers an agent's own question. */
function lastPrompted(prompts: readonly Prompt[]): ObservedSession[] {
  const latest = new Map(prompts.map((prompt) => [prompt.project, prompt]));
  return [...latest.values()].flatMap(({ sessionId: id, project, timestamp = 0 }) => {
    if (!project?.startsWith("/") || timestamp < Date.now() - HISTORY_MS) return [];
    const times = { since: 0, activeAt: timestamp, promptedAt: timestamp };
    return { id, folder: project, status: "offline", evidence: "correction", ...times } as const;
  });
}

/** The session, and each of its subagents that has a worktree of its own. */
async function observe(
  machine: StatusMachine,
  session: SessionFile,
  recent: FileEntry[],
): Promise<ObservedSession[]> {
  const { sessionId: id, cwd, startedAt, statusUpdatedAt, promptedAt, tmux, process } = session;
  // A time before any report lets the hooks decide.
  const bare = { id, folder: cwd, process, since: 0, evidence: "correction" } as const;
  if (session.spare || session.parkedJobId) return [{ ...bare, status: "offline" }];
  if (session.status === "unknown") return [{ ...bare, status: "idle", activeAt: statusUpdatedAt }];

  const status = session.status === "shell" ? "idle" : session.status;
  const { path, transcript } = await findTranscript(machine, session, recent);
  const subagents = status === "idle" ? [] : await readSubagents(machine, path, startedAt);
  const shared = {
    process,
    tmuxPane: tmux?.match(/%\d+$/)?.[0],
    resumeCommand: resumeCommandOf(id),
  };
  const { phase, finishedAt = 0, ...words } = progressOf(machine, transcript);
  const own: ObservedSession = {
    ...{ id, status, ...shared, ...words, ...foldersOf(session, transcript) },
    since: statusUpdatedAt,
    activeAt: Math.max(
      ...[{ transcript }, ...subagents].map((each) => each.transcript.activeAt ?? 0),
      // Moving to a new worktree rewrites the session file before the transcript.
      status === "idle" ? 0 : session.modifiedAt,
    ),
    prompts: transcript.prompts,
    task: transcript.task,
    promptedAt: promptedAt ?? undefined,
    // Whoever resumes a session sees how its last turn ended.
    failed: status === "idle" && transcript.failed && (transcript.since ?? Infinity) > startedAt,
    ...(status === "idle" && finishedAt > startedAt && { finishedAt }),
    ...(session.status === "shell" && { phase: "tool" }),
    ...(status === "busy" && { phase: phase ?? phaseOfSubagents(machine, subagents) }),
    ...(status === "waiting" && { question: questionOf(session, transcript, subagents) }),
  };
  const apart = subagents.flatMap(
    ({ name, worktreePath: folder, description: task, transcript }) => {
      const { since = statusUpdatedAt, activeAt } = transcript;
      const times = { since: Math.min(since, statusUpdatedAt), activeAt };
      return folder
        ? ({ id: `${id}/${name}`, status: "busy", folder, task, ...times, ...shared } as const)
        : [];
    },
  );
  return [own, ...apart];
}

/** A session that waits for its subagents gets somewhere while any of them does. */
function phaseOfSubagents(machine: StatusMachine, subagents: readonly Subagent[]) {
  const phases = subagents.map(({ transcript }) => progressOf(machine, transcript).phase);
  return (["tool", "model", "retry"] as const).find((phase) => phases.includes(phase));
}

/** Only the transcript shows a `cd` in the session's shell. Every other move changes its file. */
function foldersOf({ cwd, startedAt }: SessionFile, { folder: last }: TranscriptState) {
  // The transcript lags when the session was resumed elsewhere, or has just entered a worktree.
  const lags = !last || (last.at ?? 0) < startedAt || `${cwd}/`.startsWith(`${last.path}/`);
  return lags ? { folder: cwd } : { folder: last.path, startedIn: cwd };
}

function readerOf(select?: typeof latestLines) {
  const read = (machine: StatusMachine, { path }: Pick<FileEntry, "path">) =>
    readTranscript(machine, path, eventsOf, {
      sizes: TAIL_BYTES,
      select,
      isEnough: ({ lastMessage, requests }) => lastMessage !== undefined || requests.length > 0,
    });
  return { read, readListed: untilChanged(read) };
}

const EVERY_RECORD = readerOf();
const LATEST_RECORDS = readerOf(latestLines);

/** A project's folder is named after its path, unless that is very long. */
async function findTranscript(machine: StatusMachine, session: SessionFile, recent: FileEntry[]) {
  const projects = `${machine.folder}/projects`;
  const name = `${session.sessionId}.jsonl`;
  const path = `${projects}/${session.cwd.replace(/[^a-zA-Z0-9]/g, "-").slice(0, 200)}/${name}`;
  // Only a session that waits needs every record parsed, to find its open call.
  const { read, readListed } = session.status === "waiting" ? EVERY_RECORD : LATEST_RECORDS;
  const listed = recent.find((file) => file.name === name && file.path === path);
  const transcript = await (listed ? readListed(machine, listed) : read(machine, { path }));
  const hasEvents = (transcript.status ?? transcript.activeAt) !== undefined;
  const isUnused = session.status === "idle" && !session.promptedAt;
  if (hasEvents || isUnused) return { path, transcript };

  const [found] = await machine.list(projects, { depth: 2, names: [name] });
  if (!found || found.path === path) return { path, transcript };
  return { path: found.path, transcript: await readListed(machine, found) };
}

/** What the first tool call that has not started asks of the user. */
function questionOf({ waitingFor }: SessionFile, own: TranscriptState, subagents: Subagent[]) {
  if (waitingFor === "dialog open") return "A dialog is open";
  const requests = [own, ...subagents.map((it) => it.transcript)].flatMap((it) => it.requests);
  return requests.find(({ asks }) => asks !== false)?.question;
}
