// What each of Codex's threads is doing, from its lock, its rollout and the daemon.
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
import { atFirstDialog, inTerminals, type Starting } from "../shared/starting.js";
import { untilChanged } from "../shared/until-changed.js";
import { findHolders, isHeld, POLL_MS, type Holder } from "./locks.js";
import { addRetries } from "./retries.js";
import { eventsOf, headerOf, PLAN_QUESTION } from "./transcript.js";

/** After a rewind, a thread goes on in a new rollout, whose name has a second id. */
const THREAD_ID = /([0-9a-f]{8}-[0-9a-f-]{27})(_[0-9a-f-]{36})?\.(lock|jsonl)$/;
const HISTORY_BYTES = 128 * 1024;
/** The first record holds the whole system prompt. */
const HEAD_BYTES = 128 * 1024;
const TAIL_BYTES = [64 * 1024, 1024 * 1024];
/** A call that runs a command returns within 30 seconds, and leaves a slower command running. */
const COMMAND_RETURNS_MS = 35_000;
/** A terminal with none of these asks whether to trust the folder that it was started in. */
const ASKS_NO_TRUST =
  /^\S+ (resume|fork|exec|e|review|log(in|out)|cloud|mcp\S*|app\S*|agents|sandbox)( |$)| (-C|--cd|--remote)/;
/** How a thread begins that takes over another's plan. */
const TAKES_PLAN = "Read the approved plan at ";

const historyEntry = z.object({ session_id: z.string(), text: z.string() });

interface Thread extends Omit<TranscriptState, "folder" | "status"> {
  id: string;
  folder: string;
  isSubagent: boolean;
  forkedFrom?: string;
  status: ObservedSession["status"];
  since: number;
  holder: Holder;
}

const idOf = (name: string) => THREAD_ID.exec(name)?.[1];
export const resumeCommandOf = (id: string) => `codex resume ${shellQuote(id)}`;

export async function readSessions(machine: StatusMachine): Promise<ObservedSession[]> {
  // These come first, so that a thread which starts meanwhile does not seem to lack its lock.
  const recent = await listRecent(machine);
  const [files, processLocks] = await Promise.all([
    machine.list(`${machine.folder}/thread-writer-locks`),
    machine.list(`${machine.folder}/tmp`, { depth: 3, names: [".lock"] }),
  ]);
  const locks = files.filter(({ name }) => idOf(name));
  const names = locks.map(({ name }) => `rollout-*-${idOf(name)}*.jsonl`);
  const [holders, history, closed] = await Promise.all([
    findHolders(machine, [...locks, ...processLocks]),
    names.length > 0 ? machine.tail(`${machine.folder}/history.jsonl`, HISTORY_BYTES) : [],
    readClosed(machine, recent, locks),
  ]);
  // Listed only now, so that a thread which has lost its holder is read as it ended.
  const options = { depth: 4, names };
  const rollouts =
    names.length > 0 ? await machine.list(`${machine.folder}/sessions`, options) : [];
  const found = locks.map(async (lock, index) => {
    const newest = rollouts.find(({ name }) => idOf(name) === idOf(lock.name));
    return newest && readThread(machine, newest, holders[index]);
  });
  const threads = (await Promise.all(found)).filter((thread) => thread !== undefined);
  const typed = parseRecords(history, historyEntry).filter(({ text }) => !/^[/!]/.test(text));
  const processes = processLocks.flatMap(({ modifiedAt: startedAt }, index) => {
    const pid = holders[locks.length + index]?.process?.pid;
    return pid ? { pid, startedAt } : [];
  });
  const asking = threads.filter((it) => isHeld(it.holder) && it.status === "busy");
  await addRetries(machine, asking);
  const [waiting, starting] = await Promise.all([
    askDaemon(machine, threads),
    findUntrusted(machine, processes, threads),
  ]);

  const open = threads.map((thread): ObservedSession => {
    const { id, folder, activeAt, promptedAt, isSubagent, holder } = thread;
    if (wasLeft(thread, threads)) {
      return { id, folder, status: "offline", since: 0, evidence: "correction", ...holder };
    }
    // In a long turn the rollout's end holds no prompt.
    const earlier = typed.filter((entry) => entry.session_id === id).map(({ text }) => text);
    return {
      ...{ id, folder, activeAt, ...holder, ...progressOf(machine, thread) },
      ...(isHeld(holder) ? statusOf(thread, waiting.get(id)) : statusAfterCrash(thread)),
      ...(!isSubagent && { prompts: [...earlier, ...thread.prompts], promptedAt }),
      resumeCommand: resumeCommandOf(id),
    };
  });
  return [...open, ...starting, ...closed];
}

