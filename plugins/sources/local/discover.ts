import { posix } from "node:path";
import type { Listing, WorkspaceSpec } from "fleetmeta/plugin";
import {
  identify,
  linkedWorktrees,
  mainFolderOf,
  membershipOf,
  type Checkout,
} from "./checkouts.js";
import { unlessDenied, expandGlob, findFolder, isGlob } from "./folders.js";

interface Search {
  path: string;
  /** Where a relative path starts. */
  dir: string;
  worktrees: boolean;
  around: boolean;
}

/** The workspaces that one `path` entry stands for. */
export async function discover(
  listing: Listing,
  { path, dir, worktrees, around }: Search,
): Promise<WorkspaceSpec[]> {
  const [base, pattern] = await splitBase(listing, path, dir);
  const literal = posix.resolve(base, pattern);
  // A folder whose name looks like a glob is taken as it is.
  const folder = await findFolder(listing, literal);
  if (folder !== undefined)
    return (around ? repositoryAround : workspacesAt)(listing, folder, worktrees);
  if (!isGlob(pattern)) {
    return [{ ...describe(listing, literal), unavailable: "the workspace's folder is missing" }];
  }
  const matches = await expandGlob(listing, base, pattern);
  const found = matches.map((match) =>
    unlessDenied(workspacesAt(listing, match, worktrees), (unavailable) => [
      { ...describe(listing, match), unavailable },
    ]),
  );
  return (await Promise.all(found)).flat();
}

/** The checkouts directly in a folder, with their worktrees. */
export async function checkoutsIn(
  listing: Listing,
  path: string,
  dir: string,
): Promise<WorkspaceSpec[]> {
  const parent = posix.resolve(...(await splitBase(listing, path, dir)));
  const folders = await unlessDenied(expandGlob(listing, parent, "*"), () => []);
  const found = folders.map((it) => unlessDenied(workspacesAt(listing, it, true), () => []));
  return (await Promise.all(found)).flat().filter(({ repository }) => repository !== undefined);
}

/** Splits a path into the absolute folder that it starts at, and the rest. */
async function splitBase(listing: Listing, path: string, dir: string): Promise<[string, string]> {
  if (path.startsWith("/")) return ["/", path];
  const [start, rest] = /^~($|\/)/.test(path) ? ["~", path.slice(2)] : [dir, path];
  return [(await listing.machine.resolveFolder(start, listing)) ?? start, rest];
}

async function workspacesAt(
  listing: Listing,
  folder: string,
  worktrees: boolean,
): Promise<WorkspaceSpec[]> {
  const checkout = await identify(listing, folder);
  if (!checkout) return [describe(listing, folder)];
  const own = await describeIdentified(listing, folder, checkout);
  if (!worktrees || checkout.kind === "linked") return [own];
  return [own, ...(await describeWorktrees(listing, checkout))];
}

/** Every worktree of the repository that holds the folder, or else the folder alone. */
async function repositoryAround(
  listing: Listing,
  folder: string,
  worktrees: boolean,
): Promise<WorkspaceSpec[]> {
  for (let top = folder; ; top = posix.dirname(top)) {
    const checkout = await identify(listing, top);
    if (checkout && !worktrees) return [await describeIdentified(listing, top, checkout)];
    if (checkout) {
      const main =
        checkout.kind === "main"
          ? await describeIdentified(listing, top, checkout)
          : describe(listing, mainFolderOf(checkout), checkout);
      const all = [main, ...(await describeWorktrees(listing, checkout))];
      // A worktree that was moved by hand is still recorded under its old path.
      return all.some(({ path }) => path === top)
        ? all
        : [...all, await describeIdentified(listing, top, checkout)];
    }
    if (top === "/") return [describe(listing, folder)];
  }
}

async function describeWorktrees(listing: Listing, checkout: Checkout): Promise<WorkspaceSpec[]> {
  return (await linkedWorktrees(listing, checkout.commonDir)).map(({ path, unavailable }) => ({
    ...describe(listing, path, checkout),
    ...(unavailable !== undefined && { unavailable }),
  }));
}

/** For a folder that named its repository, and was not named by it. */
async function describeIdentified(
  listing: Listing,
  path: string,
  checkout: Checkout,
): Promise<WorkspaceSpec> {
  const membership = await membershipOf(listing, path, checkout);
  return { ...describe(listing, path, checkout), ...(membership && { membership }) };
}

function describe({ machine }: Listing, path: string, checkout?: Checkout): WorkspaceSpec {
  const segments = path.split("/").filter(Boolean);
  const names = segments.map((_, index) => segments.slice(-index - 1).join("/"));
  return {
    key: `${machine.id}:${path}`,
    names: names.length > 0 ? names : ["/"],
    machine,
    path,
    ...(checkout && {
      repository: `${machine.id}:${checkout.commonDir}`,
      project: posix.basename(mainFolderOf(checkout), ".git"),
    }),
  };
}
