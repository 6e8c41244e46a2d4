// Copilot CLI keeps a folder for each session, with an inuse.PID.lock in it until a clean exit.
import { posix } from "node:path";
import {
  parseRecords,
  shellQuote,
  type FileEntry,
  type ObservedSession,
  type StatusMachine,
} from "fleetmeta/plugin";
import { parseDocument } from "yaml";
import * as z from "zod";
import { endedSessionsOf, RECENT_MS } from "../shared/ended.js";
import { phaseAfter, progressOf, readTranscript } from "../shared/events.js";
import { absolutePath, timestamp } from "../shared/schemas.js";
import { FIRST_QUESTION, inTerminals } from "../shared/starting.js";
import { untilChanged } from "../shared/until-changed.js";
import { asksForTrust, readAttempts } from "./process-log.js";
import { eventsOf, hasOpenShell, isKnownFormat } from "./transcript.js";

const HEAD_BYTES = 16 * 1024;
const TAIL_BYTES = [64 * 1024, 1024 * 1024];

/** A run that exits this soon after an error had no terminal. */
const EXITS_WITHIN_MS = 5000;

const openSession = z.object({
  schemaVersion: z.literal(1),
  working: z.boolean(),
  openedAt: timestamp,
  refreshedAt: timestamp,
});
const openSessions = z.record(z.string(), openSession.nullable().catch(null));
const workspaceFile = z.object({
  cwd: absolutePath,
  name: z.string().optional().catch(undefined),
});

type OpenSession = z.infer<typeof openSession>;
type State = Omit<ObservedSession, "id" | "folder">;
/** With what still goes on after a turn, if the session keeps working: a command, or a subagent's call. */
type Logged = State & { leftOver?: "shell" | "call" };

export async function readSessions(machine: StatusMachine): Promise<ObservedSession[]> {
  const options = { depth: 2, names: ["inuse.*.lock", "events.jsonl"] };
  const files = await machine.list(`${machine.folder}/session-state`, options);
  const locks = files.filter(({ name }) => name.endsWith(".lock"));
  const closed = files.filter(
    ({ path, modifiedAt }) =>
      modifiedAt > Date.now() - RECENT_MS &&
      !locks.some((lock) => posix.dirname(lock.path) === posix.dirname(path)),
  );
  return (await Promise.all([readOpen(machine, locks), readClosed(machine, closed)])).flat();
}

export const resumeCommandOf = (id: string) => `copilot --resume=${shellQuote(id)}`;

const ERROR = /"type":"session.error"/;
const lastReply = (tail: string[]) => tail.findLast((it) => it.includes('"assistant.message"'));

/** The next Copilot CLI that starts removes the lock that a crash has left. */
const readClosed = endedSessionsOf({
  eventsOf,
  mayHaveFailed: (tail) =>
    tail.some((line) => ERROR.test(line)) || !lastReply(tail)?.includes('"toolRequests":[]'),
  async describe(machine, { path, modifiedAt }, { isAtWork }, tail) {
    const id = posix.basename(posix.dirname(path));
    // The result is kept, so a read that fails must reject, and not pass for an empty file.
    const lines = await machine.head(`${posix.dirname(path)}/workspace.yaml`, 2 ** 20);
    const workspace = parseWorkspace(lines.join("\n"));
    const [failure] = eventsOf(tail.findLast((line) => ERROR.test(line)) ?? "");
    return (
      workspace && {
        ...{ id, folder: workspace.cwd, resumeCommand: resumeCommandOf(id) },
        isHeadless: modifiedAt - (failure?.at ?? 0) < EXITS_WITHIN_MS,
        isCutShort: isAtWork,
      }
    );
  },
});

function parseWorkspace(text = "") {
  const document = parseDocument(text);
  return workspaceFile.safeParse(document.errors.length ? null : document.toJS()).data;
}

async function readOpen(machine: StatusMachine, locks: FileEntry[]): Promise<ObservedSession[]> {
  if (locks.length === 0) return [];

  const path = `${machine.folder}/open-sessions-state.json`;
  const [open] = parseRecords([(await readSmallFile(machine, path)) ?? "{}"], openSessions);

  // Resuming a session that crashed adds a second lock.
  const newestLocks = new Map(locks.toReversed().map((lock) => [posix.dirname(lock.path), lock]));
  const sessions = [...newestLocks].map(([folder, lock]) =>
    readSession(machine, folder, lock, open ? open[posix.basename(folder)] : null),
  );
  return (await Promise.all(sessions)).filter((session) => session !== undefined);
}

/** A file that is too large to read is as good as an empty one. */
const readSmallFile = (machine: StatusMachine, path: string) =>
  machine.readFile(path).catch(() => "");

