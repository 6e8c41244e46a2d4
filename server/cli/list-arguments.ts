// `list` takes both folders, which replace the fleet, and names, which choose from it.
import { NotFoundError, UsageError } from "../../core/base/errors.js";
import { didYouMean } from "../../core/base/suggest.js";
import type { Location } from "../app/operations.js";
import type { SharedOperations } from "../socket/shared-operations.js";
import { checkPaths, isPath } from "./paths.js";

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
