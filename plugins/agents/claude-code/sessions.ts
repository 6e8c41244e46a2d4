// Claude Code keeps each running session's status in sessions/PID.json. A crash leaves the file.
import {
  parseRecords,
  shellQuote,
  type FileEntry,
  type ObservedSession,
  type ProcessRef,
  type StatusMachine,
} from "fleetmeta/plugin";
import * as z from "zod";
import { progressOf, readTranscript, type TranscriptState } from "../shared/events.js";
import { absolutePath, optionalPath, optionalString } from "../shared/schemas.js";
import { eventsOf, latestLines } from "./transcript.js";

const MAX_SESSION_BYTES = 64 * 1024;
const HISTORY_BYTES = 128 * 1024;
/** Most transcripts end in a message, but some in copies of whole requests to the model. */
const TAIL_BYTES = [32 * 1024, 512 * 1024];
/** How many of a session's latest subagents are searched for an open prompt. */
const MAX_SUBAGENTS = 8;
/** The host looks at the folder of every session, so old ones in the history are left out. */
const RECENT_MS = 7 * 86_400_000;

const time = z.int().min(0).max(8.64e15);
const processId = z.int().positive();

/** Who runs a session and where, which even a file of a newer format may still say. */
const owner = z.object({
  pid: processId.optional().catch(undefined),
  procStart: optionalString,
  pidDomain: optionalString,
  cwd: optionalPath,
});

const sessionFile = z.object({
  pid: processId,
  sessionId: z.string().regex(/^[\w-]+$/),
  cwd: absolutePath,
  startedAt: time.catch(0),
  // `shell` is a finished turn that left a command running in the background, such as a server.
  status: z.enum(["busy", "waiting", "idle", "shell", "unknown"]).catch("unknown"),
  statusUpdatedAt: time,
  waitingFor: z.string().nullish(),
  promptedAt: time.nullish(),
  tmux: z.string().nullish(),
});

const historyEntry = z.object({
  sessionId: z.string().min(1),
  display: z.string(),
  project: z.string().optional(),
  timestamp: time.optional(),
});

type SessionFile = z.infer<typeof sessionFile> & { modifiedAt: number; process?: ProcessRef };
type Prompt = z.infer<typeof historyEntry>;

export async function readSessions(machine: StatusMachine): Promise<ObservedSession[]> {
  const files = await machine.list(`${machine.folder}/sessions`, { names: ["*.json"] });
  const found = await Promise.all(files.map((file) => readSessionFile(machine, file)));
  const sessions = latestOfEach(found.filter((session) => session !== undefined));
  const [prompts, observed] = await Promise.all([
    readPrompts(machine),
    Promise.all(sessions.map((session) => observe(machine, session))),
  ]);
  const open = observed.map((session) => {
    // In a long turn the transcript's end holds no prompt.
    const earlier = prompts.filter(({ sessionId }) => sessionId === session.id);
    return {
      ...session,
      prompts: [...earlier.map((it) => it.display), ...(session.prompts ?? [])],
    };
  });
  const ended = lastPrompted(prompts).filter(({ id }) => !open.some((it) => it.id === id));
  return [...open, ...ended];
}

async function readSessionFile(machine: StatusMachine, file: FileEntry) {
  const { path, size, modifiedAt } = file;
  const text = size > MAX_SESSION_BYTES ? "" : await machine.readFile(path).catch(() => "");
  if (text === undefined) return undefined;
  const [known = {}] = parseRecords([text], owner);
  const process = processOf(known, file);
  const [session] = parseRecords([text], sessionFile);
  if (!session || session.status === "unknown") {
    const about = { folder: known.cwd, process };
    machine.notUnderstood(path, "not a session with a known status", about);
  }
  return session && { ...session, modifiedAt, process };
}

function processOf(known: z.infer<typeof owner>, file: FileEntry): ProcessRef | undefined {
  const pid = known.pid ?? Number(/^(\d{1,9})\.json$/.exec(file.name)?.[1]);
  if (!pid) return undefined;
  const [, machineId, pidNamespace] = /^linux:(.*):(pid:\[\d+\])/.exec(known.pidDomain ?? "") ?? [];
  return { pid, startTicks: known.procStart, seenAt: file.modifiedAt, machineId, pidNamespace };
}

/** Resuming a session that crashed leaves two files with its id. */
function latestOfEach(sessions: SessionFile[]): SessionFile[] {
  const inOrder = sessions.toSorted((a, b) => a.statusUpdatedAt - b.statusUpdatedAt);
  return [...new Map(inOrder.map((session) => [session.sessionId, session])).values()];
}

