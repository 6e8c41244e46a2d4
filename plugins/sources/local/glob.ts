import { posix } from "node:path";
import type { Listing } from "fleetmeta/plugin";

/** How far `**` descends. */
const MAX_DEPTH = 8;

export const isGlob = (path: string): boolean => /[*?[{]/.test(path);

/** A folder's real path, watched so that its coming or going is noticed. */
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
      .map((name) => {
        if (segment !== "**") return expand(posix.join(path, name), rest, depth);
        const descends = depth < MAX_DEPTH && name !== "node_modules";
        return descends ? expand(posix.join(path, name), segments, depth + 1) : Promise.resolve([]);
      });
    if (segment === "**") branches.push(expand(path, rest, depth));
    return (await Promise.all(branches)).flat();
  };
  return [...new Set(await expand(base, pattern.split("/").filter(Boolean), 0))];
}
