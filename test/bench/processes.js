// What Linux reports of a process.
import { readdirSync, readFileSync } from "node:fs";

const procFile = (pid, name) => readFileSync(`/proc/${pid}/${name}`, "utf8");

export const peakMegabytes = (pid) =>
  Number(/VmHWM:\s*(\d+)/.exec(procFile(pid, "status"))[1]) / 1024;

/** The time that all its threads have run, to the nanosecond. */
export const cpuSeconds = (pid) =>
  readdirSync(`/proc/${pid}/task`).reduce(
    (sum, task) => sum + Number.parseInt(procFile(pid, `task/${task}/schedstat`)),
    0,
  ) / 1e9;

export const watchCount = (pid) =>
  readdirSync(`/proc/${pid}/fdinfo`).reduce(
    (sum, fd) => sum + procFile(pid, `fdinfo/${fd}`).split("inotify wd:").length - 1,
    0,
  );

/** Adds the time of all its descendants, running or ended, to a hundredth of a second each. */
export function cpuSecondsWithChildren(pid) {
  try {
    // User and system time: its own, and that of the children that it has waited for.
    const ticks = procFile(pid, "stat").split(") ")[1].split(" ").slice(11, 15).map(Number);
    const children = procFile(pid, `task/${pid}/children`).match(/\d+/g) ?? [];
    const times = [...ticks.map((each) => each / 100), ...children.map(cpuSecondsWithChildren)];
    return times.reduce((sum, time) => sum + time);
  } catch {
    // It has just ended, and counts for its parent.
    return 0;
  }
}
