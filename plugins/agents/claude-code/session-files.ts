// Claude Code keeps each running session's status in sessions/PID.json. A crash leaves the file.
import {
  parseRecords,
  type FileEntry,
  type ProcessRef,
  type StatusMachine,
} from "fleetmeta/plugin";
import * as z from "zod";
import { absolutePath, optionalPath, optionalString } from "../shared/schemas.js";
import { inTerminals, type Terminal } from "../shared/starting.js";

const MAX_SESSION_BYTES = 64 * 1024;
/** These commands open no session of their own. */
const OTHER_COMMAND = /^\S+ (agents|attach|mcp|remote-control)\b/;

export const time = z.int().min(0).max(8.64e15);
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
  /** Set in a session that runs in the background. */
  jobId: optionalString,
  /** Set in a terminal that has sent its session to the background. Its status then stands still. */
  parkedJobId: optionalString,
  /** Set in a process that is kept warm for the next job. */
  spare: z.boolean().catch(false),
});

export type SessionFile = z.infer<typeof sessionFile> & {
  modifiedAt: number;
  process?: ProcessRef;
};

/** The sessions, and the processes that have not opened one yet. */
export async function readSessionFiles(machine: StatusMachine) {
  const all = await machine.list(`${machine.folder}/sessions`, { names: ["*.json", "*.key"] });
  const files = all.filter(({ name }) => name.endsWith(".json"));
  const [found, starting] = await Promise.all([
    Promise.all(files.map((file) => readSessionFile(machine, file))),
    findStarting(machine, all),
  ]);
  const sessions = found.filter((session) => session !== undefined);
  const replaced = await Promise.all(sessions.map((each) => isReplaced(machine, each, sessions)));
  return { sessions: sessions.filter((_, index) => !replaced[index]), starting };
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

const pidIn = (name: string) => Number(/^(\d{1,9})\./.exec(name)?.[1]);

function processOf(known: z.infer<typeof owner>, file: FileEntry): ProcessRef | undefined {
  const pid = known.pid ?? pidIn(file.name);
  if (!pid) return undefined;
  const [, machineId, pidNamespace] = /^linux:(.*):(pid:\[\d+\])/.exec(known.pidDomain ?? "") ?? [];
  return { pid, startTicks: known.procStart, seenAt: file.modifiedAt, machineId, pidNamespace };
}

/** Whether it crashed and was resumed. One that is open in two terminals counts in both. */
async function isReplaced(machine: StatusMachine, session: SessionFile, all: SessionFile[]) {
  const { sessionId, statusUpdatedAt, process } = session;
  const resumed = all.some(
    (it) => it.sessionId === sessionId && it.statusUpdatedAt > statusUpdatedAt,
  );
  return resumed && !(process && (await machine.isRunning(process)));
}

/** A process writes PID.HASH.key before its first dialog. Only that file's name is used. */
async function findStarting(machine: StatusMachine, files: FileEntry[]): Promise<Terminal[]> {
  const keys = files.flatMap(({ name, modifiedAt: startedAt }) => {
    const pid = pidIn(name);
    return pid && !files.some((file) => file.name === `${pid}.json`) ? { pid, startedAt } : [];
  });
  const runs = await Promise.all(
    keys.map(({ pid, startedAt }) => machine.isRunning({ pid, seenAt: startedAt })),
  );
  const terminals = await inTerminals(
    machine,
    keys.filter((_, index) => runs[index]),
  );
  return terminals.filter(({ command }) => /claude/.test(command) && !OTHER_COMMAND.test(command));
}
