// Which processes work in which folder. One script serves every machine, this one included.
import {
  failureError,
  outputOf,
  type Command,
  type Machine,
  type WorkspaceProcess,
} from "../api/index.js";
import { inject, service } from "../base/di.js";
import { isInside } from "../base/files.js";
import { MEBIBYTE } from "../base/limits.js";
import type { Job } from "../engine/job.js";
import { Processes } from "../machines/local/processes.js";
import { SHELL_NAME } from "../machines/remote/protocol.js";
import { Inspections } from "./inspections.js";

/** The command line of any fleetmeta program, and of the shell that one keeps on a remote machine. */
const OWN_COMMAND = [
  "([^ ]*/)?node[^ /]* (-[^ ]* )*([^ ]*/)?fleetmeta(\\.js)?( |$)",
  `sh -[cs] (.* )?${SHELL_NAME} *$`,
].join("|");

/**
 * Prints four sections, separated by two NULs: how it looked; each process's folder and, given a
 * second argument, its open files; the ids of fleetmeta's own processes; and the process table. The
 * table comes last, so that a process that is in it was there for the other two. Command lines may
 * hold secrets, and stay on their machine. `readlink` costs a process, so it is the last resort: kernel
 * threads and most daemons in containers work in a root of their own, which is in no workspace.
 */
const SCRIPT = `own=$1
if [ -r /proc/self/stat ]; then
  printf 'proc\\0\\0'
  for entry in /proc/[0-9]*; do
    [ -d "$entry/cwd" ] || continue
    if cd -P "$entry/cwd" && [ "$entry/cwd" -ef "$PWD" ]; then folder=$PWD
    elif [ "$entry/cwd" -ef "$entry/root" ]; then continue
    else folder=$(readlink "$entry/cwd"); fi
    printf 'p%s\\0n%s\\0\\n' "\${entry#/proc/}" "$folder"
  done 2>/dev/null
  [ -z "$2" ] || ls -l /proc/[0-9]*/exe /proc/[0-9]*/fd/ 2>/dev/null | awk '
    match($0, "/proc/[0-9]+/(exe -> |fd/:$)") { split(substr($0, RSTART), parts, "/"); pid = parts[3] }
    match($0, " -> /") { print "p" pid "\\001n" substr($0, RSTART + 4) "\\001" }' | tr '\\001' '\\0'
  printf '\\0\\0'
  for file in $(grep -l fleetmeta /proc/[0-9]*/cmdline 2>/dev/null); do
    tr '\\0\\n' '  ' <"$file" | grep -qE "^($own)" && echo "$file"
  done 2>/dev/null
  printf '\\0\\0'
  cat /proc/[0-9]*/stat 2>/dev/null
else
  command -v lsof >/dev/null || { echo 'lsof is not installed' >&2; exit 1; }
  printf 'lsof\\0\\0'
  lsof -w -nP -d "cwd\${2:+,txt,0-999}" -F0pn
  printf '\\0\\0'
  ps -A -ww -o pid= -o command= | grep -E "^ *[0-9]+ +($own)" | while read -r pid rest; do echo "$pid"; done
  printf '\\0\\0'
  ps -A -o pid= -o ppid= -o pgid= -o tty= -o ucomm=
fi
exit 0`;

const scanCommand = (openFiles: boolean): Command => ({
  cwd: "/",
  program: "sh",
  args: ["-c", SCRIPT, "sh", OWN_COMMAND, openFiles ? "files" : ""],
  env: { LC_ALL: "C", QUOTING_STYLE: undefined },
  brief: true,
  maxOutput: 64 * MEBIBYTE,
});

/** A process's id, and then the fields of its files, of which those that start with `n` are paths. */
const PROCESS = /p(\d+)\0((?:\n?[fn][^\0]*(?:\0|$))+)/g;
const PATH = /(?:^|\0)\n?n([^\0]+)/g;
const PROC_ROW =
  /^(?<pid>\d+) \((?<program>.*)\) [^ZX] (?<parent>\d+) (?<group>\d+) \d+ (?<tty>-?\d+) /gm;
const PS_ROW = /^ *(?<pid>\d+) +(?<parent>\d+) +(?<group>\d+) +(?<tty>\S+) +(?<program>.*?) *$/gm;
const LSOF_ESCAPES: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };

interface Row {
  program: string;
  parent: number;
  group: number;
  /** As ps names it, or the device number that /proc gives. */
  tty: string;
}

/** Implements `workspace.processes`, with one scan for each machine and request. */
@service()
export class ProcessScan {
  constructor(
    @inject(Inspections) private readonly inspections: Inspections,
    @inject(Processes) private readonly started: Processes,
  ) {}