/** `open` is its entry in the list of open sessions, and null if that was not understood. */
async function readSession(
  machine: StatusMachine,
  folder: string,
  lock: FileEntry,
  open: OpenSession | null | undefined,
): Promise<ObservedSession | undefined> {
  const [workspace, logged, [rewind]] = await Promise.all([
    readSmallFile(machine, `${folder}/workspace.yaml`).then(parseWorkspace),
    readEvents(machine, folder, lock),
    open?.working ? machine.list(`${folder}/rewind-file-snapshots`, { names: ["index.json"] }) : [],
  ]);
  const pid = Number(/^inuse\.(\d{1,9})\.lock$/.exec(lock.name)?.[1]);
  const process = pid ? { pid, seenAt: lock.modifiedAt } : undefined;
  if (!workspace || !logged || !process || open === null) {
    const reason =
      open === null
        ? "open-sessions-state.json is not in a known format"
        : "not a session in a known format";
    machine.notUnderstood(folder, reason, { folder: workspace?.cwd, process });
    return undefined;
  }

  const id = posix.basename(folder);
  const times = { lockedAt: lock.modifiedAt, rewoundAt: rewind?.modifiedAt ?? 0 };
  const state = open ? reconcile(logged, open, times) : logged;
  return {
    ...state,
    ...(await fromProcessLog(machine, state, process)),
    id,
    folder: workspace.cwd,
    process,
    task: workspace.name,
    resumeCommand: resumeCommandOf(id),
  };
}

const readLog = untilChanged(async (machine, { path }) => {
  const [head, logged] = await Promise.all([
    machine.head(path, HEAD_BYTES),
    readTranscript(machine, path, eventsOf, {
      sizes: TAIL_BYTES,
      isEnough: (state) => state.promptedAt !== undefined,
    }),
  ]);
  const hasShell =
    logged.status === "idle" && hasOpenShell(await machine.tail(path, TAIL_BYTES[0]));
  return { isKnown: isKnownFormat(head[0]), logged, hasShell };
});

async function readEvents(
  machine: StatusMachine,
  folder: string,
  lock: FileEntry,
): Promise<Logged | undefined> {
  const [file] = await machine.list(folder, { names: ["events.jsonl"] });
  // The log begins with the first prompt.
  if (!file) return { status: "idle", since: lock.modifiedAt };

  const { isKnown, logged, hasShell } = await readLog(machine, file);
  const { status = "unknown", since, activeAt, failed, question, prompts, promptedAt } = logged;
  if (!isKnown || status === "unknown" || since === undefined) return undefined;
  const state = { status, since, activeAt, failed, question, prompts, promptedAt };
  const leftOver = logged.openCalls.size > 0 ? "call" : hasShell ? "shell" : undefined;
  return { ...state, ...progressOf(machine, logged), leftOver };
}

async function fromProcessLog(
  machine: StatusMachine,
  { status, since, phase, activeAt = since, promptedAt = 0 }: State,
  { pid, seenAt: startedAt }: { pid: number; seenAt: number },
): Promise<Partial<State>> {
  if (phase === "model") {
    const attempts = await readAttempts(machine, pid, Math.max(since, activeAt));
    return { phase: phaseAfter(machine, attempts) };
  }
  const isUnused = status === "idle" && promptedAt < startedAt;
  if (!isUnused || !(await asksForTrust(machine, pid))) return {};
  const [terminal] = await inTerminals(machine, [{ pid, startedAt }]);
  if (!terminal) return {};
  return { status: "waiting", since: startedAt, question: FIRST_QUESTION, finishedAt: undefined };
}

/**
 * A prompt is logged only once the model answers, and is dropped if it is withdrawn before that.
 * The `working` flag changes at once, but cannot tell work from a question. It also stays set when
 * a prompt is withdrawn in its first moments, which shows only as a rewind of the session.
 */
function reconcile(
  { leftOver, ...logged }: Logged,
  { working, openedAt, refreshedAt }: OpenSession,
  { lockedAt, rewoundAt }: { lockedAt: number; rewoundAt: number },
): State {
  if (working && logged.status === "idle") {
    const since = Math.max(refreshedAt, logged.since);
    if (rewoundAt > since) return logged;
    // The flag stays set while a command runs in the background, which a server does for ever.
    if (leftOver === "shell" && refreshedAt < logged.since) return { ...logged, phase: "tool" };
    const phase = leftOver === "call" ? "tool" : "model";
    return { ...logged, status: "busy", since, failed: false, phase };
  }
  // A second terminal that opens the session clears the flag, and leaves the lock to the first.
  const isFromBystander = refreshedAt === openedAt && lockedAt < logged.since;
  const inTurn = logged.status === "busy" || logged.status === "waiting";
  if (!working && inTurn && refreshedAt > logged.since && !isFromBystander) {
    return { ...logged, status: "idle", since: refreshedAt, question: undefined, phase: undefined };
  }
  return logged;
}
