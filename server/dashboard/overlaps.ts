// Each of many agents may overlap with all the others, so a row of the list carries a summary.
import type { Agent } from "../../core/shapes/fleet.js";
import { overlapsOf, type Overlap } from "../view/overlaps.js";

const MOST_IN_A_ROW = 2;

export interface ListedAgent extends Agent {
  /** In place of the field `change_overlaps`. */
  overlaps?: {
    worst: Overlap[];
    count: number;
    /** Every path that it shares with any other agent. */
    paths: string[];
  };
}

export function withOverlapsSummarised(agent: Agent): ListedAgent {
  const all = overlapsOf(agent);
  if (all.length === 0) return agent;
  const paths = new Set(all.flatMap(({ conflicts, others }) => [...conflicts, ...others]));
  return {
    ...agent,
    metadata: { ...agent.metadata, change_overlaps: null },
    overlaps: { worst: all.slice(0, MOST_IN_A_ROW), count: all.length, paths: [...paths] },
  };
}
