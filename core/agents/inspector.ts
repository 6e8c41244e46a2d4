import type { FileEntry, ListFilesOptions } from "../api/index.js";
import type { ProcessTable } from "./processes.js";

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
  /** Fills the buffer from a file's offset on, and returns with how many bytes. Rejects without a file. */
  readInto(buffer: Buffer, path: string, offset: number): Promise<number>;
  /** The table holds at least those of these processes that are running. */
  processes(pids: readonly number[]): Promise<ProcessTable>;
  /** By the path as given, without the folders that are missing. */
  places(folders: readonly string[]): Promise<Map<string, Place>>;
}