  async within(
    job: Job,
    machine: Machine,
    folder: string,
    openFiles = false,
  ): Promise<WorkspaceProcess[]> {
    const { processes, doubt } = await this.visibleWithin(job, machine, folder, openFiles);
    if (doubt) throw doubt;
    return processes;
  }

  /** With a `doubt`, other processes may work there out of sight. */
  async visibleWithin(job: Job, machine: Machine, folder: string, openFiles = false) {
    const { all, blind } = await this.inspections.share(
      job,
      machine,
      `process scan ${openFiles}`,
      async (own) => {
        // A process's start or end raises no event, so no later request may use this answer.
        own.freshness.expireNow();
        const scan = () => own.call(() => machine.exec(scanCommand(openFiles), own));
        const [{ value, groups }, { blind }] = await Promise.all([
          this.started.groupsDuring(scan),
          this.inspections.open(own, machine).processes([]),
        ]);
        const ownGroups = machine === this.inspections.local ? groups : new Set();
        return { all: parseScan(outputOf(value), ownGroups), blind };
      },
    );
    // A program that embeds the host has a file open whenever the host reads one.
    const isReading = (it: WorkspaceProcess) =>
      machine === this.inspections.local && it.pid === process.pid && it.folder !== process.cwd();
    const inside = all.filter((it) => isInside(folder, it.folder) && !isReading(it));
    const processes = [...new Map(inside.map((it) => [it.pid, { ...it }])).values()];
    return { processes, doubt: blind ? hidden() : undefined };
  }
}

function hidden(): Error {
  return failureError({
    code: "sandboxed",
    message: "this machine's processes are hidden, as in a sandbox",
    remedy: "run fleetmeta outside it",
  });
}

/** Leaves out fleetmeta's own processes, which include those of `ownGroups`, and their descendants. */
function parseScan(output: string, ownGroups: ReadonlySet<unknown>): WorkspaceProcess[] {
  const [method = "", folders = "", marked = "", rows = ""] = output.split("\0\0");
  const fromProc = method === "proc";
  const table = parseTable(rows, fromProc ? PROC_ROW : PS_ROW);
  const found = [...folders.matchAll(PROCESS)];
  // The scan must at least have seen itself.
  if (found.length === 0 || table.size === 0) throw hidden();

  const own = new Set(marked.match(/\d+/g)?.map(Number));
  for (const [pid, { group }] of table) if (ownGroups.has(group)) own.add(pid);
  for (const pid of own)
    for (const [child, { parent }] of table) if (parent === pid) own.add(child);

  return found.flatMap(([, id, fields = ""]) => {
    const pid = Number(id);
    const row = table.get(pid);
    if (!row || own.has(pid)) return [];
    const terminal = terminalOf(row.tty);
    return [...fields.matchAll(PATH)].map(([, path = ""]) => {
      const folder = fromProc ? path : unescapeLsof(path);
      return { pid, program: row.program, folder, ...(terminal && { terminal }) };
    });
  });
}

function parseTable(text: string, pattern: RegExp): Map<number, Row> {
  return new Map(
    [...text.matchAll(pattern)].map(
      ({ groups: { pid, program = "", parent, group, tty = "" } = {} }) => [
        Number(pid),
        { program: withoutArguments(program), parent: Number(parent), group: Number(group), tty },
      ],
    ),
  );
}

/** Linux gives pseudo-terminals the major numbers 136 to 143, and consoles 4. */
function terminalOf(tty: string): string | undefined {
  if (/^[a-z]/.test(tty)) return `/dev/${tty}`;
  const device = Number(tty);
  const [major, minor] = [(device >> 8) & 0xfff, (device & 0xff) | ((device >>> 12) & 0xfff00)];
  if (major >= 136 && major <= 143) return `/dev/pts/${(major - 136) * 256 + minor}`;
  return major === 4 && minor < 64 ? `/dev/tty${minor}` : undefined;
}

/** A program that sets its title, as npm does, may put its arguments there. Node 24 gives its thread's name. */
const withoutArguments = (title: string) =>
  title.replace(/(?<=\S):?\s.*/, "").replace(/^(node-)?MainThread$/, "node");

/** lsof writes a backslash, a control character and each byte outside ASCII as C would. */
function unescapeLsof(path: string): string {
  const bytes = path.replace(/\\(?:x([0-9a-f]{2})|(.))/g, (_, hex?: string, letter: string = "") =>
    hex ? String.fromCharCode(parseInt(hex, 16)) : (LSOF_ESCAPES[letter] ?? letter),
  );
  return Buffer.from(bytes, "latin1").toString();
}
