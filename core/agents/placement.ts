// Which workspace a session belongs to, and which others it may be running in. Folders are real paths.
import type { Status } from "../api/index.js";
import { isInside } from "../base/files.js";
import type { Place } from "./inspector.js";
import type { Liveness } from "./processes.js";
import type { Sighting, UnreadFile } from "./providers.js";

/**
 * How long a silent session counts as running while its process cannot be seen. Without an end, the
 * files that a removed container left behind would keep a worktree for ever.
 */
const UNSEEN_FOR_MS = 7 * 86_400_000;

type Listed = () => readonly string[];

/** Whether its process runs, or cannot be seen and was active lately. */
export function mayBeRunning(
  session: { status: Status; liveness?: Liveness; since: number; activeAt?: number },
  isPast: (time: number) => boolean,
): boolean {
  const { status, liveness, since, activeAt = since } = session;
  if (status === "offline") return false;
  if (liveness === "unknowable") return !isPast(Math.max(since, activeAt) + UNSEEN_FOR_MS);
  return liveness === "alive";
}

/**
 * Whether a session's status is that of the workspace at `folder`. One that has moved its work to
 * where nobody would see it, such as into a submodule, stays with the folder that it was started in.
 */
export function belongsTo(session: Sighting, folder: string, listed: Listed): boolean {
  const { place, origin, liveness, since, activeAt = since } = session;
  // One that stopped before its folder was made ran in an earlier folder at the same path.
  const isIn = (at: Place | undefined, workspace: string) =>
    at !== undefined &&
    isInnermost(workspace, at, listed) &&
    (liveness === "alive" || Math.max(since, activeAt) >= at.createdAt);
  if (isIn(place, folder)) return true;
  return isIn(origin, folder) && !listed().some((other) => isIn(place, other));
}

/** Whether a place is inside `folder`, and in no checkout or listed workspace that is nested there. */
export function isInnermost(
  folder: string,
  { path, checkout = "" }: Omit<Place, "createdAt">,
  listed: Listed,
): boolean {
  if (!isInside(folder, path)) return false;
  if (path === folder) return true;
  const isNearer = (other: string) => other.length > folder.length && isInside(other, path);
  return !isNearer(checkout) && !listed().some(isNearer);
}

/** The folders that the text of a checkout's `.gitmodules` names. */
export const submodulesIn = (top: string, gitmodules = ""): string[] =>
  [...gitmodules.matchAll(/^\s*path\s*=\s*"?(.+?)"?\s*$/gm)].map(([, path]) => `${top}/${path}`);

/** Whether a running session would be disturbed if `folder` went, wherever its status belongs. */
export function presenceIn(session: Sighting, folder: string): "certain" | "possible" | undefined {
  const { place, origin, liveness } = session;
  if (origin && isInside(folder, origin.path)) return "certain";
  if (place) return isInside(folder, place.path) ? "certain" : undefined;
  // A container has its own paths, and any folder of this machine may be mounted at one.
  const mayBeAnywhere = liveness === "unknowable" && !origin;
  return mayBeAnywhere || isInside(folder, session.folder) ? "possible" : undefined;
}

/** Whether a file that was not understood may hide a running session of the workspace at `folder`. */
export function concerns(file: UnreadFile, folder: string, now: number): boolean {
  const { harmless, liveness, process, place } = file;
  if (harmless || liveness === "dead") return false;
  if (liveness === "unknowable" && (process?.seenAt ?? now) + UNSEEN_FOR_MS <= now) return false;
  const path = place?.path ?? (liveness === "unknowable" ? undefined : file.folder);
  // It may have moved to any workspace below the folder that it names.
  return path === undefined || isInside(folder, path) || isInside(path, folder);
}
