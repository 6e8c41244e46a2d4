import { isRecord } from "../../core/base/records.js";
import type { Agent } from "../../core/shapes/fleet.js";

/** Another agent that changed some of the same files. */
export interface Overlap {
  agent: string;
  conflicts: string[];
  /** The shared paths that are not known to conflict. */
  others: string[];
  /** Whether the two changes could not be compared. */
  uncertain: boolean;
}

/** A user's own field can take the name of a built-in one, so each value's shape is checked. */
const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const pathsOf = (value: unknown) => itemsOf(value).filter((path) => typeof path === "string");

/** The agents that changed the same files, those that conflict first. */
export function overlapsOf({ metadata }: Agent): Overlap[] {
  return itemsOf(metadata.change_overlaps)
    .filter(isRecord)
    .flatMap(({ agent, paths, conflicts, unknown }) => {
      if (typeof agent !== "string") return [];
      const conflicting = new Set(pathsOf(conflicts));
      const others = pathsOf(paths).filter((path) => !conflicting.has(path));
      return { agent, conflicts: [...conflicting], others, uncertain: Boolean(unknown) };
    })
    .sort((a, b) => b.conflicts.length - a.conflicts.length);
}
