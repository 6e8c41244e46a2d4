// These calls are synchronous on purpose: for small local files that is many times cheaper than
// using the thread pool, and one list reads thousands of them.
import { readdirSync, readFileSync, realpathSync, statSync, type Stats } from "node:fs";
import { join, resolve } from "node:path";
import { failureError } from "../api/failures.js";
import { hasCode } from "./errors.js";
import { formatBytes } from "./format.js";
import { LIMITS } from "./limits.js";

const BYTE_ORDER_MARK = "\uFEFF";

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (hasCode(error, "ENOTDIR", "ELOOP")) return undefined;
    throw error;
  }
}

/** Whether a path is a folder or lies below it. Both are absolute. */
export function isInside(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);
}

/** A regular file's text, or undefined when there is none. Errors call the file `name`. */
export function readText(path: string, name: string, stats = statOf(path)): string | undefined {
  if (!stats?.isFile()) return undefined;
  if (stats.size > LIMITS.fileBytes) {
    throw new Error(`${name}: is larger than ${formatBytes(LIMITS.fileBytes)}`);
  }
  const text = readFileSync(path, { encoding: "utf8" });
  return text.startsWith(BYTE_ORDER_MARK) ? text.slice(1) : text;
}

/** What every machine throws for a path or link that leaves the folder it may read. */
export const outsideError = (path: string): Error =>
  failureError({ code: "outside", message: `${path}: leads outside the workspace` });

/** Like {@link readText}, but refuses a path or link that leads outside `root`, a real path. */
export function readInside(root: string, path: string): string | undefined {
  // Most files that collectors read are absent, and normalising a path costs more than the stat call.
  const full = /^\/|\.\./.test(path) && root !== "/" ? resolve(root, path) : `${root}/${path}`;
  if (!isInside(root, full)) throw outsideError(path);
  const stats = statOf(full);
  if (!stats) return undefined;
  if (root !== "/" && stats.isFile() && !isInside(root, realpathSync.native(full)))
    throw outsideError(path);
  return readText(full, path, stats);
}

/** A folder's real path, or undefined when there is no such folder. */
export function realFolder(path: string): string | undefined {
  return statOf(path)?.isDirectory() ? realpathSync.native(path) : undefined;
}

/** The names of a folder's subfolders, links to folders included. */
export function subfoldersOf(path: string): string[] {
  if (!statOf(path)?.isDirectory()) return [];
  return readdirSync(path, { withFileTypes: true })
    .filter((entry) =>
      entry.isSymbolicLink() ? statOf(join(path, entry.name))?.isDirectory() : entry.isDirectory(),
    )
    .map((entry) => entry.name);
}
