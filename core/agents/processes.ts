import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { uptime } from "node:os";
import type { ProcessRef } from "../api/index.js";
import { hasCode } from "../base/errors.js";
import { parseProcStat } from "./inspector.js";

export const HAS_PROC = process.platform === "linux";

/** Reads `/proc`. Undefined for a process that is gone or a zombie. */
export function readProcess(pid: number, bootedAt = Date.now() - uptime() * 1000) {
  const text = readProcFile(pid, "stat");
  return text === undefined ? undefined : parseProcStat(text, bootedAt);
}

/** Whether some process has this id. It is cheap enough to poll, and starts no program. */
export function exists(pid: number): boolean {
  if (HAS_PROC) return readProcess(pid, 0) !== undefined;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, "EPERM");
  }
}

/** A running process of this machine, with what identifies it later. */
export function identify(pid: number): ProcessRef {
  return { pid, startTicks: HAS_PROC ? readProcess(pid)?.startTicks : undefined };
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
  const command = readProcFile(pid, "cmdline")?.replaceAll("\0", " ").trim() ?? "";
  return { parent: readProcess(pid)?.parent ?? 0, command };
}

function describeFromPs(pid: number) {
  const line = execFileSync("ps", ["-o", "ppid=", "-o", "command=", "-p", String(pid)]).toString();
  return { parent: Number.parseInt(line), command: line.replace(/^\s*\d+/, "").trim() };
}

function readProcFile(pid: number, name: string): string | undefined {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch (error) {
    if (hasCode(error, "ENOENT", "ESRCH", "EACCES")) return undefined;
    throw error;
  }
}
