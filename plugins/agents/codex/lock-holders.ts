import type { StatusMachine } from "fleetmeta/plugin";

/** Prints "PID THREAD" for each thread's lock that is held. Testing a lock would mean taking it. */
const SCRIPT = String.raw`
[ -r /proc/locks ] || exit 1
for pid in $(awk '$2 == "FLOCK" && !seen[$5]++ { print $5 }' /proc/locks); do
  ls -l "/proc/$pid/fd" | sed -n "s|.*/thread-writer-locks/\([0-9a-f-]*\)\.lock.*|$pid \1|p"
done`;

/** The process that holds each thread, by the thread's id. Undefined on any system but Linux. */
export async function findLockHolders(machine: StatusMachine) {
  const { stdout, exitCode } = await machine.exec("sh", ["-c", SCRIPT], {
    brief: true,
    cacheable: true,
  });
  if (exitCode !== 0) return undefined;
  return new Map([...stdout.matchAll(/^(\d+) (.+)$/gm)].map(([, pid, id]) => [id, Number(pid)]));
}
