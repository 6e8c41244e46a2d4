// The folders and names on a command line.
import { statSync } from "node:fs";
import { Environment } from "../../core/base/environment.js";
import { NotFoundError, UsageError } from "../../core/base/errors.js";
import { didYouMean } from "../../core/base/format.js";
import type { Location } from "../app/operations.js";
import type { SharedOperations } from "../socket/shared-operations.js";

const GLOB = /[*?[{]/;

const statOf = (path: string) =>
  statSync(new Environment(process.env).resolvePath(path), { throwIfNoEntry: false });

/** Whether an argument exists, is a glob, or starts as only a path does. */
function isPath(word: string): boolean {
  return /^(\.\.?|~)?\//.test(word) || GLOB.test(word) || statOf(word) !== undefined;
}

/** Returns the folders and globs among the arguments. Files are skipped, since a shell's `*` matches them too. */
export function checkPaths(paths: readonly string[]): string[] {
  const folders = paths.filter((path) => {
    const found = statOf(path);
    if (!found && !GLOB.test(path)) throw new NotFoundError(`Folder '${path}' not found`);
    return found?.isDirectory() ?? true;
  });
  const [first] = paths;
  if (first !== undefined && folders.length === 0)
    throw new UsageError(`'${first}' is not a folder`);
  return folders;
}

/** `list` takes both folders, which replace the fleet, and names, which choose from it. */
export function splitArguments(words: readonly string[]): Record<"paths" | "names", string[]> {
  return { paths: checkPaths(words.filter(isPath)), names: words.filter((word) => !isPath(word)) };
}

/** Throws for a name that nothing has. If that is the `first` word, it may be one of `commands`, misspelt. */
export async function findNamed(
  shared: SharedOperations,
  names: readonly string[],
  first: string | undefined,
  commands: readonly string[],
): Promise<Location[]> {
  const found: Location[] = [];
  for (const name of names) {
    const matches = await shared.call("findAll", name);
    found.push(...matches);
    if (matches.length > 0) continue;
    const hint = didYouMean(name, await shared.call("workspaceNames"));
    if (name !== first || commands.length === 0 || name.includes("/"))
      throw new NotFoundError(`Folder '${name}' not found, nor a workspace of that name${hint}`);
    const advice = didYouMean(name, commands) || hint || "; see fleetmeta --help";
    throw new UsageError(`'${name}' is neither a command nor a folder${advice}`);
  }
  return found;
}

/** Beside folders, a name stands for its workspace's folder. */
export function foldersOf(workspaces: readonly Location[]): string[] {
  return workspaces.map(({ name, path, remote }) => {
    if (path !== null && !remote) return path;
    throw new UsageError(`'${name}' is on another machine, so it cannot be listed beside folders`);
  });
}
