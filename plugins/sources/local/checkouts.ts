import { posix } from "node:path";
import { shellQuote, type Failure, type Listing } from "fleetmeta/plugin";
import { unlessDenied } from "./folders.js";

/** Worktrees that were made in a container look missing too, and pruning breaks them all. */
const UNLESS_IN_USE = "unless a container has worktrees of this repository";
const missing = (message: string, remedy: string) => ({ code: "folder_missing", message, remedy });
const MISSING = missing(
  "the worktree's folder is missing",
  `${UNLESS_IN_USE}, git worktree prune forgets it`,
);
const missingAndLocked = (path: string) =>
  missing(
    "the worktree's folder is missing, and it is locked",
    `${UNLESS_IN_USE}, run: git worktree unlock ${shellQuote(path)} && git worktree prune`,
  );
const UNLINKED = "the worktree's repository has moved; run git worktree repair there";

/** A folder's role in its git repository. */
export interface Checkout {
  /** `main` also stands for a bare repository: either one brings its worktrees. */
  kind: "main" | "linked";
  /** The git folder that all of the repository's worktrees share. */
  commonDir: string;
}

export interface Worktree {
  path: string;
  /** Why it cannot be read, if so. */
  unavailable?: string | Failure;
}

async function read(listing: Listing, folder: string, path: string): Promise<string | undefined> {
  await listing.watch({ path: posix.join(folder, path), depth: "entry" });
  // A `.git` that is a link may lead anywhere.
  return listing.machine.readFile("/", posix.join(folder, path), listing);
}

/** Recognises a checkout's top folder or a bare repository by its files, without running git. */
export async function identify(listing: Listing, folder: string): Promise<Checkout | undefined> {
  const pointer = /^gitdir: (.+?)\s*$/.exec((await read(listing, folder, ".git")) ?? "")?.[1];
  if (pointer !== undefined) {
    const gitDir = posix.resolve(folder, pointer);
    return asLinked(gitDir) ?? { kind: "main", commonDir: gitDir };
  }
  // HEAD changes with every checkout, so it is read but only the folders around it are watched.
  for (const gitDir of [posix.join(folder, ".git"), folder]) {
    const objects = posix.join(gitDir, "objects");
    await listing.watch({ path: objects, depth: "entry" });
    if ((await listing.machine.resolveFolder(objects, listing)) === undefined) continue;
    const head = await listing.machine.readFile("/", posix.join(gitDir, "HEAD"), listing);
    if (head !== undefined) return { kind: "main", commonDir: gitDir };
    await read(listing, gitDir, "HEAD");
  }
  // Some tools replace a worktree's `.git` file with a link to its git folder.
  const target = await listing.machine.resolveFolder(posix.join(folder, ".git"), listing);
  return target === undefined ? undefined : asLinked(target);
}

function asLinked(gitDir: string): Checkout | undefined {
  if (posix.basename(posix.dirname(gitDir)) !== "worktrees") return undefined;
  return { kind: "linked", commonDir: posix.resolve(gitDir, "../..") };
}

/**
 * A repository's linked worktrees, from the `gitdir` files that gitrepository-layout(5) describes.
 * `git worktree list` would cost a process, and open every worktree's HEAD.
 */
export async function linkedWorktrees(listing: Listing, commonDir: string): Promise<Worktree[]> {
  const records = posix.join(commonDir, "worktrees");
  await listing.watch(records);
  const ids = await listing.machine.subfolders(records, listing);
  const worktrees = ids.map(async (id): Promise<Worktree[]> => {
    const record = posix.join(records, id);
    const pointer = (await read(listing, record, "gitdir"))?.replace(/\r?\n$/, "");
    if (!pointer) return [];
    const path = posix.dirname(posix.resolve(record, pointer));
    return unlessDenied(worktreeAt(listing, path, record), (unavailable) => [
      { path, unavailable },
    ]);
  });
  return (await Promise.all(worktrees)).flat();
}

/** Empty if the folder belongs to another repository, which must not inherit this one's trust. */
async function worktreeAt(listing: Listing, path: string, record: string): Promise<Worktree[]> {
  const commonDir = posix.resolve(record, "../..");
  const realFolder = (folder: string) => listing.machine.resolveFolder(folder, listing);
  const [real = path, checkout] = await Promise.all([realFolder(path), identify(listing, path)]);
  if (!checkout) {
    const locked = (await read(listing, record, "locked")) !== undefined;
    return [{ path: real, unavailable: locked ? missingAndLocked(path) : MISSING }];
  }
  if (checkout.commonDir === commonDir) return [{ path: real }];

  const [theirs, ours] = await Promise.all([checkout.commonDir, commonDir].map(realFolder));
  if (theirs === undefined) return [{ path: real, unavailable: UNLINKED }];
  return theirs === ours ? [{ path: real }] : [];
}
