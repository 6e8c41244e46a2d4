// These calls are synchronous for the reason that core/base/files.ts gives.
import { closeSync, existsSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { FileEntry, ListFilesOptions } from "../api/index.js";
import { toError } from "../base/errors.js";
import { readText, realFolder } from "../base/files.js";
import type { Inspector, Place } from "./inspector.js";
import type { Dependencies } from "./polling.js";
import { HAS_PROC, localTable, type ProcessTable } from "./processes.js";

/** How soon `ps` runs again, since only it can tell that it works again, or that a process is suspended. */
const POLL_MS = 1500;
/** A longer list holds the folders of old transcripts, which listeners need not poll often. */
const MANY_FOLDERS = 500;
/** A folder with fewer entries is polled, since workspaces need the limited watches more. */
const MIN_WATCHED_ENTRIES = 5;

const decoder = new TextDecoder();
const attempt = <T>(work: () => T): Promise<T> => new Promise((resolve) => resolve(work()));

/** Inspects the machine that fleetmeta runs on. On Linux it starts no process. */
export class LocalInspector implements Inspector {
  constructor(
    private readonly dependencies: Dependencies,
    /** For processes, where there is no `/proc`. */
    private readonly shell: Pick<Inspector, "processes">,
    /** Makes the result depend on file events in a folder, if it can. */
    private readonly watch: (folder: string) => boolean,
  ) {}

  isFolder(path: string): Promise<boolean> {
    return attempt(() => this.dependencies.isFolder(path));
  }

  list(top: string, options: ListFilesOptions): Promise<FileEntry[]> {
    const { depth = 1, names = ["*"], maxAge = Infinity, onUnreadable } = options;
    const wanted = new RegExp(`^(${names.map(patternSource).join("|")})$`, "s");
    const oldest = Date.now() - maxAge;
    const files: FileEntry[] = [];
    const walk = (folder: string, depth: number) => {
      if (depth < 1) return;
      try {
        if (!this.dependencies.stat(folder, { amongMany: folder !== top })?.isDirectory()) return;
        const prefix = join(folder, "/");
        const entries = readdirSync(folder, { withFileTypes: true });
        const isWatched = entries.length >= MIN_WATCHED_ENTRIES && this.watch(folder);
        for (const entry of entries) {
          const { name } = entry;
          if (entry.isDirectory()) walk(prefix + name, depth - 1);
          const isWanted = entry.isFile() && wanted.test(name);
          const file = isWanted && this.entryOf(prefix + name, name, isWatched);
          if (file && file.modifiedAt >= oldest) files.push(file);
        }
      } catch (error) {
        if (!onUnreadable) throw error;
        onUnreadable(folder, toError(error));
      }
    };
    return attempt(() => walk(top, depth)).then(() => files);
  }

  readFile(path: string): Promise<string | undefined> {
    return attempt(() => readText(path, path, this.dependencies.stat(path)));
  }

  readEnd(path: string, end: "head" | "tail", bytes: number): Promise<string> {
    return attempt(() => {
      const stats = this.dependencies.stat(path);
      if (!stats?.isFile()) return "";
      const buffer = Buffer.allocUnsafe(Math.min(bytes, stats.size));
      const position = end === "head" ? 0 : stats.size - buffer.length;
      const file = openSync(path, "r");
      try {
        return decoder.decode(buffer.subarray(0, readSync(file, buffer, { position })));
      } finally {
        closeSync(file);
      }
    });
  }

  readInto(buffer: Buffer, path: string, position: number): Promise<number> {
    return attempt(() => {
      const file = openSync(path, "r");
      try {
        return readSync(file, buffer, { position });
      } finally {
        closeSync(file);
      }
    });
  }

  async processes(pids: readonly number[]): Promise<ProcessTable> {
    const table = HAS_PROC ? localTable(pids) : await this.shell.processes(pids);
    if (table.blind) this.dependencies.lasts(POLL_MS);
    for (const pid of pids) {
      const seen = table.running.get(pid);
      if (seen) this.dependencies.process(pid, seen);
      if (seen && !HAS_PROC) this.dependencies.lasts(POLL_MS);
    }
    return table;
  }

  places(folders: readonly string[]): Promise<Map<string, Place>> {
    const amongMany = folders.length > MANY_FOLDERS;
    return attempt(() => mapDefined(folders, (folder) => this.place(folder, amongMany)));
  }

  private place(folder: string, amongMany: boolean): Place | undefined {
    const path = this.dependencies.isFolder(folder, { amongMany }) ? realFolder(folder) : undefined;
    if (path === undefined) return undefined;
    let top = path;
    while (top !== "/" && !existsSync(join(top, ".git"))) top = dirname(top);
    const checkout = top === "/" ? undefined : top;
    return { path, checkout, createdAt: Math.floor(statSync(checkout ?? path).birthtimeMs) };
  }

  private entryOf(path: string, name: string, isWatched: boolean): FileEntry | undefined {
    const stats = this.dependencies.stat(path, { amongMany: true, isWatched });
    if (!stats) return undefined;
    const { size, mtimeMs, birthtimeMs } = stats;
    return {
      path,
      name,
      size,
      modifiedAt: Math.floor(mtimeMs),
      createdAt: Math.floor(birthtimeMs),
    };
  }
}

function patternSource(pattern: string): string {
  return pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*");
}

function mapDefined<K, V>(keys: readonly K[], valueOf: (key: K) => V | undefined): Map<K, V> {
  const pairs = keys.map((key) => [key, valueOf(key)] as const);
  return new Map(pairs.filter((pair): pair is [K, V] => pair[1] !== undefined));
}
