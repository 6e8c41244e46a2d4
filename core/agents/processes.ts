// Whether a recorded process still runs, and what this machine says about its own processes.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { uptime } from "node:os";
import type { ProcessRef } from "../api/index.js";
import { hasCode } from "../base/errors.js";

export const HAS_PROC = process.platform === "linux" && existsSync("/proc/self/stat");

/** A process's start is known only to about a second, and clocks get adjusted. */
const START_TOLERANCE_MS = 3000;
/** The unit of times in `/proc`, which is the same on every Linux architecture that Node runs on. */
const TICK_MS = 10;
/** The programs that are process 1 in a sandbox that hides all processes outside it. */
const SANDBOX = /(^|\/)(bwrap|firejail|nsjail|apply-seccomp|\w+-linux-sandbox)$/;
const INIT = /(^|\/)(init|systemd)$/;
/** The kernel gives its first PID namespace this number. */
const MACHINE_NAMESPACE = "pid:[4026531836]";

/** A process that cannot be seen is not dead. */
export type Liveness = "alive" | "dead" | "unknowable";

/** A process that exists and is no zombie. */
export interface RunningProcess {
  /** In milliseconds since the epoch. */
  startedAt: number;
  /** Only on Linux. */
  startTicks?: string;
  /** Whether a signal has stopped it, as Ctrl-Z does. */
  suspended: boolean;
}

/** What one look at a machine's processes showed. Times are in milliseconds since the epoch. */
export interface ProcessTable extends Pick<ProcessRef, "pidNamespace" | "machineId"> {
  /** By process id, without those that are not running. */
  running: Map<number, RunningProcess>;
  /** Whether the machine's other processes are out of sight, as in a sandbox or when `ps` fails. */
  blind: boolean;
  /** Only on Linux. Process 1 is as old as its PID namespace, which in a container is not since boot. */
  started?: { machine: number; namespace: number };
}

/** Whether a process that ran at this time may be running without showing in the table. */
export function hidesProcesses({ blind, started }: ProcessTable, seenAt = Infinity): boolean {
  return blind || (started !== undefined && started.machine < seenAt && seenAt < started.namespace);
}

export function livenessOf(recorded: ProcessRef, table: ProcessTable): Liveness {
  if (isSameProcess(recorded, table.running.get(recorded.pid))) return "alive";
  const { pidNamespace, machineId, seenAt } = recorded;
  if (pidNamespace === undefined) return hidesProcesses(table, seenAt) ? "unknowable" : "dead";
  const onOtherMachine = machineId && table.machineId && machineId !== table.machineId;
  return onOtherMachine || pidNamespace !== table.pidNamespace ? "unknowable" : "dead";
}

/** It means something only for a process that is alive. */
export const isSuspended = (recorded?: ProcessRef, table?: ProcessTable) =>
  recorded && table?.running.get(recorded.pid)?.suspended;

/** Whether the process that now has an id is the one that was recorded under it. */
function isSameProcess(recorded: ProcessRef, running: RunningProcess | undefined): boolean {
  if (!running) return false;
  if (recorded.startTicks !== undefined && running.startTicks !== undefined) {
    return recorded.startTicks === running.startTicks;
  }
  return running.startedAt <= (recorded.seenAt ?? Infinity) + START_TOLERANCE_MS;
}

/** What a Linux machine's files say. One that cannot be read is empty. */
interface ProcFiles {
  bootedAt: number;
  pidNamespace: string;
  machineId: string;
  /** The first word of the command line of process 1. */
  firstProgram: string;
  /** `/proc/PID/stat` of process 1, and of each process that is asked about. */
  stats: string[];
}

export function tableFromProc({ bootedAt, firstProgram, stats, ...ids }: ProcFiles): ProcessTable {
  const running = new Map<number, RunningProcess>();
  for (const stat of stats) {
    const found = parseProcStat(stat, bootedAt);
    if (found) running.set(Number.parseInt(stat), found);
  }
  const started = { machine: bootedAt, namespace: running.get(1)?.startedAt ?? bootedAt };
  return {
    ...ids,
    running,
    started,
    blind: isSandbox(firstProgram, stats[0] ?? "", ids.pidNamespace),
  };
}

/**
 * A container is a machine of its own, whose process 1 is an init or leads a session. A sandbox has
 * the files of the machine around it: its process 1 is the sandbox's tool, or in a session from outside.
 */
