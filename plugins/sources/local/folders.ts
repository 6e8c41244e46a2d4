import { posix } from "node:path";
import type { Listing } from "fleetmeta/plugin";

/** Returns `fallback` when this user may not read a folder, so that the other folders are still listed. */
export async function unlessDenied<T>(
  work: Promise<T>,
  fallback: (cause: string) => T,
): Promise<T> {
  try {
    return await work;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code !== "EACCES" && code !== "EPERM") throw error;
    return fallback(message);
  }
}

/** How far `**` descends. */
const MAX_DEPTH = 8;

export const isGlob = (path: string): boolean => /[*?[{]/.test(path);

/** A folder's real path, watched so that its creation or removal is noticed. */
export async function findFolder(listing: Listing, path: string): Promise<string | undefined> {
  await listing.watch({ path, depth: "entry" });
  return listing.machine.resolveFolder(path, listing);
}

/** The real paths of the folders below `base` that match the pattern. */
export async function expandGlob(
  listing: Listing,
  base: string,
  pattern: string,
): Promise<string[]> {
  const { default: picomatch } = await import("picomatch");

  const expand = async (path: string, segments: string[], depth: number): Promise<string[]> => {
    const [segment, ...rest] = segments;
    if (segment === undefined) {
      const folder = await findFolder(listing, path);
      return folder === undefined ? [] : [folder];
    }
    if (!isGlob(segment)) return expand(posix.join(path, segment), rest, depth);

    await listing.watch(path);
    const names = await listing.machine.subfolders(path, listing);
    const matches = picomatch(segment);
    const branches = names
      .filter((name) => matches(name))
      .map((name) =>
        segment === "**"
          ? descend(path, name, segments, depth + 1)
          : expand(posix.join(path, name), rest, depth),
      )
      .map((branch) => unlessDenied(branch, () => []));
    if (segment === "**") branches.push(expand(path, rest, depth));
    return (await Promise.all(branches)).flat();
  };

  /** As in a shell, `**` stops at a link, which could form a cycle or lead across the whole disk. */
  const descend = async (parent: string, name: string, segments: string[], depth: number) => {
    if (depth > MAX_DEPTH || name === "node_modules") return [];
    const path = posix.join(parent, name);
    const [above = parent, real] = await Promise.all(
      [parent, path].map((folder) => listing.machine.resolveFolder(folder, listing)),
    );
    return expand(path, real === posix.join(above, name) ? segments : segments.slice(1), depth);
  };

  const found = expandBraces(pattern).map((each) =>
    expand(base, each.split("/").filter(Boolean), 0),
  );
  return [...new Set((await Promise.all(found)).flat())];
}

/** One pattern for each choice in braces that hold a slash, since names are matched level by level. */
function expandBraces(pattern: string): string[] {
  const [, before, choices, after] =
    /^(.*)\{(?=[^{}]*,)([^{}]*\/[^{}]*)\}(.*)$/s.exec(pattern) ?? [];
  return (
    choices?.split(",").flatMap((choice) => expandBraces(`${before}${choice}${after}`)) ?? [pattern]
  );
}
