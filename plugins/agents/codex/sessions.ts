// Codex keeps a lock file for each open thread. A crash leaves the file, but nothing then holds it.
import {
  parseRecords,
  shellQuote,
  type ObservedSession,
  type StatusMachine,
} from "fleetmeta/plugin";
import * as z from "zod";
import { findLockHolders } from "./lock-holders.js";
import { readRollout, type Rollout } from "./rollout.js";

const THREAD_ID = /([0-9a-f]{8}-[0-9a-f-]{27})\.(lock|jsonl)$/;
const HISTORY_BYTES = 128 * 1024;
/** No file changes when a permission prompt opens or is answered. */
const DAEMON_POLL_MS = 500;

const historyEntry = z.object({ session_id: z.string(), text: z.string() });

interface Thread extends Rollout {
  id: string;
}

const idOf = ({ name }: { name: string }) => THREAD_ID.exec(name)?.[1];

export async function readSessions(machine: StatusMachine): Promise<ObservedSession[]> {
  const locks = await machine.list(`${machine.folder}/thread-writer-locks`);
  const ids = locks.flatMap((lock) => idOf(lock) ?? []);
  if (ids.length === 0) return [];

  const [threads, holders, history] = await Promise.all([
    readThreads(machine, ids),
    findLockHolders(machine),
    machine.tail(`${machine.folder}/history.jsonl`, HISTORY_BYTES),
  ]);
  const typed = parseRecords(history, historyEntry).filter(({ text }) => !/^[/!]/.test(text));
  const isHeld = ({ id }: Thread) => holders?.has(id) ?? true;
  const waiting = await askDaemon(machine, threads.filter(isHeld));

  return threads.map((thread) => {
    const { id, folder, activeAt, promptedAt, lastMessage, isSubagent } = thread;
    const pid = holders?.get(id);
    // In a long turn the rollout's end holds no prompt.
    const earlier = typed.filter((entry) => entry.session_id === id).map(({ text }) => text);
    return {
      ...{ id, folder, activeAt, lastMessage },
      ...(isHeld(thread) ? statusOf(thread, waiting.get(id)) : statusAfterCrash(thread)),
      ...(!isSubagent && { prompts: [...earlier, ...thread.prompts], promptedAt }),
      process: pid === undefined ? undefined : { pid, seenAt: Date.now() },
      resumeCommand: `codex resume ${shellQuote(id)}`,
    };
  });
}

async function readThreads(machine: StatusMachine, ids: string[]): Promise<Thread[]> {
  const names = ids.map((id) => `rollout-*-${id}.jsonl`);
  const files = await machine.list(`${machine.folder}/sessions`, { depth: 4, names });
  const threads = files.map(async (file) => {
    const rollout = await readRollout(machine, file.path);
    if (!rollout) machine.notUnderstood(file.path, "its end shows no known state of a turn");
    if (!rollout || (rollout.isSubagent && rollout.status === "idle")) return [];
    return { ...rollout, id: idOf(file) ?? file.name };
  });
  return (await Promise.all(threads)).flat();
}

async function askDaemon(machine: StatusMachine, threads: Thread[]) {
  const ids = threads.filter(({ status }) => status === "busy").map(({ id }) => id);
  if (!machine.local || ids.length === 0) return new Map<string, boolean>();
  machine.expireAt(Date.now() + DAEMON_POLL_MS);
  return (await import("./daemon.js")).askWhichWait(machine.folder, ids);
}

type StatusPart = Pick<ObservedSession, "status" | "since" | "failed" | "question" | "evidence">;

/** `isWaiting` is the daemon's word, where it gave one. */
function statusOf(thread: Thread, isWaiting: boolean | undefined): StatusPart {
  const { status, since, failed, openCalls, activeAt } = thread;
  if (status === "idle" || isWaiting === false) return { status, since, failed };

  const call = openCalls.find(({ waits }) => waits !== "no") ?? openCalls[0];
  if (isWaiting || call?.waits === "yes") {
    return { status: "waiting", since: call?.at ?? activeAt, question: call?.question };
  }
  // Only a hook can tell whether such a command is at its prompt, so alone it is unknown.
  if (call?.waits === "maybe") return { status, since: call.at, evidence: "correction" };
  return { status, since, evidence: call ? "partial" : "complete" };
}

function statusAfterCrash({ status, activeAt, failed }: Thread): StatusPart {
  return { status: "offline", since: activeAt, failed: failed || status === "busy" };
}
