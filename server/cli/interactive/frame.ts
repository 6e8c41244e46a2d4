// What the live list draws.
import { fewOf } from "../../../core/base/causes.js";
import type { Agent } from "../../../core/shapes/fleet.js";
import { causesOf } from "../../view/causes.js";
import { overlapSummaryOf, type Overlap } from "../../view/overlaps.js";
import { CONFLICT_SIGN, reasonSpan, SIGNS } from "../output/columns.js";
import { labelled, type Row } from "../output/grid.js";
import { emptyNote, explainFailures, notesOf } from "../output/table.js";
import type { Terminal } from "../output/terminal.js";
import { paint, truncate, widthOf, wrap, type Span } from "../output/text.js";
import type { Rows } from "./rows.js";

/** The marker of the selected row, and a space. */
const GUTTER = 2;
const PREVIEW_LINES = 3;
const MAX_NOTE_LINES = 3;
/** On a lower screen, only the table is shown. */
const MIN_HEIGHT_FOR_PREVIEW = 14;

const KEYS: [string, string][] = [
  ["↑ ↓, k j", "Move. PgUp and PgDn move by a page, and g and G to the ends"],
  ["Enter", "Go to the agent's terminal. Switch back in tmux, or detach, to return"],
  ["Space", "Show or hide its details"],
  ["s", "Mark it as seen, and move on"],
  ["/", "Filter by words in any name, task or value. Esc clears the filter"],
  ["q", "Leave"],
];
const LEGEND: Row[] = [
  [{ text: CONFLICT_SIGN }, { text: "Its work conflicts with another agent's" }],
  [SIGNS.failed, { text: "The value could not be known" }],
  [SIGNS.stale, { text: "The last known value" }],
  [SIGNS.incomplete, { text: "A whole collector or source failed, or awaits trust" }],
];

/** One line, cut to the terminal's width. */
export const lineOf = (span: Span, terminal: Terminal): string =>
  paint(truncate(span, terminal.width), terminal);

export const paragraphOf = (span: Span, terminal: Terminal): string[] =>
  wrap(span.text, terminal.width).map((text) => paint({ ...span, text }, terminal));

/** Counts the whole fleet, whatever the filter hides. */
export function headline({ all, shown, index, filter }: Rows, terminal: Terminal): string {
  const count = (test: (agent: Agent) => unknown, words: string) => {
    const { length } = all.filter(test);
    return length > 0 ? `${length} ${words}` : [];
  };
  const text = [
    all.length === 1 ? "1 agent" : `${all.length} agents`,
    count(({ metadata }) => metadata.attention, "for your attention"),
    count(({ status }) => status === "waiting", "waiting"),
    count(({ status }) => status === "busy", "busy"),
    filter ? `filter: ${filter}` : [],
  ];
  const place = shown.length > 0 ? `  ${index + 1}/${shown.length}` : "";
  const left = truncate({ text: text.flat().join(" · ") }, terminal.width - place.length);
  const right = place.padStart(terminal.width - widthOf(left));
  return (
    paint({ ...left, style: "bold" }, terminal) + paint({ text: right, style: "dim" }, terminal)
  );
}

/** The table in `height` lines, with what its cells cut short of the selected row beneath. */
export function listLines(rows: Rows, terminal: Terminal, height: number): string[] {
  const { shown, selected, list } = rows;
  const notes = noteLines(rows, terminal);
  if (!selected) {
    const text = list.agents.length > 0 ? "No agent matches the filter." : emptyNote(list);
    return ["", ...paragraphOf({ text }, terminal), ...notes];
  }
  const rule = paint({ text: "─".repeat(terminal.width), style: "dim" }, terminal);
  const preview = fill(previewLines(selected, terminal), PREVIEW_LINES);
  const below = height < MIN_HEIGHT_FOR_PREVIEW ? [] : [...notes, rule, ...preview];
  const count = Math.max(1, height - below.length - 1);
  const top = rows.scroll(count);
  const table = rows.table(terminal.width - GUTTER);
  const lines = shown.slice(top, top + count).map((agent, offset) => {
    if (agent !== selected) return `  ${table.row(top + offset, terminal)}`;
    const text = `› ${table.row(top + offset, { ...terminal, color: false, interactive: false })}`;
    const mark = " ".repeat(Math.max(0, terminal.width - widthOf({ text })));
    return paint({ text, mark, style: "inverse" }, terminal);
  });
  return [`  ${table.titles(terminal)}`, ...fill(lines, count), ...below];
}

/** Exactly `height` lines. */
export function fill(lines: readonly string[], height: number): string[] {
  return Array.from({ length: height }, (_, index) => lines[index] ?? "");
}

/** The reason gets the lines that the task and the collisions leave. */
function previewLines(agent: Agent, terminal: Terminal): string[] {
  const { name, current_task: task, status_detail: detail, metadata } = agent;
  const reason = typeof metadata.attention_reason === "string" ? metadata.attention_reason : detail;
  const others = [
    ...(task && reason && !reason.includes(task) ? [{ text: `Task: ${task}` }] : []),
    ...overlapSummaryOf(agent).worst.slice(0, 1).map(collisionSpan),
  ].map((span) => lineOf(span, terminal));
  const room = PREVIEW_LINES - others.length;
  const { text: said, gist = said } = reasonSpan(reason ?? task ?? agent.status);
  const whole = wrap(`${name}: ${said}`, terminal.width);
  const lines = whole.length > room ? wrap(`${name}: ${gist}`, terminal.width) : whole;
  const last = lines.splice(room - 1).join(" ");
  const first = [...lines, ...(last ? [last] : [])].map((text) => lineOf({ text }, terminal));
  return [...first, ...others];
}

export function collisionSpan({ agent, conflicts, others, uncertain }: Overlap): Span {
  if (conflicts.length > 0)
    return { text: `Conflicts with ${agent} in ${fewOf(conflicts)}`, style: "red" };
  return { text: `${uncertain ? "May conflict with" : "Overlaps"} ${agent} in ${fewOf(others)}` };
}

/** One line for each note and cause. The help has them whole, and those of the extra fields. */
function noteLines({ list, all }: Rows, terminal: Terminal): string[] {
  const causes = causesOf(list.agents);
  const unread = causesOf(all)
    .filter(({ text }) => !causes.some((cause) => cause.text === text))
    .flatMap(({ failures }) => failures.map(({ subject }) => subject));
  const notes: Span[] = [
    ...notesOf(list).map((text) => ({ text, style: "yellow" }) as const),
    ...causes.map(({ text, affects, failures: [{ kind }] }) => ({
      ...SIGNS[kind],
      text: `${SIGNS[kind].text} ${text} (${affects})`,
    })),
  ];
  if (unread.length > 0)
    notes.push({ text: `Not known for all: ${fewOf(unread)}; ? says why`, style: "dim" });
  if (notes.length > MAX_NOTE_LINES) {
    const more = notes.splice(MAX_NOTE_LINES - 1).length;
    notes.push({ text: `${more} more notes; ? shows them`, style: "dim" });
  }
  return notes.map((note) => lineOf(note, terminal));
}

export function helpLines(rows: Rows, terminal: Terminal): string[] {
  const keys = KEYS.map(([key, text]): Row => [{ text: key, style: "bold" }, { text }]);
  const { note } = rows.table(terminal.width - GUTTER);
  return [
    labelled([...keys, ...LEGEND], terminal),
    ...[...rows.notes, ...(note ? [note] : [])].map((text) => paragraphOf({ text }, terminal)),
    explainFailures(rows.all, terminal),
  ].flatMap((part) => (part.length > 0 ? ["", ...part] : []));
}
