// One call of a status provider: the view of a machine that it gets, and the checks of its answer.
import * as z from "zod";
import type {
  Machine,
  MachineVariables,
  ObservedSession,
  ProcessRef,
  StatusMachine,
  UnreadSession,
} from "../api/index.js";
import { LIMITS } from "../base/limits.js";
import { handled } from "../base/promises.js";
import type { Job } from "../engine/job.js";
import type { RegisteredProvider } from "../plugins/registry.js";
import { expect, plainData } from "../plugins/results.js";
import { PHASES } from "../shapes/hook.js";
import type { Inspector, Place } from "./inspector.js";
import { polledToken } from "./polling.js";
import { hidesProcesses, isSuspended, livenessOf, type Liveness } from "./processes.js";

const DEFAULT_BYTES = 64 * 1024;
const LAST_DATE = 8.64e15;
const TIME = "a time in milliseconds since the epoch";

/** What the host has found out about a session. */
interface Findings {
  /** Undefined when it names no process. */
  liveness?: Liveness;
  /** Undefined when its folder is gone. */
  place?: Place;
}

/** A provider's session. */
export interface Sighting extends ObservedSession, Findings {
  program: string;
  /** Where `startedIn` is. */
  origin?: Place;
  suspended?: boolean;
}

/** A file that a provider did not understand. */
export interface UnreadFile extends UnreadSession, Findings {
  /** Its path, and the reason. */
  message: string;
}

/** What one provider found on one machine. */
export interface Observation {
  program: string;
  /** Whether the program's folder exists. */
  installed: boolean;
  sessions: Sighting[];
  notUnderstood: UnreadFile[];
  error?: Error;
}

interface Call {
  job: Job;
  machine: Machine;
  inspector: Inspector;
  env: MachineVariables;
  local: boolean;
  redact: (text: string) => string;
}

/** Undefined where the program's folder is missing. */
export async function askProvider(
  { program, provider }: RegisteredProvider,
  call: Call,
): Promise<Observation | undefined> {
  const { inspector, env, redact } = call;
  const folder = checkPath("folder()")(provider.folder(env), (path) => path);
  if (!(await inspector.isFolder(folder))) return undefined;

  const unread: UnreadFile[] = [];
  const view = createStatusMachine(call, folder, (path, reason, session = {}) => {
    unread.push({ ...checkUnread(session, redact), message: redact(`${path}: ${reason}`) });
  });
  const sessions = checkSessions(await provider.sessions?.(view), redact);

  const all: (UnreadSession & Partial<ObservedSession>)[] = [...sessions, ...unread];
  const pids = new Set(all.flatMap(({ process }) => process?.pid ?? []));
  const folders = new Set(all.flatMap((it) => [it.folder ?? [], it.startedIn ?? []].flat()));
  const [table, places] = await Promise.all([
    pids.size > 0 ? inspector.processes([...pids]) : undefined,
    inspector.places([...folders]),
  ]);
  const check = (process?: ProcessRef, since?: number) =>
    process && table && livenessOf({ ...process, seenAt: process.seenAt ?? since }, table);
  const placeOf = (path = "") => places.get(path);
  return {
    program,
    installed: true,
    sessions: sessions.map((session) => ({
      ...session,
      program,
      liveness: session.unseen ? "unknowable" : check(session.process, session.since),
      place: placeOf(session.folder),
      suspended: isSuspended(session.process, table),
      origin: placeOf(session.startedIn),
    })),
    notUnderstood: unread.map((file) => ({
      ...file,
      liveness: check(file.process),
      place: placeOf(file.folder),
    })),
  };
}

export function createStatusMachine(
  { job, machine, inspector, env, local }: Omit<Call, "redact">,
  folder: string,
  notUnderstood: StatusMachine["notUnderstood"],
): StatusMachine {
  const limited = (bytes = DEFAULT_BYTES) => Math.ceil(Math.min(bytes, LIMITS.fileBytes));
  return {
    ...{ folder, env, local, notUnderstood },
    get signal() {
      return job.signal;
    },
    async list(path, options = {}) {
      const files = await inspector.list(path, options);
      return files.sort((a, b) => b.modifiedAt - a.modifiedAt || (a.path < b.path ? 1 : -1));
    },
    readFile: (path) => handled(inspector.readFile(path)),
    head: async (path, bytes) => wholeLines(await inspector.readEnd(path, "head", limited(bytes))),
    async tail(path, bytes) {
      // One more byte shows whether the first line is whole.
      const text = await inspector.readEnd(path, "tail", limited(bytes) + 1);
      const cut = Buffer.byteLength(text) > limited(bytes);
      return wholeLines(cut ? text.slice(text.indexOf("\n") + 1) : text);
    },
    isRunning: async (process) =>
      livenessOf(process, await inspector.processes([process.pid])) !== "dead",
    hidesProcesses: async (seenAt) => hidesProcesses(await inspector.processes([]), seenAt),
    exec(program, args = [], { cacheable = false, ...options } = {}) {
      if (!cacheable) job.freshness.expireNow();
      return handled(job.call(() => machine.exec({ ...options, program, args, cwd: "~" }, job)));
    },
    expireAt(time) {
      job.freshness.expireAtEpoch(time);
      // A quick poll heeds only tokens.
      job.freshness.dependOn(polledToken(() => Date.now() < time));
    },
  };
}

/** What follows the last line break is still being written, or was cut off. */
function wholeLines(text: string): string[] {
  return text.split(/\r?\n/).slice(0, -1).filter(Boolean);
}

const string = expect.optional(expect.string());
const flag = expect.optional(expect.boolean());
const time = z.number(TIME).min(0, TIME).max(LAST_DATE, TIME);
const absolutePath = expect.string().startsWith("/", "an absolute path");
export const processId = z.int("a process id").positive("a process id");

const processRef = () =>
  expect.optional(
    expect.object({
      pid: processId,
      startTicks: string,
      seenAt: expect.optional(time),
      pidNamespace: string,
      machineId: string,
    }),
  );

export const checkPath = (name: string) => plainData(name, absolutePath);

const checkUnread = plainData<UnreadSession>(
  "notUnderstood()",
  z.lazy(() =>
    expect.object({ folder: expect.optional(absolutePath), process: processRef(), harmless: flag }),
  ),
);

const checkSessions = plainData<ObservedSession[]>(
  "sessions()",
  z.lazy(() =>
    expect.list(
      expect.object({
        id: expect.string(),
        folder: absolutePath,
        startedIn: expect.optional(absolutePath),
        status: expect.oneOf(["busy", "waiting", "idle", "offline"]),
        since: time,
        failed: flag,
        error: string,
        finishedAt: expect.optional(time),
        phase: expect.optional(expect.oneOf(PHASES)),
        process: processRef(),
        unseen: flag,
        activeAt: expect.optional(time),
        evidence: expect.optional(expect.oneOf(["complete", "partial", "correction"])),
        tmuxPane: string,
        resumeCommand: string,
        prompts: expect.optional(expect.list(expect.string())),
        task: string,
        promptedAt: expect.optional(time),
        question: string,
        lastMessage: string,
      }),
    ),
  ),
);
