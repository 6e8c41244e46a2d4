// Each of many agents may overlap with all the others, so a row of the list carries a summary.
import { isRecord } from "../../core/base/records.js";
import type { Agent } from "../../core/shapes/fleet.js";

const MOST_IN_A_ROW = 2;

export interface Overlap {
  agent: string;
  /** The paths that would conflict in a merge. */
  conflicts: string[];
  /** The other paths that both changed. */
  others: string[];
  /** Whether some of those could not be compared. */
  uncertain: boolean;
}

export interface ListedAgent extends Agent {
  /** In place of the field `change_overlaps`. */
  overlaps?: {
    worst: Overlap[];
    count: number;
    /** Every path that it shares with any other agent. */
    paths: string[];
  };
}

/** A user's own field can take the name of a built-in one, so each value's shape is checked. */
export const recordsIn = (value: unknown) => (Array.isArray(value) ? value.filter(isRecord) : []);

export const stringsIn = (value: unknown) =>
  Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];

/** From a value of `change_overlaps`, with the agents that conflict first. */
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

export function withOverlapsSummarised(agent: Agent): ListedAgent {
  const all = overlapsIn(agent.metadata.change_overlaps);
  if (all.length === 0) return agent;
  const paths = new Set(all.flatMap(({ conflicts, others }) => [...conflicts, ...others]));
  return {
    ...agent,
    metadata: { ...agent.metadata, change_overlaps: null },
    overlaps: { worst: all.slice(0, MOST_IN_A_ROW), count: all.length, paths: [...paths] },
  };
}
