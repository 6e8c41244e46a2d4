import type { Failures } from "../../../core/api/index.js";
import { causeOf, fewOf, groupByCause } from "../../../core/base/causes.js";
import type { Agent } from "../../../core/shapes/fleet.js";
import { doubtOf } from "../../app/doubt.js";
import { labelled, type Row } from "./grid.js";
import type { Terminal } from "./terminal.js";
import { age, type Span } from "./text.js";

/** Replaces the value of a field that failed. */
export const FAILED = { text: "?", style: "red" } satisfies Span;
/** Follows a last known value. */
export const STALE = { text: "~", style: "yellow" } satisfies Span;
/** Follows the name of a workspace in which a whole collector or source failed. */
export const INCOMPLETE = { text: "!", style: "red" } satisfies Span;

const MAX_CAUSES = 6;

type Failure = Failures[string] & {
  /** The field, collector or source. */
  subject: string;
  sign: Span;
};

/** The failures in one row of a list. */
export function failuresOf({ failures = {}, metadata }: Agent): Failure[] {
  return Object.entries(failures).map(([subject, failure]) => {
    const sign = failure.stale_since
      ? STALE
      : Object.hasOwn(metadata, subject)
        ? FAILED
        : INCOMPLETE;
    return { ...failure, subject, sign };
  });
}

/** A row's failures, and the one behind its verdict even if no column shows that field. */
function causesOf(agent: Agent): Failure[] {
  const cause = doubtOf(agent)?.failure;
  const failures = failuresOf(agent);
  return cause === undefined
    ? failures
    : [...failures, { ...cause, subject: "attention", sign: FAILED }];
}

/** The notes beneath a table: each cause once, with the fields and workspaces that it affects. */
export function explainFailures(agents: readonly Agent[], terminal: Terminal): string[] {
  const failures = agents.flatMap((agent) =>
    causesOf(agent).map((failure) => ({ ...failure, name: agent.name })),
  );
  const notes = groupByCause(failures)
    .sort((a, b) => b.length - a.length)
    .map((group): Row => {
      const [{ sign, stale_since: staleSince }] = group;
      const cause = causeOf(group);
      const few = (key: "subject" | "name") => fewOf(group.map((failure) => failure[key]));
      return [
        sign,
        { text: staleSince ? `last known ${age(staleSince)} ago: ${cause}` : cause },
        { text: `${few("subject")} in ${few("name")}`, style: "dim" },
      ];
    });
  if (terminal.interactive && notes.length > MAX_CAUSES) {
    const more = notes.splice(MAX_CAUSES - 1).length;
    notes.push([{ text: "" }, { text: `${more} more causes; fleetmeta show NAME gives them all` }]);
  }
  return labelled(notes, terminal);
}
