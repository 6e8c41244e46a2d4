import { isInside } from "../base/files.js";
import type { Sighting } from "./observer.js";

/**
 * Whether a session belongs to the workspace at `folder`: it is inside it, and in no checkout or
 * listed workspace that is nested there. One that stopped before its folder was made ran in an
 * earlier folder at the same path.
 */
export function belongsTo(session: Sighting, folder: string, listed: () => readonly string[]) {
  const { place, alive, since, activeAt = since } = session;
  if (!place || !isInside(folder, place.path)) return false;
  if (!alive && Math.max(since, activeAt) < place.createdAt) return false;
  if (place.path === folder) return true;
  const isNearer = (other: string) => other.length > folder.length && isInside(other, place.path);
  return !isNearer(place.checkout ?? "") && !listed().some(isNearer);
}
