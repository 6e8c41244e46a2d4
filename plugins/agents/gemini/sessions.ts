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
import { RECENT_MS } from "../shared/ended.js";
import { progressOf, readTranscript, type TranscriptState } from "../shared/events.js";
import { FIRST_QUESTION, inTerminals } from "../shared/starting.js";
import { untilChanged } from "../shared/until-changed.js";
import { GEMINI_COMMAND } from "./index.js";
import { eventsOf, headerOf } from "./transcript.js";

/** A session whose hooks last said `waiting` needs its correction for as long as it stays open. */
const MAX_AGE_MS = 7 * RECENT_MS;
const MAX_CHATS = 100;
/** After this many it asks whether to keep trying, and records nothing of that. */
const MAX_ATTEMPTS = 10;
const HEAD_BYTES = 4096;
const TAIL_BYTES = 256 * 1024;
/** No file changes when a command is approved. */
const POLL_MS = 500;

/** Prints the id, the folder and the command line of each process that names Gemini CLI. */
const PROCESSES = String.raw`
[ -r /proc/self/stat ] || {
  ps -A -ww -o pid= -o command= | grep '/gemin[i]' | while read -r pid command; do
    folder=$(PATH=$PATH:/usr/sbin lsof -w -a -p "$pid" -d cwd -Fn | sed -n 's/^n//p')
    printf '%s\0' "$pid" "$folder" "$command"
  done
  exit 0
}
for file in $(grep -ls '/gemin[i]' /proc/[0-9]*/cmdline); do
  entry=$(dirname "$file")
  printf '%s\0' "$(basename "$entry")" "$(readlink "$entry/cwd")" "$(tr '\0' ' ' <"$file")"
done`;

const trustedFolders = z.record(z.string(), z.string());

type Correction = Omit<ObservedSession, "id" | "folder">;

export async function readSessions(machine: StatusMachine): Promise<ObservedSession[]> {
  const options = { depth: 3, names: ["session-*.jsonl"], maxAge: MAX_AGE_MS };
  const chats = (await machine.list(`${machine.folder}/tmp`, options)).slice(0, MAX_CHATS);
  const sessions = (await Promise.all(chats.map((file) => readChat(machine, file)))).flat();
  // Resuming a session starts another file with its id.
  return [...new Map(sessions.toReversed().map((session) => [session.id, session])).values()];
}

const readEnd = untilChanged((machine, { path }) =>
  readTranscript(machine, path, eventsOf, { sizes: [TAIL_BYTES] }),
);

async function readChat(machine: StatusMachine, file: FileEntry): Promise<ObservedSession[]> {
  const { path, modifiedAt: activeAt } = file;
  const [head, transcript, folder] = await Promise.all([
    machine.head(path, HEAD_BYTES),
    readEnd(machine, file),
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
  const [dialog, corrected, attempts] = await Promise.all([
    findTrustDialog(machine, folder, transcript),
    correctionFrom(machine, folder, transcript),
    readAttempts(machine, id, transcript),
  ]);
  const correction = dialog ?? corrected;
  // Without a correction, a time before any report lets the hooks decide.
  const { evidence = "correction", ...state } = correction ?? { status: "idle", since: 0 };
  return [
    {
      id,
      folder,
      activeAt,
      evidence,
      phase:
        attempts.length >= MAX_ATTEMPTS
          ? "retry"
          : progressOf(machine, { ...transcript, attempts }).phase,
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

/** The times of the requests since the chat's last record, which a hook has noted. */
async function readAttempts(machine: StatusMachine, id: string, chat: TranscriptState) {
  const { status, activeAt = 0 } = chat;
  if (status !== "busy" || activeAt < Date.now() - RECENT_MS || !/^[\w-]+$/.test(id)) return [];
  const lines = await machine.tail(`${machine.folder}/fleetmeta/${id}.requests`, HEAD_BYTES);
  return lines.map((seconds) => Number(seconds) * 1000).filter((at) => at + 1000 > activeAt);
}

/** No hook runs until a folder is trusted, so the dialog shows only as a process with an unused chat. */
async function findTrustDialog(
  machine: StatusMachine,
  project: string,
  { since: startedAt = 0, prompts, lastMessage, activeAt }: TranscriptState,
): Promise<Correction | undefined> {
  const isUnused = prompts.length === 0 && lastMessage === undefined && activeAt === startedAt;
  if (!isUnused || (await isTrustDecided(machine, project))) return undefined;
  const asking = (await listProcesses(machine))
    .filter(({ folder, command }) => folder === project && GEMINI_COMMAND.test(command))
    .filter(({ command }) => !command.includes(" --skip-trust"))
    .map(({ pid }) => ({ pid, startedAt }));
  for (const { pid } of await inTerminals(machine, asking)) {
    const process = { pid, seenAt: startedAt };
    if (!(await machine.isRunning(process))) continue;
    return {
      status: "waiting",
      since: startedAt,
      process,
      question: FIRST_QUESTION,
      evidence: "partial",
    };
  }
  return undefined;
}

async function isTrustDecided(machine: StatusMachine, project: string): Promise<boolean> {
  const read = (name: string) => machine.readFile(`${machine.folder}/${name}`).catch(() => "");
  const [settings = "", list = ""] = await Promise.all(
    ["settings.json", "trustedFolders.json"].map(read),
  );
  if (/"folderTrust"\s*:\s*\{[^}]*"enabled"\s*:\s*false/.test(settings)) return true;
  return Object.entries(parseRecords([list], trustedFolders)[0] ?? {}).some(([path, level]) => {
    const root = level === "TRUST_PARENT" ? posix.dirname(path) : path;
    return `${project}/`.startsWith(posix.join(root, "/"));
  });
}

async function listProcesses(machine: StatusMachine) {
  const { stdout } = await machine.exec("sh", ["-c", PROCESSES], { brief: true, cacheable: true });
  return [...stdout.matchAll(/(\d+)\0([^\0]*)\0([^\0]*)\0/g)].map(
    ([, pid, folder = "", command = ""]) => ({ pid: Number(pid), folder, command }),
  );
}

/** Whether Gemini CLI is running a shell command in a project. */
async function isRunningCommand(machine: StatusMachine, project: string, command: string) {
  const commandLines = (await listProcesses(machine)).flatMap((it) =>
    `${it.folder}/`.startsWith(`${project}/`) ? it.command : [],
  );
  if (commandLines.length > 0) machine.expireAt(Date.now() + POLL_MS);
  // Each command is wrapped in a script that names a temporary folder, gemini-shell-XXXXXX.
  return commandLines.some(
    (line) => line.includes("/gemini-shell-") && line.includes(command.trim()),
  );
}
