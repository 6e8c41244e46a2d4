// What failed in a list, so that each cause is told once.
import type { Failures } from "../../core/api/answers.js";
import { causeOf, fewOf, groupByCause } from "../../core/base/causes.js";
import { isRecord } from "../../core/base/records.js";
import type { Agent } from "../../core/shapes/fleet.js";

/** One failure in a row of a list. */
export type RowFailure = Failures[string] & {
  /** The field, collector or source. */
  subject: string;
  /** A field has no value, or a last known one; or a whole collector or source failed. */
  kind: "failed" | "stale" | "incomplete";
};

/** The failures that have one cause. */
export interface Cause<A extends Agent> {
  /** With the remedy, if there is one. */
  text: string;
  /** Such as `attention in a, b and 3 more`. */
  affects: string;
  failures: [RowFailure & { agent: A }, ...(RowFailure & { agent: A })[]];
}

export function failuresOf({ failures = {}, metadata }: Agent): RowFailure[] {
  return Object.entries(failures).map(([subject, failure]) => {
    const withoutValue = Object.hasOwn(metadata, subject) ? "failed" : "incomplete";
    return { ...failure, subject, kind: failure.stale_since ? "stale" : withoutValue };
  });
}

/** For a verdict that a failure makes `unknown`: its reason without the cause, and that failure. */
export function doubtOf({ metadata }: Agent): { summary: string; failure: RowFailure } | undefined {
  const { attention, attention_doubt: doubt } = metadata;
  // A user's own field may have either name.
  if (attention !== "unknown" || !isRecord(doubt)) return undefined;
  const { summary, code, message, remedy } = doubt;
  if (typeof summary !== "string" || typeof code !== "string" || typeof message !== "string")
    return undefined;
  const failure = { code, message, ...(typeof remedy === "string" && { remedy }) };
  return { summary, failure: { ...failure, subject: "attention", kind: "failed" } };
}

/** The most widespread first. The cause of an unknown verdict counts even if no column shows it. */
export function causesOf<A extends Agent>(agents: readonly A[]): Cause<A>[] {
  const all = agents.flatMap((agent) =>
    [...failuresOf(agent), doubtOf(agent)?.failure ?? []]
      .flat()
      // It fails along with the verdict, and only repeats that.
      .filter(({ subject }) => subject !== "attention_doubt")
      .map((failure) => ({ ...failure, agent })),
  );
  return groupByCause(all)
    .map((failures) => {
      const subjects = fewOf(failures.map(({ subject }) => subject));
      const names = fewOf(failures.map(({ agent }) => agent.name));
      return { text: causeOf(failures), affects: `${subjects} in ${names}`, failures };
    })
    .sort((a, b) => agentCountOf(b) - agentCountOf(a));
}

export function agentCountOf({ failures }: Cause<Agent>): number {
  return new Set(failures.map(({ agent }) => agent)).size;
}
