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

/** The entries of `change_overlaps`, those that conflict first. */
export function overlapsIn(value: unknown): Overlap[] {
  return recordsIn(value)
    .flatMap(({ agent, paths, conflicts, unknown }) => {
      if (typeof agent !== "string") return [];
      const conflicting = new Set(stringsIn(conflicts));
      const others = stringsIn(paths).filter((path) => !conflicting.has(path));
      return { agent, conflicts: [...conflicting], others, uncertain: Boolean(unknown) };
    })
    .sort((a, b) => b.conflicts.length - a.conflicts.length);
}

/** What a row shows. Each of many agents may overlap with all the others, so it has only a summary. */
export function overlapSummaryOf({ metadata }: Pick<Agent, "metadata">) {
  const { change_overlap_summary: value } = metadata;
  const { count, conflicting, paths, worst } = isRecord(value) ? value : {};
  return {
    count: Number(count ?? 0),
    conflicting: Number(conflicting ?? 0),
    paths: stringsIn(paths),
    worst: overlapsIn(worst),
  };
}
