// Codex keeps a lock file for each open thread. A crash leaves the file, but nothing then holds it.
import {
  parseRecords,
  shellQuote,
  type FileEntry,
  type ObservedSession,
  type StatusMachine,
} from "fleetmeta/plugin";
import * as z from "zod";
import { progressOf, readTranscript, type TranscriptState } from "../shared/events.js";
import { eventsOf, headerOf } from "./transcript.js";

const THREAD_ID = /([0-9a-f]{8}-[0-9a-f-]{27})\.(lock|jsonl)$/;
const HISTORY_BYTES = 128 * 1024;
/** The first record holds the whole system prompt. */
const HEAD_BYTES = 128 * 1024;
const TAIL_BYTES = [64 * 1024, 1024 * 1024];
/** No file changes when a permission prompt opens or is answered, or when `lsof` works again. */
const POLL_MS = 500;
/** A call that runs a command returns within 30 seconds, and leaves a slower command running. */
const COMMAND_RETURNS_MS = 35_000;

// Both scripts print "pPID" and then "nPATH" for each open file. Testing a lock would mean taking it.
const HOLDERS_FROM_PROC = String.raw`
pids=$(awk '$2 == "FLOCK" && !seen[$5]++ { print $5 }' /proc/locks) || exit
for pid in $pids; do
  echo "p$pid"; ls -l "/proc/$pid/fd" | sed -n 's|.* -> \(.*/thread-writer-locks/.*\.lock\).*|n\1|p'
done`;
// lsof exits 1 both for an error and for a file that nobody has open, so it must show that it works.
const HOLDERS_FROM_LSOF = String.raw`
exec 9<"$1" || exit
found=$(PATH=$PATH:/usr/sbin lsof -w -Fpn -- "$1" "$1"/*.lock)
printf '%s\n' "$found" | grep -qx "p$$" && printf '%s\n' "$found"`;

const historyEntry = z.object({ session_id: z.string(), text: z.string() });

/** Who holds a thread's lock. With neither key, it is known that nobody does. */
type Holder = Pick<ObservedSession, "process" | "unseen">;

interface Thread extends Omit<TranscriptState, "folder" | "status"> {
  id: string;
  folder: string;
  isSubagent: boolean;
  status: ObservedSession["status"];
  since: number;
  holder: Holder;
}

const idOf = (name: string) => THREAD_ID.exec(name)?.[1];
const isHeld = ({ process, unseen }: Holder) => process !== undefined || unseen === true;

export async function readSessions(machine: StatusMachine): Promise<ObservedSession[]> {
  const folder = `${machine.folder}/thread-writer-locks`;
  const locks = (await machine.list(folder)).filter(({ name }) => idOf(name));
  if (locks.length === 0) return [];

  const names = locks.map(({ name }) => `rollout-*-${idOf(name)}.jsonl`);
  const [rollouts, holders, history] = await Promise.all([
    machine.list(`${machine.folder}/sessions`, { depth: 4, names }),
    findHolders(machine, folder, locks),
    machine.tail(`${machine.folder}/history.jsonl`, HISTORY_BYTES),
  ]);
  const found = rollouts.map((file) => readThread(machine, file, holders.get(idOf(file.name))));
  const threads = (await Promise.all(found)).filter((thread) => thread !== undefined);
  const typed = parseRecords(history, historyEntry).filter(({ text }) => !/^[/!]/.test(text));
  const waiting = await askDaemon(machine, threads);

  return threads.map((thread) => {
    const { id, activeAt, promptedAt, isSubagent, holder } = thread;
    // In a long turn the rollout's end holds no prompt.
    const earlier = typed.filter((entry) => entry.session_id === id).map(({ text }) => text);
    return {
      ...{ id, folder: thread.folder, activeAt, ...holder },
      ...progressOf(machine, { ...thread, folder: undefined }),
      ...(isHeld(holder) ? statusOf(thread, waiting.get(id)) : statusAfterCrash(thread)),
      ...(!isSubagent && { prompts: [...earlier, ...thread.prompts], promptedAt }),
      resumeCommand: `codex resume ${shellQuote(id)}`,
    };
  });
}

