// Gemini CLI's hooks miss approval, denial, Esc and errors. Its chat files make up for that, but
// name no process and do not mark the end of a turn, so they only correct what hooks reported.
import { posix } from "node:path";
import {
  shellQuote,
  type FileEntry,
  type ObservedSession,
  type StatusMachine,
} from "fleetmeta/plugin";
import { progressOf, readTranscript, type TranscriptState } from "../shared/events.js";
import { eventsOf, headerOf } from "./transcript.js";

/** A session whose hooks last said `waiting` needs its correction for as long as it stays open. */
const MAX_AGE_MS = 7 * 86_400_000;
const MAX_CHATS = 100;
const HEAD_BYTES = 4096;
const TAIL_BYTES = 256 * 1024;
/** No file changes when a command is approved. */
const POLL_MS = 500;

/** Prints the folder and the command line of each process that names Gemini CLI. */
const PROCESSES = String.raw`
[ -r /proc/self/stat ] || {
  ps -A -ww -o pid= -o command= | grep '/gemin[i]' | while read -r pid command; do
    folder=$(PATH=$PATH:/usr/sbin lsof -w -a -p "$pid" -d cwd -Fn | sed -n 's/^n//p')
    printf '%s\0' "$folder" "$command"
  done
  exit 0
}
for file in $(grep -ls '/gemin[i]' /proc/[0-9]*/cmdline); do
  printf '%s\0' "$(readlink "$(dirname "$file")/cwd")" "$(tr '\0' ' ' <"$file")"
done`;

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
  const [head, transcript, folder] = await Promise.all([
    machine.head(path, HEAD_BYTES),
    readTranscript(machine, path, eventsOf, { sizes: [TAIL_BYTES] }),
    machine.readFile(posix.join(path, "../../.project_root")).catch(() => undefined),
  ]);
  const chat = headerOf(head[0]);
  if (!chat || !folder?.startsWith("/")) {
    // Only its hooks show that a session runs, and they still do.
    machine.notUnderstood(path, "not a chat of a known project", { harmless: true });
    return [];
  }
  if (chat.isSubagent) return [];

  const { id } = chat;
  const correction = await correctionFrom(machine, folder, transcript);
  // Without a correction, a time before any report lets the hooks decide.
  const { evidence = "correction", ...state } = correction ?? { status: "idle", since: 0 };
  return [
    {
      id,
      folder,
      activeAt,
      evidence,
      phase: progressOf(machine, transcript).phase,
      ...state,
      resumeCommand: `gemini --resume ${shellQuote(id)}`,
    },
  ];
}

async function correctionFrom(
  machine: StatusMachine,
  folder: string,
  { status, since = 0, failed, lastMessage, requests }: TranscriptState,
): Promise<Correction | undefined> {
  if (status === "idle") return { status, since, ...(failed && { failed, lastMessage }) };
  const [only] = requests.length === 1 ? requests : [];
  if (!only?.command || !(await isRunningCommand(machine, folder, only.command))) return undefined;
  return { status: "busy", since: only.at ?? since, evidence: "complete" };
}

/** Whether Gemini CLI is running a shell command in a project. */
async function isRunningCommand(machine: StatusMachine, project: string, command: string) {
  const { stdout } = await machine.exec("sh", ["-c", PROCESSES], { brief: true, cacheable: true });
  const commandLines = [...stdout.matchAll(/([^\0]*)\0([^\0]*)\0/g)].flatMap(
    ([, cwd, line = ""]) => (`${cwd}/`.startsWith(`${project}/`) ? line : []),
  );
  if (commandLines.length > 0) machine.expireAt(Date.now() + POLL_MS);
  // Each command is wrapped in a script that names a temporary folder, gemini-shell-XXXXXX.
  return commandLines.some(
    (line) => line.includes("/gemini-shell-") && line.includes(command.trim()),
  );
}
