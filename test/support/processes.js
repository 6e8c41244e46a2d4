import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";

/** Whether a process exists and is more than a zombie, which it may stay where nothing reaps orphans. */
export const isRunning = (pid) =>
  processes().some((each) => each.pid === Number(pid) && !each.state.startsWith("Z"));

export const childrenOf = (pid) =>
  processes().flatMap((each) => (each.parent === pid ? each.pid : []));

/** A slim Linux has no `ps`, and macOS no `/proc`. */
function processes() {
  const lines = existsSync("/proc/self/stat")
    ? readdirSync("/proc").filter(Number).flatMap(statLine)
    : execFileSync("/bin/ps", ["-A", "-o", "pid=,stat=,ppid="]).toString().trim().split("\n");
  return lines
    .map((line) => line.trim().split(/\s+/))
    .map(([pid, state, parent]) => ({ pid: Number(pid), state, parent: Number(parent) }));
}

function statLine(pid) {
  try {
    return readFileSync(`/proc/${pid}/stat`, "utf8").replace(/\(.*\)/s, "");
  } catch {
    return [];
  }
}
