import type { Agent, AgentList } from "../../../core/shapes/fleet.js";
import type { SharedOperations } from "../../socket/shared-operations.js";
import { causesOf } from "../../view/causes.js";
import { sortAgents } from "../../view/order.js";
import { ABSENT, chosenColumns, NONE, SIGNS, standardColumns } from "./columns.js";
import { grid, labelled, type Column, type Row } from "./grid.js";
import { print, printable, printNotes, terminalOf, type Terminal } from "./terminal.js";
import { age, wrap } from "./text.js";

export interface TableOptions {
  /** Shows these fields in place of the standard columns. */
  fields?: readonly string[];
  /** The keys to order the rows by, in place of their urgency. */
  sort?: readonly string[];
  /** The values of `attention`, most urgent first. */
  attentionOrder: readonly string[];
}

const MAX_CAUSES = 6;
const EMPTY_CELLS = [ABSENT, NONE];

/** Formats a table of agents, most urgent first, with failures explained beneath. */
export function formatTable(
  list: AgentList,
  terminal: Terminal,
  { fields, sort = ["attention"], attentionOrder }: TableOptions,
): string[] {
  const agents = sortAgents(list.agents, sort, attentionOrder);
  return [
    agents.length > 0 ? grid(columnsFor(agents, fields), terminal) : [emptyNote(list)],
    explainFailures(agents, terminal),
    ...notesOf(list).map((note) => noteLines(note, terminal)),
  ]
    .filter((part) => part.length > 0)
    .flatMap((part, index) => (index ? ["", ...part] : part));
}

/** The columns of these `fields`, or else the standard ones that have something to show. */
export function columnsFor(
  agents: readonly Agent[],
  fields?: readonly string[],
  { compact = false } = {},
): Column[] {
  return (fields ? chosenColumns(fields) : standardColumns(agents, compact))
    .map((column) => ({ ...column, cells: agents.map((agent) => column.cell(agent)) }))
    .filter(({ cells }) => fields ?? cells.some((cell) => !EMPTY_CELLS.includes(cell)));
}

export function emptyNote({ undetermined_count: undetermined }: AgentList): string {
  return undetermined === undefined ? "No workspaces were found." : "No agent matches.";
}

/** Each cause once, with the fields and workspaces that it affects. */
export function explainFailures(agents: readonly Agent[], terminal: Terminal): string[] {
  const notes = causesOf(agents).map(
    ({ text, affects, failures: [{ kind, stale_since: since }] }): Row => [
      SIGNS[kind],
      { text: since ? `last known ${age(since)} ago: ${text}` : text },
      { text: affects, style: "dim" },
    ],
  );
  if (terminal.interactive && notes.length > MAX_CAUSES) {
    const more = notes.splice(MAX_CAUSES - 1).length;
    notes.push([{ text: "" }, { text: `${more} more causes; fleetmeta show NAME gives them all` }]);
  }
  return labelled(notes, terminal);
}

/** A sentence to a line, so that a command in one is seldom broken. */
function noteLines(note: string, terminal: Terminal): string[] {
  return note.split(/(?<=\.) (?=[A-Z])/).flatMap((sentence) => wrap(sentence, terminal.width));
}

/** What a person should know about the list as a whole. */
export function notesOf(list: AgentList): string[] {
  const { undetermined_count: undetermined, elsewhere_count: elsewhere, notes = [] } = list;
  const agents = elsewhere === 1 ? "1 agent elsewhere needs" : `${elsewhere} agents elsewhere need`;
  return [
    ...(undetermined
      ? [`${undetermined} left out, because a value that --where needs failed or is stale.`]
      : []),
    ...notes,
    ...(elsewhere ? [`${agents} you; see fleetmeta --all`] : []),
  ];
}

/** `--count` and `--format` have no room for doubt, so that goes to stderr. */
export function printCount(list: AgentList): void {
  print([String(list.total_count)]);
  printNotes(notesOf(list));
}

/** The template's own text is printed as typed, tabs included. A value always stays on its line. */
export async function printFormatted(
  shared: SharedOperations,
  list: AgentList,
  template: string,
): Promise<void> {
  const outputs = await shared.call("applyFormat", { template, agents: list.agents });
  print(
    outputs.map((segments) =>
      segments.map(({ kind, text }) => (kind === "text" ? text : printable(text))).join(""),
    ),
  );
  for (const line of explainFailures(list.agents, terminalOf(process.stderr)))
    process.stderr.write(`${line}\n`);
  printNotes(notesOf(list));
}
