import type { Agent } from "../../core/shapes.js";
import { labelled, type Row } from "./grid.js";
import type { Terminal } from "./terminal.js";
import { age, type Span } from "./text.js";

/** A field that could not be known. */
export const FAILED = { text: "?", style: "red" } satisfies Span;
/** Follows a last known value. */
export const STALE = { text: "~", style: "yellow" } satisfies Span;
/** Follows the name of a workspace in which a whole collector or source failed. */
export const INCOMPLETE = { text: "!", style: "red" } satisfies Span;

const MOST_NAMED = 3;
const MOST_CAUSES = 6;

export interface Failure {
  /** The field, collector or source. */
  subject: string;
  sign: Span;
  cause: string;
  staleSince?: string;
}

/** What went wrong in one row of a list. */
export function failuresOf({ errors = {}, metadata }: Agent): Failure[] {
  return Object.entries(errors).map(([subject, message]) => {
    const [, staleSince, cause = message] = /^stale since (\S+): (.*)$/s.exec(message) ?? [];
    const sign = staleSince ? STALE : Object.hasOwn(metadata, subject) ? FAILED : INCOMPLETE;
    return { subject, sign, cause, staleSince };
  });
}

/** The notes beneath a table: each cause once, with the fields and workspaces that it struck. */
export function explainFailures(agents: readonly Agent[], terminal: Terminal): string[] {
  const groups = new Map<string, { first: Failure; subjects: Set<string>; names: Set<string> }>();
  for (const agent of agents) {
    for (const failure of failuresOf(agent)) {
      const key = kindOf(failure.cause);
      const group = groups.get(key) ?? { first: failure, subjects: new Set(), names: new Set() };
      group.subjects.add(failure.subject);
      group.names.add(agent.name);
      groups.set(key, group);
    }
  }

  const notes = [...groups.values()]
    .sort((a, b) => b.names.size - a.names.size)
    .map(({ first: { sign, cause, staleSince }, subjects, names }): Row => [
      sign,
      { text: staleSince ? `last known ${age(staleSince)} ago: ${cause}` : cause },
      { text: `${few(subjects)} in ${few(names)}`, style: "dim" },
    ]);
  if (terminal.interactive && notes.length > MOST_CAUSES) {
    const more = notes.splice(MOST_CAUSES - 1).length;
    notes.push([{ text: "" }, { text: `${more} more causes; fleetmeta show NAME gives them all` }]);
  }
  return labelled(notes, terminal);
}

/** The same for one cause, in whichever folder it struck and through whichever field it came. */
function kindOf(cause: string): string {
  return cause.replace(/^(\S+ (failed|is stale): )+/, "").replace(/(?<=^|[\s'"])\/\S+/g, "/");
}

function few(names: ReadonlySet<string>): string {
  const all = [...names];
  if (all.length <= MOST_NAMED) return all.join(", ");
  return `${all.slice(0, MOST_NAMED - 1).join(", ")} and ${all.length - MOST_NAMED + 1} more`;
}
