// Which terminal a process is on, and which tmux pane that terminal is.
import { outputOf, type Command, type ExecResult } from "../../api/index.js";
import { MEBIBYTE } from "../../base/limits.js";

/** Runs a program on the machine in question. */
export type Run = (command: Command) => Promise<ExecResult>;

export interface TerminalProcess {
  pid: number;
  parent: number;
  /** Without its folder and arguments. */
  program: string;
  /** Such as `/dev/pts/3`. Absent if it has no terminal. */
  tty?: string;
}

export interface Pane {
  /** Such as `%3`. Each tmux server counts its own. */
  id: string;
  /** Its session, its place there, and its window's name. */
  label: string;
  /** The process id of its server. */
  server: number;
  socket: string;
}

const PS_ROW = /^ *(\d+) +(\d+) +(\S+) +(.*?) *$/gm;
const PANE_ROW = /^(\S+) (%\d+) (.*)$/gm;

/** Prints the socket that the tmux server `$1` listens on, and then its panes. No other server is asked. */
const LIST_PANES = String.raw`
if [ -r "/proc/$1/net/unix" ]; then
  socket=$(for inode in $(ls -l "/proc/$1/fd" | sed -n 's/.*socket:\[\([0-9]*\)\]$/\1/p'); do
    sed -n "s/^.* 00010000 0001 01  *$inode //p" "/proc/$1/net/unix"
  done | head -n 1)
  case $socket in [!/]*) socket=$(readlink "/proc/$1/cwd")/$socket ;; esac
else
  socket=$(PATH=$PATH:/usr/sbin lsof -w -a -U -p "$1" -Fn | sed -n 's/ type=STREAM.*//; s|^n/|/|p' | head -n 1)
fi
[ -n "$socket" ] || { echo "its socket cannot be seen" >&2; exit 1; }
printf '%s\n' "$socket"
exec tmux -u -S "$socket" list-panes -a \
  -F '#{pane_tty} #{pane_id} #{session_name}:#{window_index}.#{pane_index} #{window_name}'`;

/** Every process of the machine, by its id. */
export async function listProcesses(run: Run): Promise<Map<number, TerminalProcess>> {
  const args = ["-A", ...["pid=", "ppid=", "tty=", "comm="].flatMap((column) => ["-o", column])];
  const result = await run({ cwd: "/", program: "ps", args, maxOutput: 16 * MEBIBYTE });
  const rows = [...outputFor("ps could not list the processes", result).matchAll(PS_ROW)];
  return new Map(
    rows.map(([, pid, parent, tty = "?", path = ""]) => [
      Number(pid),
      {
        pid: Number(pid),
        parent: Number(parent),
        program: path.replace(/^\/.*\//, ""),
        tty: tty.startsWith("?") ? undefined : `/dev/${tty}`,
      },
    ]),
  );
}

/** Whether one of these processes is the program, or is Node with a script of that name. */
export async function runsProgram(
  run: Run,
  pids: readonly number[],
  program: string,
): Promise<boolean> {
  if (pids.length === 0) return false;
  const args = ["-ww", "-o", "args=", "-p", pids.join()];
  const { stdout } = await run({ cwd: "/", program: "ps", args });
  return [...stdout.matchAll(/^(?:\S*node +)?(?:\S*\/)?(\S+)/gm)].some(
    ([, name]) => name === program,
  );
}

/** The panes of the servers that hold any of these terminals, by terminal. */
export async function findPanes(
  run: Run,
  processes: ReadonlyMap<number, TerminalProcess>,
  ttys: readonly (string | undefined)[],
): Promise<Map<string | undefined, Pane>> {
  // A pane's first process is a child of its server.
  const parents = [...processes.values()]
    .filter(({ tty }) => tty !== undefined && ttys.includes(tty))
    .flatMap(({ parent }) => processes.get(parent) ?? []);
  const servers = new Set(parents.filter(({ program, tty }) => /^tmux\b/.test(program) && !tty));
  const panes = [...servers].map(async ({ pid: server }) => {
    const args = ["-c", LIST_PANES, "sh", String(server)];
    const result = await run({ cwd: "/", program: "sh", args });
    const output = outputFor(`the tmux server with process id ${server} did not answer`, result);
    const [socket = ""] = output.split("\n");
    return [...output.matchAll(PANE_ROW)].map(
      ([, tty, id = "", label = ""]) => [tty, { id, label, server, socket }] as const,
    );
  });
  return new Map((await Promise.all(panes)).flat());
}

function outputFor(failure: string, result: ExecResult): string {
  try {
    return outputOf(result);
  } catch (error) {
    throw new Error(`${failure}: ${(error as Error).message}`, { cause: error });
  }
}
