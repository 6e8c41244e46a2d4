import { posix } from "node:path";
import { shellQuote, type Failure, type Listing, type WorkspaceSpec } from "fleetmeta/plugin";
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
  /** Its own git folder, where a `.git` file or link names that. */
  claimed?: string;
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
    return asLinked(gitDir) ?? { kind: "main", commonDir: gitDir, claimed: gitDir };
  }
  // HEAD changes with every checkout, so it is read but only the folders around it are watched.
  for (const gitDir of [posix.join(folder, ".git"), folder]) {
    const objects = posix.join(gitDir, "objects");
    await listing.watch({ path: objects, depth: "entry" });
    const real = await listing.machine.resolveFolder(objects, listing);
    if (real === undefined) continue;
    const head = await listing.machine.readFile("/", posix.join(gitDir, "HEAD"), listing);
    if (head === undefined) {
      await read(listing, gitDir, "HEAD");
      continue;
    }
    // A link that leads out of the folder names a repository, as a `.git` file does.
    const target = real === objects ? gitDir : await listing.machine.resolveFolder(gitDir, listing);
    const isOwn = target === undefined || `${target}/`.startsWith(`${folder}/`);
    return {
      kind: "main",
      ...(isOwn ? { commonDir: gitDir } : { commonDir: target, claimed: target }),
    };
  }
  // Some tools replace a worktree's `.git` file with a link to its git folder.
  const target = await listing.machine.resolveFolder(posix.join(folder, ".git"), listing);
  return target === undefined ? undefined : asLinked(target);
}

function asLinked(gitDir: string): Checkout | undefined {
  if (posix.basename(posix.dirname(gitDir)) !== "worktrees") return undefined;
  return { kind: "linked", commonDir: posix.resolve(gitDir, "../.."), claimed: gitDir };
}

export function mainFolderOf({ commonDir }: Checkout): string {
  return /^\.(git|bare)$/.test(posix.basename(commonDir)) ? posix.dirname(commonDir) : commonDir;
}

/** A `.git` file or link can name any repository, so that must name the folder in turn. */
export async function membershipOf(
  listing: Listing,
  folder: string,
  checkout: Checkout,
): Promise<WorkspaceSpec["membership"]> {
  const { kind, commonDir, claimed } = checkout;
  if (claimed === undefined) return undefined;
  const unlessSame = async (recorded: string | undefined) =>
    recorded === folder ||
    (recorded && (await listing.machine.resolveFolder(recorded, listing)) === folder)
      ? undefined
      : "disputed";

  if (!(await listing.machine.resolveFolder(posix.join(commonDir, "objects"), listing)))
    return "disputed";
  if (kind === "linked") return unlessSame(await recordedFolder(listing, claimed));
  if (mainFolderOf(checkout) === folder) return undefined;
  const config = (await read(listing, claimed, "config")) ?? "";
  // A submodule's git folder has this setting.
  const worktree = /^\s*worktree\s*=\s*"?(.+?)"?\s*$/m.exec(config)?.[1];
  if (worktree !== undefined) return unlessSame(posix.resolve(claimed, worktree));
  if (mainFolderOf(checkout) !== claimed) return unlessSame(mainFolderOf(checkout));
  // `git init --separate-git-dir` records no checkout.
  const isBare = /^\s*bare\s*=\s*true/m.test(config);
  return isBare && posix.dirname(claimed) !== folder ? "disputed" : "unproven";
}

/** The folder of the linked worktree whose git folder is `record`. */
async function recordedFolder(listing: Listing, record: string): Promise<string | undefined> {
  const pointer = (await read(listing, record, "gitdir"))?.replace(/\r?\n$/, "");
  return pointer ? posix.dirname(posix.resolve(record, pointer)) : undefined;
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
    const path = await recordedFolder(listing, record);
    if (path === undefined) return [];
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
