// A program that asks something before it opens a session, such as whether to trust the folder, has
// recorded no status. It shows only as a process with a terminal.
import type { ObservedSession, StatusMachine } from "fleetmeta/plugin";

/** How long a program may take to open its session without having asked anything. */
const STARTS_WITHIN_MS = 2000;

/** For each process that has a terminal: its id, its folder, its command line, and its `.git` file. */
const DESCRIBE = `
for pid do
  if [ -r /proc/self/stat ]; then
    case $(readlink "/proc/$pid/fd/0") in /dev/pts/* | /dev/tty*) ;; *) continue ;; esac
    folder=$(readlink "/proc/$pid/cwd") command=$(tr '\\0' ' ' <"/proc/$pid/cmdline")
  else
    case $(ps -o tty= -p "$pid") in '' | *'?'*) continue ;; esac
    folder=$(PATH=$PATH:/usr/sbin lsof -w -a -p "$pid" -d cwd -Fn | sed -n 's/^n//p')
    command=$(ps -o command= -p "$pid")
  fi
  top=$folder link=
  until [ -z "$top" ] || [ -e "$top/.git" ]; do top=\${top%/*}; done
  [ ! -f "$top/.git" ] || read -r link <"$top/.git"
  printf '%s\\0' "$pid" "$folder" "$command" "$link"
done 2>/dev/null; exit 0`;

/** A process of the program that has no session. `startedAt` is in milliseconds since the epoch. */
export interface Starting {
  pid: number;
  startedAt: number;
}

export interface Terminal extends Starting {
  folder: string;
  command: string;
  /** In a linked worktree: its git folder, which is inside the main checkout. */
  gitFolder?: string;
}

/** Those of these processes that have a terminal, and have had the time to open a session. */
export async function inTerminals(machine: StatusMachine, all: Starting[]): Promise<Terminal[]> {
  const overdue = all.filter(({ startedAt }) => {
    if (startedAt + STARTS_WITHIN_MS <= Date.now()) return true;
    machine.expireAt(startedAt + STARTS_WITHIN_MS);
    return false;
  });
  if (overdue.length === 0) return [];
  const args = ["-c", DESCRIBE, "sh", ...overdue.map(({ pid }) => String(pid))];
  const { stdout } = await machine.exec("sh", args, { brief: true, cacheable: true });
  return [...stdout.matchAll(/(\d+)\0(.*?)\0(.*?)\0(?:gitdir: )?(.*?)\0/gs)].flatMap(
    ([, pid, folder = "", command = "", gitFolder]) => {
      const process = overdue.find((each) => each.pid === Number(pid));
      return process && folder.startsWith("/") ? { ...process, folder, command, gitFolder } : [];
    },
  );
}

export const FIRST_QUESTION =
  "It asks something before it starts, such as whether to trust this folder";

export const atFirstDialog = ({ pid, startedAt, folder }: Terminal): ObservedSession => ({
  id: `starting-${pid}`,
  folder,
  status: "waiting",
  since: startedAt,
  process: { pid, seenAt: startedAt },
  question: FIRST_QUESTION,
});