/** What people typed in any session, also in one whose file is gone. Oldest first, without commands. */
async function readPrompts(machine: StatusMachine): Promise<Prompt[]> {
  const lines = await machine.tail(`${machine.folder}/history.jsonl`, HISTORY_BYTES);
  return parseRecords(lines, historyEntry).filter(({ display }) => !/^[/!]/.test(display));
}

/** The session that was prompted last in each folder. Its prompt answers an agent's own question. */
function lastPrompted(prompts: readonly Prompt[]): ObservedSession[] {
  const latest = new Map(prompts.map((prompt) => [prompt.project, prompt]));
  return [...latest.values()].flatMap(({ sessionId: id, project, timestamp = 0 }) => {
    if (!project?.startsWith("/") || timestamp < Date.now() - RECENT_MS) return [];
    const times = { since: 0, activeAt: timestamp, promptedAt: timestamp };
    return { id, folder: project, status: "offline", evidence: "correction", ...times } as const;
  });
}

async function observe(machine: StatusMachine, session: SessionFile): Promise<ObservedSession> {
  const { sessionId: id, cwd, statusUpdatedAt, promptedAt, tmux, process } = session;
  if (session.status === "unknown") {
    // A time before any report lets the hooks decide.
    const doubt = { status: "idle", since: 0, evidence: "correction" } as const;
    return { id, folder: cwd, activeAt: statusUpdatedAt, process, ...doubt };
  }
  const status = session.status === "shell" ? "idle" : session.status;
  const { path, transcript } = await findTranscript(machine, session);
  return {
    ...{ id, status, process, ...foldersOf(session, transcript) },
    ...progressOf(machine, transcript),
    since: statusUpdatedAt,
    // Moving to a new worktree rewrites the session file before the transcript.
    activeAt: Math.max(transcript.activeAt ?? 0, status === "idle" ? 0 : session.modifiedAt),
    failed: status === "idle" && transcript.failed,
    tmuxPane: tmux?.match(/%\d+$/)?.[0],
    resumeCommand: `claude --resume ${shellQuote(id)}`,
    prompts: transcript.prompts,
    task: transcript.task,
    promptedAt: promptedAt ?? undefined,
    question:
      status === "waiting" ? await findQuestion(machine, session, path, transcript) : undefined,
  };
}

/** Only the transcript shows a `cd` in the session's shell. Every other move changes its file. */
function foldersOf({ cwd, startedAt }: SessionFile, { folder: last }: TranscriptState) {
  // The transcript lags when the session was resumed elsewhere, or has just entered a worktree.
  const lags = !last || (last.at ?? 0) < startedAt || `${cwd}/`.startsWith(`${last.path}/`);
  return lags ? { folder: cwd } : { folder: last.path, startedIn: cwd };
}

/** Only a session that waits needs every record parsed, to find its open call. */
const read = (machine: StatusMachine, path: string, waits = true) =>
  readTranscript(machine, path, eventsOf, {
    sizes: TAIL_BYTES,
    select: waits ? undefined : latestLines,
    isEnough: ({ lastMessage, requests }) => lastMessage !== undefined || requests.length > 0,
  });

/** A project's folder is named after its path, unless that is very long. */
async function findTranscript(machine: StatusMachine, session: SessionFile) {
  const projects = `${machine.folder}/projects`;
  const name = `${session.sessionId}.jsonl`;
  const path = `${projects}/${session.cwd.replace(/[^a-zA-Z0-9]/g, "-").slice(0, 200)}/${name}`;
  const waits = session.status === "waiting";
  const transcript = await read(machine, path, waits);
  const isUnused = session.status === "idle" && !session.promptedAt;
  if (transcript.activeAt !== undefined || isUnused) return { path, transcript };

  const [found] = await machine.list(projects, { depth: 2, names: [name] });
  if (!found || found.path === path) return { path, transcript };
  return { path: found.path, transcript: await read(machine, found.path, waits) };
}

async function findQuestion(
  machine: StatusMachine,
  { waitingFor }: SessionFile,
  path: string,
  transcript: TranscriptState,
): Promise<string | undefined> {
  if (waitingFor === "dialog open") return "A dialog is open";
  const own = openQuestion(transcript);
  if (own) return own;

  const subagents = path.replace(/\.jsonl$/, "/subagents");
  const files = (await machine.list(subagents, { names: ["*.jsonl"] })).slice(0, MAX_SUBAGENTS);
  const transcripts = await Promise.all(files.map((file) => read(machine, file.path)));
  return transcripts.map(openQuestion).find(Boolean);
}

/** What the first tool call that has not started asks of the user. */
const openQuestion = ({ requests }: TranscriptState) =>
  requests.find(({ asks }) => asks !== false)?.question;
