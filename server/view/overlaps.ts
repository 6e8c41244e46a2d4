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
export const recordsIn = (value: unknown) => (Array.isArray(value) ? value.filter(isRecord) : []);

export const stringsIn = (value: unknown) =>
  Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];

/** The agents that changed the same files, those that conflict first. */
export function overlapsOf({ metadata }: Pick<Agent, "metadata">): Overlap[] {
  return recordsIn(metadata.change_overlaps)
    .flatMap(({ agent, paths, conflicts, unknown }) => {
      if (typeof agent !== "string") return [];
      const conflicting = new Set(stringsIn(conflicts));
      const others = stringsIn(paths).filter((path) => !conflicting.has(path));
      return { agent, conflicts: [...conflicting], others, uncertain: Boolean(unknown) };
    })
    .sort((a, b) => b.conflicts.length - a.conflicts.length);
}
