// Claude Code keeps each running session's status in sessions/PID.json. A crash leaves the file.
import {
  parseRecords,
  shellQuote,
  type FileEntry,
  type ObservedSession,
  type StatusMachine,
} from "fleetmeta/plugin";
import * as z from "zod";
import { lastPrompted, readPrompts } from "./history.js";
import { readTranscript, type Transcript } from "./transcript.js";

const MAX_SESSION_BYTES = 64 * 1024;
/** How many of a session's latest subagents are searched for an open prompt. */
const MAX_SUBAGENTS = 8;

const time = z.int().min(0).max(8.64e15);

const sessionFile = z.object({
  pid: z.int().positive(),
  procStart: z.string().optional(),
  pidDomain: z.string().optional(),
  sessionId: z.string().regex(/^[\w-]+$/),
  cwd: z.string().startsWith("/"),
  // `shell` is a finished turn that left a command running in the background, such as a server.
  status: z.enum(["busy", "waiting", "idle", "shell", "unknown"]).catch("unknown"),
  statusUpdatedAt: time,
  waitingFor: z.string().nullish(),
  promptedAt: time.nullish(),
  tmux: z.string().nullish(),
});

type SessionFile = z.infer<typeof sessionFile> & { modifiedAt: number };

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

async function readSessionFile(machine: StatusMachine, { path, size, modifiedAt }: FileEntry) {
  const text = size > MAX_SESSION_BYTES ? "" : await machine.readFile(path);
  if (text === undefined) return undefined;
  const [parsed] = parseRecords([text], sessionFile);
  if (!parsed || parsed.status === "unknown")
    machine.notUnderstood(path, "not a session with a known status");
  const session = parsed && { ...parsed, modifiedAt };
  return session && !(await runsElsewhere(machine, session)) ? session : undefined;
}

/** A session in a container or on a host that shares this folder would look as if it had crashed. */
async function runsElsewhere(machine: StatusMachine, session: SessionFile): Promise<boolean> {
  const { pidDomain } = session;
  if (!pidDomain?.startsWith("linux:")) return false;
  if (await machine.isRunning({ ...processOf(session), seenAt: session.statusUpdatedAt })) {
    return false;
  }
  const script = "cat /etc/machine-id; echo; readlink /proc/self/ns/pid || echo not-linux";
  const { stdout } = await machine.exec("sh", ["-c", script], { brief: true, cacheable: true });
  return !stdout.split("\n").every((part) => pidDomain.includes(part));
}

const processOf = ({ pid, procStart }: SessionFile) => ({ pid, startTicks: procStart });

/** Resuming a session that crashed leaves two files with its id. */
function latestOfEach(sessions: SessionFile[]): SessionFile[] {
  const inOrder = sessions.toSorted((a, b) => a.statusUpdatedAt - b.statusUpdatedAt);
  return [...new Map(inOrder.map((session) => [session.sessionId, session])).values()];
}

async function observe(machine: StatusMachine, session: SessionFile): Promise<ObservedSession> {
  const { sessionId: id, cwd, statusUpdatedAt, promptedAt, tmux } = session;
  if (session.status === "unknown") {
    // A time before any report lets the hooks decide.
    const doubt = { status: "idle", since: 0, evidence: "correction" } as const;
    const process = { ...processOf(session), seenAt: statusUpdatedAt };
    return { id, folder: cwd, activeAt: statusUpdatedAt, process, ...doubt };
  }
  const status = session.status === "shell" ? "idle" : session.status;
  const { path, transcript } = await findTranscript(machine, session);
  return {
    id,
    folder: cwd,
    status,
    since: statusUpdatedAt,
    // Moving to a new worktree rewrites the session file before the transcript.
    activeAt: Math.max(transcript?.activeAt ?? 0, status === "idle" ? 0 : session.modifiedAt),
    failed: status === "idle" && transcript?.endsInError,
    process: processOf(session),
    tmuxPane: tmux?.match(/%\d+$/)?.[0],
    resumeCommand: `claude --resume ${shellQuote(id)}`,
    prompts: transcript?.prompts ?? [],
    task: transcript?.lastPrompt,
    promptedAt: promptedAt ?? undefined,
    question:
      status === "waiting" ? await findQuestion(machine, session, path, transcript) : undefined,
    lastMessage: transcript?.lastMessage,
  };
}

/** A project's folder is named after its path, unless that is very long. */
async function findTranscript(machine: StatusMachine, session: SessionFile) {
  const projects = `${machine.folder}/projects`;
  const name = `${session.sessionId}.jsonl`;
  const path = `${projects}/${session.cwd.replace(/[^a-zA-Z0-9]/g, "-").slice(0, 200)}/${name}`;
  const read = (file: string) => readTranscript(machine, file, session.status === "waiting");
  const transcript = await read(path);
  if (transcript || (session.status === "idle" && !session.promptedAt)) return { path, transcript };

  const [found] = await machine.list(projects, { depth: 2, names: [name] });
  if (!found || found.path === path) return { path };
  return { path: found.path, transcript: await read(found.path) };
}

async function findQuestion(
  machine: StatusMachine,
  { waitingFor }: SessionFile,
  path: string,
  transcript: Transcript | undefined,
): Promise<string | undefined> {
  if (waitingFor === "dialog open") return "A dialog is open";
  if (transcript?.question) return transcript.question;

  const folder = path.replace(/\.jsonl$/, "/subagents");
  const files = (await machine.list(folder, { names: ["*.jsonl"] })).slice(0, MAX_SUBAGENTS);
  const subagents = await Promise.all(
    files.map((file) => readTranscript(machine, file.path, true)),
  );
  return subagents.find((subagent) => subagent?.question)?.question;
}
