import { posix } from "node:path";
import type { Caller, FileEntry, ListFilesOptions, Machine } from "../api/index.js";
import { MEBIBYTE } from "../base/limits.js";
import type { Inspector, Place } from "./inspector.js";
import { tableFromProc, tableFromPs, type ProcessTable } from "./processes.js";

const MAX_OUTPUT_BYTES = 16 * MEBIBYTE;

// GNU and BusyBox `stat` take -c, and that of macOS and the BSDs takes -f.
const LIST = `unreadable() { echo "$1: cannot be read" >&2; exit 1; }
if [ ! -d "$1" ]; then
  [ ! -L "$1" ] && { [ -x "\${1%/*}/" ] || [ ! -d "\${1%/*}/" ]; } && exit 0
  unreadable "$1"
fi
if stat -c %Y / >/dev/null 2>&1; then flag=-c format='%Y %W %s %n'; else flag=-f format='%m %B %z %N'; fi
[ -r "$1" ] && [ -x "$1" ] || unreadable "$1"
LC_ALL=C find -H "$@" -exec stat $flag "$format" {} +; exit 0`;
const DENIED = /^find: '?(.*?)'?: Permission denied$/gm;

const READ_END = `[ -f "$3" ] || exit 0; exec "$1" -c "$2" "$3"`;

// Output is text, and a range of bytes may end within a character.
const READ_RANGE = `[ -r "$1" ] || { echo "$1: cannot be read" >&2; exit 1; }
tail -c "+$2" "$1" | head -c "$3" | gzip -1 | base64`;

const PROCESSES = `date +%s
if read -r uptime rest </proc/uptime; then
  id=; read -r id </etc/machine-id
  first=$(tr '\\0' '\\n' </proc/1/cmdline | { read -r word; printf %s "$word"; })
  printf '%s\\n' "$uptime" "$(readlink /proc/self/ns/pid)" "$id" "$first"
  for pid in 1 "$@"; do read -r line <"/proc/$pid/stat" && printf '%s\\n' "$line"; done
else
  echo; ps -A -o pid= -o stat= -o etime=
fi 2>/dev/null; exit 0`;

const PLACES = `for folder do
  if cd && cd -P -- "\${folder#"~/"}" 2>/dev/null; then
    top=$PWD
    until [ -z "$top" ] || [ -e "$top/.git" ]; do top=\${top%/*}; done
    made=$(stat -c %W "\${top:-.}" 2>/dev/null || stat -f %B "\${top:-.}" 2>/dev/null)
    printf '%s\\0%s\\0%s\\0%s\\0' "$folder" "$PWD" "$top" "$made"
  fi
done`;

const VARIABLES = `for name do eval "value=\\\${$name-}"; printf '%s\\0' "$value"; done`;

/** Inspects any machine through its POSIX shell, in one round trip for each call. */
export class ShellInspector implements Inspector {
  constructor(
    private readonly machine: Machine,
    private readonly caller: Caller,
  ) {}

  /** The values of these variables, in order. One that is not set is empty. */
  async variables(names: readonly string[]): Promise<string[]> {
    return (await this.run(VARIABLES, names)).split("\0");
  }

  async isFolder(path: string): Promise<boolean> {
    return (await this.machine.resolveFolder(path, this.caller)) !== undefined;
  }

  async list(folder: string, options: ListFilesOptions) {
    const { depth = 1, names = [], maxAge, onUnreadable } = options;
    const patterns = names.flatMap((name) => ["-o", "-name", name.replace(/[?[\\]/g, "\\$&")]);
    const { stdout, stderr } = await this.exec(LIST, [
      ...[folder, "-maxdepth", String(depth), "-type", "f"],
      ...(names.length > 0 ? ["(", ...patterns.slice(1), ")"] : []),
      ...(maxAge === undefined ? [] : ["-mmin", `-${Math.ceil(maxAge / 60_000)}`]),
    ]);
    for (const [, path = ""] of stderr.matchAll(DENIED))
      onUnreadable?.(path, new Error("permission denied"));
    return [...stdout.matchAll(/^(\d+) (\S+) (\d+) (\/.*)$/gm)].map(
      ([, seconds, made, size, path = ""]): FileEntry => ({
        path,
        name: posix.basename(path),
        size: Number(size),
        modifiedAt: Number(seconds) * 1000,
        createdAt: Number(made) * 1000 || 0,
      }),
    );
  }

  readFile(path: string): Promise<string | undefined> {
    return this.machine.readFile("/", path, this.caller);
  }

  readEnd(path: string, end: "head" | "tail", bytes: number): Promise<string> {
    return this.run(READ_END, [end, String(bytes), path]);
  }

  async readInto(buffer: Buffer, path: string, offset: number): Promise<number> {
    const packed = await this.run(READ_RANGE, [path, String(offset + 1), String(buffer.length)]);
    const { gunzipSync } = await import("node:zlib");
    const limit = { maxOutputLength: buffer.length };
    return gunzipSync(Buffer.from(packed, "base64"), limit).copy(buffer);
  }

  async processes(pids: readonly number[]): Promise<ProcessTable> {
    const [seconds, uptime, ...lines] = (await this.run(PROCESSES, pids.map(String))).split("\n");
    const now = Number(seconds) * 1000;
    if (!uptime) return tableFromPs(lines, now);
    const [pidNamespace = "", machineId = "", firstProgram = "", ...stats] = lines;
    const bootedAt = now - Number(uptime) * 1000;
    return tableFromProc({ bootedAt, pidNamespace, machineId, firstProgram, stats });
  }

  async places(folders: readonly string[]): Promise<Map<string, Place>> {
    if (folders.length === 0) return new Map();
    const records = (await this.run(PLACES, folders)).matchAll(/(.*?)\0(.*?)\0(.*?)\0(.*?)\0/gs);
    return new Map(
      [...records].map(([, folder = "", path = "", checkout, seconds]) => [
        folder,
        { path, checkout: checkout || undefined, createdAt: Number(seconds) * 1000 || 0 },
      ]),
    );
  }

  private async run(script: string, args: readonly string[]): Promise<string> {
    return (await this.exec(script, args)).stdout;
  }

  private async exec(script: string, args: readonly string[]) {
    const command = { cwd: "~", program: "sh", args: ["-c", script, "sh", ...args] };
    const { stdout, stderr, exitCode } = await this.machine.exec(
      { ...command, brief: true, maxOutput: MAX_OUTPUT_BYTES },
      this.caller,
    );
    if (exitCode !== 0) throw new Error(stderr.trim() || `sh exited with ${exitCode}`);
    return { stdout, stderr };
  }
}
