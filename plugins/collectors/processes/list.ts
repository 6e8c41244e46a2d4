import { posix } from "node:path";
import { outputOf, type Workspace } from "fleetmeta/plugin";

/**
 * Prints lines as `lsof -F` does: `p` and a process's id, then `m` and its memory in KiB, or `n` and
 * an address that it listens on. In a table of /proc, state 0A is listening and column 10 the socket.
 */
const DESCRIBE = `if [ -r /proc/self/stat ]; then
  for pid do
    cd "/proc/$pid" && echo "process $pid" && ls -l fd && cat status net/tcp net/tcp6
  done 2>/dev/null | awk '
    $1 == "process" { pid = $2; print "p" pid }
    $1 == "VmRSS:" { print "m" $2 }
    $NF ~ /^socket:/ { held[pid, $NF] = 1 }
    $4 == "0A" && held[pid, "socket:[" $10 "]"] { sub(/.*:/, "", $2); print "n:0x" $2 }'
else
  IFS=,
  lsof -w -nP -a -p "$*" -iTCP -sTCP:LISTEN -Fpn
  ps -o pid= -o rss= -p "$*" | awk '{ print "p" $1; print "m" $2 }'
fi`;

/** The workspace's own processes by id, without those that have ended since the scan. */
export async function listProcesses(workspace: Workspace) {
  const all = await workspace.processes();
  const nested = await Promise.all(all.map(({ folder }) => isInInnerCheckout(workspace, folder)));
  const own = all.filter((_, index) => !nested[index]).sort((a, b) => a.pid - b.pid);
  if (own.length === 0) return [];

  const args = ["-c", DESCRIBE, "sh", ...own.map(({ pid }) => String(pid))];
  const env = { LC_ALL: "C", QUOTING_STYLE: undefined };
  const records = outputOf(await workspace.exec("sh", args, { env, brief: true })).split(/^p/m);
  return own.flatMap(({ pid, program }) => {
    const lines = records.filter((record) => parseInt(record) === pid).join("\n");
    const [, kibibytes] = /^m(\d+)/m.exec(lines) ?? [];
    if (kibibytes === undefined) return [];
    const ports = new Set([...lines.matchAll(/^n.*:(\w+)$/gm)].map(([, port]) => Number(port)));
    const memory_mb = Math.round(Number(kibibytes) / 1024);
    return { pid, program, ports: [...ports].sort((a, b) => a - b), memory_mb };
  });
}

/** Whether a worktree or clone within the workspace holds the folder. A submodule is part of the workspace. */
async function isInInnerCheckout(workspace: Workspace, folder: string): Promise<boolean> {
  if (folder.length <= workspace.path.length) return false;
  const read = (name: string) =>
    workspace.readFile(`${folder}/${name}`, { anywhere: true }).catch(() => undefined);
  const [pointer = "", head] = await Promise.all([read(".git"), read(".git/HEAD")]);
  if (head !== undefined || /\/worktrees\/[^/]+$/.test(pointer)) return true;
  return isInInnerCheckout(workspace, posix.dirname(folder));
}
