// Codex keeps a lock file for each open thread, and each of its processes one for itself. A crash
// leaves the file, but nothing then holds it.
import type { FileEntry, ObservedSession, StatusMachine } from "fleetmeta/plugin";

/** No file changes when a permission prompt opens or is answered, or when `lsof` works again. */
export const POLL_MS = 500;

// Both scripts print "pPID" and then "nPATH" for each open file. Testing a lock would mean taking it.
const HOLDERS_FROM_PROC = String.raw`
pids=$(awk '$2 == "FLOCK" && !seen[$5]++ { print $5 }' /proc/locks) || exit
for pid in $pids; do
  echo "p$pid"; ls -l "/proc/$pid/fd" | sed -n 's|.* -> \(.*\.lock\).*|n\1|p'
done`;
// lsof exits 1 both for an error and for a file that nobody has open, so it must show that it works.
const HOLDERS_FROM_LSOF = String.raw`
exec 9<"$1" || exit
found=$(PATH=$PATH:/usr/sbin lsof -w -Fpn -- "$@")
printf '%s\n' "$found" | grep -qx "p$$" && printf '%s\n' "$found"`;

/** Who holds a lock. With neither key, it is known that nobody does. */
export type Holder = Pick<ObservedSession, "process" | "unseen">;

export const isHeld = ({ process, unseen }: Holder) => process !== undefined || unseen === true;

/** The system names a file by its real path, which may begin otherwise. */
const endOf = (path: string) => path.split("/").slice(-2).join("/");

/** In the order of the locks. */
export async function findHolders(machine: StatusMachine, locks: FileEntry[]): Promise<Holder[]> {
  if (locks.length === 0) return [];
  const args = ["sh", machine.folder, ...locks.map(({ path }) => path)];
  const run = (script: string) =>
    machine.exec("sh", ["-c", script, ...args], { brief: true, cacheable: true });
  const fromProc = await run(HOLDERS_FROM_PROC);
  const { stdout, exitCode } = fromProc.exitCode === 0 ? fromProc : await run(HOLDERS_FROM_LSOF);
  if (exitCode !== 0) machine.expireAt(Date.now() + POLL_MS);

  const pids = new Map<string, number>();
  let pid = 0;
  for (const line of stdout.split("\n")) {
    if (line.startsWith("p")) pid = Number(line.slice(1));
    if (line.startsWith("n")) pids.set(endOf(line), pid);
  }
  const holders = locks.map(async ({ path, modifiedAt }): Promise<Holder> => {
    const holder = pids.get(endOf(path));
    if (holder) return { process: { pid: holder, seenAt: Date.now() } };
    return { unseen: exitCode !== 0 || (await machine.hidesProcesses(modifiedAt)) };
  });
  return Promise.all(holders);
}