function isSandbox(firstProgram: string, firstStat: string, pidNamespace: string): boolean {
  if (SANDBOX.test(firstProgram)) return true;
  if (pidNamespace === MACHINE_NAMESPACE || INIT.test(firstProgram)) return false;
  return /^1 \(.*\) \S \d+ \d+ 0 /s.test(firstStat);
}

/** Each line has an id, a state, and an age as `[[days-]hours:]minutes:seconds`. */
export function tableFromPs(lines: readonly string[], now: number): ProcessTable {
  const running = new Map<number, RunningProcess>();
  for (const line of lines) {
    const match = /^\s*(\d+)\s+([^Z\s])\S*\s+(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+)/.exec(line);
    if (!match) continue;
    const [, pid, state, days = 0, hours = 0, minutes, seconds] = match;
    const age = ((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60 + Number(seconds);
    running.set(Number(pid), { startedAt: now - age * 1000, suspended: state === "T" });
  }
  return { running, blind: !running.has(1) };
}

/** Parses `/proc/PID/stat`. Undefined for a zombie. */
function parseProcStat(text: string, bootedAt: number) {
  // The second field is the program's name in brackets, and may hold anything.
  const [state = "X", parent, ...rest] = text.slice(text.lastIndexOf(")") + 2).split(" ");
  const startTicks = rest[17];
  if (startTicks === undefined || "ZX".includes(state)) return undefined;
  const startedAt = bootedAt + Number(startTicks) * TICK_MS;
  return { parent: Number(parent), startTicks, startedAt, suspended: state === "T" };
}

/** Looks at this machine's `/proc`. */
export function localTable(pids: readonly number[]): ProcessTable {
  return tableFromProc({
    bootedAt: Date.now() - uptime() * 1000,
    pidNamespace: ownNamespace(),
    machineId: orEmpty(() => readFileSync("/etc/machine-id", "utf8").trim()),
    firstProgram: readProcFile(1, "cmdline").split("\0")[0] ?? "",
    stats: [1, ...pids].map((pid) => readProcFile(pid, "stat")),
  });
}

/** Undefined for a process that is gone or a zombie. */
const readProcess = (pid: number) => parseProcStat(readProcFile(pid, "stat"), 0);

const ownNamespace = () => orEmpty(() => readlinkSync("/proc/self/ns/pid"));

/** Whether a process is as it was seen, as far as that can be told without starting a program. */
export function isUnchanged(pid: number, { suspended }: RunningProcess): boolean {
  return HAS_PROC ? readProcess(pid)?.suspended === suspended : exists(pid);
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, "EPERM");
  }
}

/** Whether a process of this machine that {@link identify} gave is still there. */
export const isStillThere = ({ pid, startTicks }: ProcessRef): boolean =>
  HAS_PROC ? startTicks !== undefined && readProcess(pid)?.startTicks === startTicks : exists(pid);

/** A running process of this machine, with what identifies it later. */
export function identify(pid: number): ProcessRef {
  if (!HAS_PROC) return { pid };
  return { pid, startTicks: readProcess(pid)?.startTicks, pidNamespace: ownNamespace() };
}

/** A process's parent, its parent and so on, each with its command line. */
export function* ancestors(parentPid: number): Generator<{ pid: number; command: string }> {
  for (let pid = parentPid; pid > 0;) {
    const { parent, command } = HAS_PROC ? describeFromProc(pid) : describeFromPs(pid);
    yield { pid, command };
    pid = parent;
  }
}

function describeFromProc(pid: number) {
  const command = readProcFile(pid, "cmdline").replaceAll("\0", " ").trim();
  return { parent: readProcess(pid)?.parent ?? 0, command };
}

/** Where `ps` may not run, the report is stored without its process. */
function describeFromPs(pid: number) {
  const args = ["-o", "ppid=", "-o", "command=", "-p", String(pid)];
  const { stdout } = spawnSync("ps", args, { encoding: "utf8" }) as { stdout: string | null };
  const [, parent = 0, command = ""] = /(\d+)\s+(.*)/.exec(stdout ?? "") ?? [];
  return { parent: Number(parent), command };
}

const readProcFile = (pid: number, name: string) =>
  orEmpty(() => readFileSync(`/proc/${pid}/${name}`, "utf8"));

function orEmpty(read: () => string): string {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, "ENOENT", "ESRCH", "EACCES", "EPERM")) return "";
    throw error;
  }
}
