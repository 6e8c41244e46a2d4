// Reads the journals of journal-writer.ts. Each is named PID.START.SESSION.jsonl, and holds one
// process's part of a session: a header, and then transcript events.
import {
  parseRecords,
  type FileEntry,
  type ObservedSession,
  type StatusMachine,
  type TranscriptEvent,
} from "fleetmeta/plugin";
import * as z from "zod";
import { cutShort, progressOf, readTranscript } from "./events.js";
import { RECENT_MS } from "./ended.js";
import { untilChanged } from "./until-changed.js";
import { absolutePath, optionalString } from "./schemas.js";

const HEAD_BYTES = 8 * 1024;
const TAIL_BYTES = [64 * 1024, 1024 * 1024];

const at = z.number().min(0).max(8.64e15);
const header = z.object({
  version: z.literal(1),
  session: z.string(),
  folder: absolutePath,
  pidNamespace: optionalString,
  at,
});

const event = z.union([
  z.object({ at, type: z.enum(["turn-start", "attempt", "reply-end", "turn-end", "exit"]) }),
  z.object({ at, type: z.enum(["prompt", "task", "message", "error"]), text: z.string() }),
  z.object({ at, type: z.enum(["tool-start", "tool-end", "answer"]), id: z.string() }),
  z.object({ at, type: z.literal("question"), id: z.string(), text: optionalString }),
  z.object({ at, type: z.literal("settings"), folder: absolutePath }),
  z.object({ at }).transform((line) => ({ ...line, type: "unknown" as const })),
]);

/** A line of type `usage` is for its program's `usageOf`. */
export const eventsOf = (line: string): TranscriptEvent[] =>
  line.startsWith('{"type":"usage"') ? [] : parseRecords([line], event);

/** The sessions of the journals in a folder. */
export async function readJournals(
  machine: StatusMachine,
  folder: string,
): Promise<ObservedSession[]> {
  const files = await machine.list(folder, { names: ["*.jsonl"] });
  const all = (await Promise.all(files.map((file) => readJournal(machine, file)))).flat();
  // A session that was resumed has an older journal too, which counts only while its process runs.
  const current = all.map(async (session) => {
    const isNewest = all.find(({ id }) => id === session.id) === session;
    const isOpen = async () => session.status !== "offline" && machine.isRunning(session.process);
    return isNewest || (await isOpen()) ? [session] : [];
  });
  return (await Promise.all(current)).flat();
}

const readEnds = untilChanged(async (machine, { path }) => {
  const [head, state] = await Promise.all([
    machine.head(path, HEAD_BYTES),
    readTranscript(machine, path, eventsOf, {
      sizes: TAIL_BYTES,
      isEnough: ({ promptedAt }) => promptedAt !== undefined,
    }),
  ]);
  return { first: parseRecords(head.slice(0, 1), header)[0], state };
});

async function readJournal(machine: StatusMachine, file: FileEntry) {
  const { path, name, modifiedAt } = file;
  const pid = Number(/^[1-9]\d{0,8}(?=\.)/.exec(name)?.[0]);
  if (!pid) return [];
  const isOld = modifiedAt < Date.now() - RECENT_MS;
  const writer = { pid, seenAt: modifiedAt };
  if (isOld && !(await machine.isRunning(writer)) && !(await machine.hidesProcesses(modifiedAt))) {
    return [];
  }

  const { first, state } = await readEnds(machine, file);
  const process = { ...writer, pidNamespace: first?.pidNamespace };
  const folder = state.folder?.path ?? first?.folder;
  const { status = "idle", since = modifiedAt, attempts } = state;
  if (!first || !folder || status === "unknown") {
    const reason = first ? "an event is not of a known kind" : "not a journal in a known format";
    machine.notUnderstood(path, reason, { folder, process });
    return [];
  }
  const { activeAt, failed, question, prompts, promptedAt, task } = state;
  return [
    {
      ...{ id: first.session, folder, process, status, since },
      ...{ activeAt, failed, question, prompts, promptedAt, task },
      ...progressOf(machine, state),
      // A journal records only the attempts that failed, and also when one is answered.
      ...(status === "busy" && attempts.length > 0 && { phase: "retry" as const }),
      ...(status === "offline" && state.isAtWork && cutShort(state)),
    },
  ];
}