/** `/cd`, and implementing a plan in a fresh context, go on in a new thread and leave the old one open. */
function wasLeft({ id, folder, status, since, question }: Thread, all: Thread[]): boolean {
  const later = all.filter((other) => !other.isSubagent && other.since > since);
  if (status === "idle") return later.some((it) => it.forkedFrom === id && it.folder !== folder);
  const takesPlan = (other: Thread) => other.prompts.some((text) => text.startsWith(TAKES_PLAN));
  return question === PLAN_QUESTION && later.some((it) => it.folder === folder && takesPlan(it));
}

/** The terminals without a thread, in a folder about which the configuration records no decision. */
async function findUntrusted(machine: StatusMachine, processes: Starting[], threads: Thread[]) {
  const others = processes.filter(
    ({ pid }) => !threads.some((it) => it.holder.process?.pid === pid),
  );
  const terminals = (await inTerminals(machine, others)).filter(
    ({ command, folder }) =>
      !ASKS_NO_TRUST.test(command) && !threads.some((it) => it.folder === folder),
  );
  if (terminals.length === 0) return [];
  const config = (await machine.readFile(`${machine.folder}/config.toml`)) ?? "";
  const decided = [...config.matchAll(/(["'])(\/.*?)\1(?=\s*(\]\s*|\.|=\s*\{\s*)trust_level)/g)];
  const isDecided = (path = "") => decided.some(([, , root]) => `${path}/`.startsWith(`${root}/`));
  const asking = terminals.filter((it) => !isDecided(it.folder) && !isDecided(it.gitFolder));
  return asking.map(atFirstDialog);
}

/** A rollout's folder is named after the day, in a time zone that is not known. */
async function listRecent(machine: StatusMachine) {
  const days = [1, 0, -1, -2].map((offset) =>
    new Date(Date.now() + offset * RECENT_MS).toISOString().slice(0, 10).replaceAll("-", "/"),
  );
  const options = { names: ["rollout-*.jsonl"], maxAge: RECENT_MS };
  const files = await Promise.all(
    days.map((day) => machine.list(`${machine.folder}/sessions/${day}`, options)),
  );
  return files.flat().sort((a, b) => b.modifiedAt - a.modifiedAt);
}

/** The next Codex that starts removes the lock that a crash has left. */
function readClosed(machine: StatusMachine, rollouts: FileEntry[], locks: FileEntry[]) {
  const open = new Set(locks.map(({ name }) => idOf(name)));
  const closed = rollouts.filter(({ name }) => !open.has(idOf(name)));
  return readEnded(machine, closed);
}

const readEnded = endedSessionsOf({
  eventsOf,
  mayHaveFailed(tail) {
    const mark = tail.findLast((line) => /"type":"(task_\w+|turn_aborted)"/.test(line));
    return !mark || /"type":"task_started"|"error":\{/.test(mark);
  },
  async describe(machine, { path, name }, { status, finishedAt, openCalls, folder }) {
    const header = headerOf((await machine.head(path, HEAD_BYTES))[0]);
    if (!header || header.isSubagent) return undefined;
    const id = idOf(name) ?? name;
    // In a very long turn the start is out of reach.
    const wasInTurn = status ? isInTurn({ status, finishedAt }) : openCalls.size > 0;
    return {
      ...{ id, folder: folder?.path ?? header.folder, resumeCommand: resumeCommandOf(id) },
      isHeadless: header.isHeadless,
      isCutShort: wasInTurn && isAtLeast(header.version, "0.177.3"),
    };
  },
});

/** What a rollout's start and end say. */
const readRollout = untilChanged(async (machine, { path }) => {
  const [head, state] = await Promise.all([
    machine.head(path, HEAD_BYTES),
    readTranscript(machine, path, eventsOf, {
      sizes: TAIL_BYTES,
      isEnough: ({ status, promptedAt }) => status !== undefined && promptedAt !== undefined,
    }),
  ]);
  const first = head.slice(1, 8).flatMap(eventsOf);
  return {
    state,
    header: headerOf(head[0]),
    approvalPolicy:
      state.approvalPolicy ?? first.find((it) => it.type === "settings")?.approvalPolicy,
    // In a very long turn the start is out of reach. The first turn's shows that turns are marked.
    marksTurns: first.some(({ type }) => type === "turn-start"),
    // After a rewind or a move, a rollout holds only settings until the next prompt.
    isFresh:
      head.length <= 3 &&
      first.length === head.length - 1 &&
      first.every(({ type }) => type === "settings"),
  };
});

async function readThread(
  machine: StatusMachine,
  file: FileEntry,
  holder: Holder = {},
): Promise<Thread | undefined> {
  const { path, name, modifiedAt } = file;
  const { state, header, approvalPolicy, marksTurns, isFresh } = await readRollout(machine, file);
  const folder = state.folder?.path ?? header?.folder;
  const {
    status = marksTurns ? "busy" : isFresh ? "idle" : "unknown",
    since = isFresh ? modifiedAt : undefined,
  } = state;
  if (!header || !folder || status === "unknown" || since === undefined) {
    const about = { folder, process: holder.process, harmless: !isHeld(holder) };
    machine.notUnderstood(path, "its end shows no known state of a turn", about);
    return undefined;
  }
  if (header.isSubagent && status === "idle") return undefined;
  const id = idOf(name) ?? name;
  return { ...state, ...header, id, folder, status, since, holder, approvalPolicy };
}

const isInTurn = ({ status, finishedAt }: Pick<TranscriptState, "status" | "finishedAt">) =>
  (status === "busy" || status === "waiting") && finishedAt === undefined;

async function askDaemon(machine: StatusMachine, threads: Thread[]) {
  const ids = threads.filter((it) => isHeld(it.holder) && isInTurn(it)).map(({ id }) => id);
  if (!machine.local || ids.length === 0) return new Map<string, boolean>();
  machine.expireAt(Date.now() + POLL_MS);
  return (await import("./daemon.js")).askWhichWait(machine.folder, ids);
}

type StatusPart = Pick<
  ObservedSession,
  "status" | "since" | "failed" | "error" | "question" | "evidence"
>;

/** `isWaiting` is the daemon's word, where it gave one. */
function statusOf(thread: Thread, isWaiting: boolean | undefined): StatusPart {
  const { status, since, failed, question, isLasting, requests, activeAt = since } = thread;
  if (isWaiting === false && !isLasting) return { status: "busy", since };
  if (status !== "busy" && !(isWaiting && isLasting)) return { status, since, failed, question };

  const doubtful = requests.find((request) => mayBeAtPrompt(request, thread));
  const request = doubtful ?? requests[0];
  if (isWaiting) {
    return { status: "waiting", since: request?.at ?? activeAt, question: request?.question };
  }
  // Only a hook can tell whether such a call is at its prompt, so alone it is unknown.
  if (doubtful) return { status: "busy", since: doubtful.at ?? since, evidence: "correction" };
  return { status, since, evidence: request ? "partial" : "complete" };
}

function mayBeAtPrompt({ asks, at = 0 }: Thread["requests"][0], { approvalPolicy }: Thread) {
  if (approvalPolicy === "never") return false;
  return asks ?? (approvalPolicy === "untrusted" || at + COMMAND_RETURNS_MS < Date.now());
}

function statusAfterCrash(thread: Thread): StatusPart {
  const { since, activeAt = since, failed } = thread;
  if (!isInTurn(thread)) return { status: "offline", since, failed };
  return { status: "offline", since: activeAt, failed: true, error: "codex died in mid-turn" };
}