/** By the id of each thread that has a lock file. */
async function findHolders(machine: StatusMachine, folder: string, locks: FileEntry[]) {
  const run = (script: string) =>
    machine.exec("sh", ["-c", script, "sh", folder], { brief: true, cacheable: true });
  const fromProc = await run(HOLDERS_FROM_PROC);
  const { stdout, exitCode } = fromProc.exitCode === 0 ? fromProc : await run(HOLDERS_FROM_LSOF);
  if (exitCode !== 0) machine.expireAt(Date.now() + POLL_MS);

  const pids = new Map<string | undefined, number>();
  let pid = 0;
  for (const line of stdout.split("\n")) {
    if (line.startsWith("p")) pid = Number(line.slice(1));
    if (line.startsWith("n")) pids.set(idOf(line), pid);
  }
  const holders = locks.map(async ({ name, modifiedAt }): Promise<[string | undefined, Holder]> => {
    const id = idOf(name);
    const holder = pids.get(id);
    if (holder) return [id, { process: { pid: holder, seenAt: Date.now() } }];
    return [id, { unseen: exitCode !== 0 || (await machine.hidesProcesses(modifiedAt)) }];
  });
  return new Map(await Promise.all(holders));
}

async function readThread(
  machine: StatusMachine,
  { path, name }: FileEntry,
  holder: Holder = {},
): Promise<Thread | undefined> {
  const [head, state] = await Promise.all([
    machine.head(path, HEAD_BYTES),
    readTranscript(machine, path, eventsOf, {
      sizes: TAIL_BYTES,
      isEnough: ({ status }) => status !== undefined,
    }),
  ]);
  const header = headerOf(head[0]);
  const folder = state.folder?.path ?? header?.folder;
  // In a very long turn the start is out of reach. The first turn's shows that turns are marked.
  const first = head.slice(1, 8).flatMap(eventsOf);
  const marksTurns = first.some(({ type }) => type === "turn-start");
  const { status = marksTurns ? "busy" : "unknown", since } = state;
  if (!header || !folder || status === "unknown" || since === undefined) {
    const about = { folder, process: holder.process, harmless: !isHeld(holder) };
    machine.notUnderstood(path, "its end shows no known state of a turn", about);
    return undefined;
  }
  if (header.isSubagent && status === "idle") return undefined;
  const approvalPolicy =
    state.approvalPolicy ?? first.find((it) => it.type === "settings")?.approvalPolicy;
  const id = idOf(name) ?? name;
  return { ...state, ...header, id, folder, status, since, holder, approvalPolicy };
}

async function askDaemon(machine: StatusMachine, threads: Thread[]) {
  const ids = threads.filter((it) => isHeld(it.holder) && it.status !== "idle").map(({ id }) => id);
  if (!machine.local || ids.length === 0) return new Map<string, boolean>();
  machine.expireAt(Date.now() + POLL_MS);
  return (await import("./daemon.js")).askWhichWait(machine.folder, ids);
}

type StatusPart = Pick<ObservedSession, "status" | "since" | "failed" | "question" | "evidence">;

/** `isWaiting` is the daemon's word, where it gave one. */
function statusOf(thread: Thread, isWaiting: boolean | undefined): StatusPart {
  const { status, since, failed, question, requests, activeAt = since } = thread;
  if (isWaiting === false) return { status: "busy", since };
  if (status !== "busy") return { status, since, failed, question };

  const doubtful = requests.find((request) => mayBeAtPrompt(request, thread));
  const request = doubtful ?? requests[0];
  if (isWaiting) {
    return { status: "waiting", since: request?.at ?? activeAt, question: request?.question };
  }
  // Only a hook can tell whether such a call is at its prompt, so alone it is unknown.
  if (doubtful) return { status, since: doubtful.at ?? since, evidence: "correction" };
  return { status, since, evidence: request ? "partial" : "complete" };
}

function mayBeAtPrompt({ asks, at = 0 }: Thread["requests"][0], { approvalPolicy }: Thread) {
  if (approvalPolicy === "never") return false;
  return asks ?? (approvalPolicy === "untrusted" || at + COMMAND_RETURNS_MS < Date.now());
}

function statusAfterCrash({ status, since, activeAt = since, failed }: Thread): StatusPart {
  return { status: "offline", since: activeAt, failed: failed || status !== "idle" };
}
