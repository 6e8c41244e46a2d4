import type { FileEntry, ListFilesOptions, ProcessRef } from "../api/index.js";

/** A process's start is known only to about a second, and clocks get adjusted. */
const START_TOLERANCE_MS = 3000;
/** The unit of times in `/proc`, which is the same on every Linux architecture that Node runs on. */
const TICK_MS = 10;

/** A process that exists and is no zombie. */
export interface RunningProcess {
  /** In milliseconds since the epoch. */
  startedAt: number;
  /** Only on Linux. */
  startTicks?: string;
}

/** Where a folder really is. */
export interface Place {
  /** With links resolved. */
  path: string;
  /** The innermost checkout of a repository that holds the folder, if one does. */
  checkout?: string;
  /** When the checkout, or else the folder, was made. 0 where the file system does not record it. */
  createdAt: number;
}

/** Reads a machine's files and processes, outside any workspace. */
export interface Inspector {
  isFolder(path: string): Promise<boolean>;
  list(folder: string, options: ListFilesOptions): Promise<FileEntry[]>;
  readFile(path: string): Promise<string | undefined>;
  /** A file's first or last bytes. Empty when there is no such file. */
  readEnd(path: string, end: "head" | "tail", bytes: number): Promise<string>;
  /** By process id, without those that are not running. */
  processes(pids: readonly number[]): Promise<Map<number, RunningProcess>>;
  /** By the path as given, without the folders that are missing. */
  places(folders: readonly string[]): Promise<Map<string, Place>>;
}

/** Whether the process that now has an id is the one that was recorded under it. */
export function isSameProcess(recorded: ProcessRef, running: RunningProcess | undefined): boolean {
  if (!running) return false;
  if (recorded.startTicks !== undefined && running.startTicks !== undefined) {
    return recorded.startTicks === running.startTicks;
  }
  return running.startedAt <= (recorded.seenAt ?? Infinity) + START_TOLERANCE_MS;
}

/** Parses `/proc/PID/stat`. Undefined for a zombie. `bootedAt` is in milliseconds since the epoch. */
export function parseProcStat(text: string, bootedAt: number) {
  // The second field is the program's name in brackets, and may hold anything.
  const [state = "X", parent, ...rest] = text.slice(text.lastIndexOf(")") + 2).split(" ");
  const startTicks = rest[17];
  if (startTicks === undefined || "ZX".includes(state)) return undefined;
  return { parent: Number(parent), startTicks, startedAt: bootedAt + Number(startTicks) * TICK_MS };
}
