// Gemini CLI's hooks miss approval, denial, Esc and errors. Its chat files make up for that, but
// name no process and do not mark the end of a turn, so they only correct what hooks reported.
import { posix } from "node:path";
import {
  parseRecords,
  shellQuote,
  type FileEntry,
  type ObservedSession,
  type StatusMachine,
} from "fleetmeta/plugin";
import * as z from "zod";
import { isRunningCommand } from "./running-commands.js";

/** A session whose hooks last said `waiting` needs its correction for as long as it stays open. */
const MAX_AGE_MS = 7 * 86_400_000;
const MAX_CHATS = 100;
const HEAD_BYTES = 4096;
const TAIL_BYTES = 256 * 1024;

const timestamp = z.iso.datetime().transform(Date.parse);

const header = z.object({ sessionId: z.string(), kind: z.string().optional() });

const toolCall = z.object({
  name: z.string(),
  status: z.string(),
  timestamp,
  args: z.object({ command: z.string().optional() }).catch({}),
});

const message = z.object({
  type: z.string(),
  timestamp,
  content: z.string().catch(""),
  toolCalls: z.array(toolCall).default([]),
});

type Message = z.infer<typeof message>;
type Correction = Pick<ObservedSession, "status" | "since" | "failed" | "lastMessage" | "evidence">;

export async function readSessions(machine: StatusMachine): Promise<ObservedSession[]> {
  const options = { depth: 3, names: ["session-*.jsonl"], maxAge: MAX_AGE_MS };
  const chats = (await machine.list(`${machine.folder}/tmp`, options)).slice(0, MAX_CHATS);
  const sessions = (await Promise.all(chats.map((file) => readChat(machine, file)))).flat();
  // Resuming a session starts another file with its id.
  return [...new Map(sessions.toReversed().map((session) => [session.id, session])).values()];
}

async function readChat(machine: StatusMachine, file: FileEntry): Promise<ObservedSession[]> {
  const { path, modifiedAt: activeAt } = file;
  const [head, tail, folder] = await Promise.all([
    machine.head(path, HEAD_BYTES),
    machine.tail(path, TAIL_BYTES),
    machine.readFile(posix.join(path, "../../.project_root")).catch(() => undefined),
  ]);
  const [chat] = parseRecords(head.slice(0, 1), header);
  if (!chat || !folder?.startsWith("/")) {
    machine.notUnderstood(path, "not a chat of a known project");
    return [];
  }
  if (chat.kind === "subagent") return [];

  const { sessionId: id } = chat;
  const last = parseRecords(tail, message).findLast(showsStatus);
  const correction = last && (await correctionFrom(machine, folder, last));
  // Without a correction, a time before any report lets the hooks decide.
  const { evidence = "correction", ...state } = correction ?? { status: "idle", since: 0 };
  return [
    {
      id,
      folder,
      activeAt,
      evidence,
      ...state,
      resumeCommand: `gemini --resume ${shellQuote(id)}`,
    },
  ];
}

const isCancellation = ({ type, content }: Message) =>
  type === "info" && content === "Request cancelled.";

const isFailure = ({ type, content }: Message) =>
  type === "error" && content.startsWith("[API Error");

const showsStatus = (entry: Message) =>
  entry.type === "user" || entry.type === "gemini" || isCancellation(entry) || isFailure(entry);

async function correctionFrom(
  machine: StatusMachine,
  folder: string,
  last: Message,
): Promise<Correction | undefined> {
  const since = last.timestamp;
  if (isCancellation(last)) return { status: "idle", since };
  if (isFailure(last)) return { status: "idle", since, failed: true, lastMessage: last.content };

  // A call is `scheduled` both at its prompt and while it runs.
  const calls = last.toolCalls.filter(({ status }) => status === "scheduled");
  const command = calls.length === 1 ? calls[0]?.args.command : undefined;
  if (command && (await isRunningCommand(machine, folder, command))) {
    return { status: "busy", since, evidence: "complete" };
  }
  return undefined;
}
