import type { Terminal } from "./terminal.js";
import { paint, truncate, widthOf, wrap, type Span } from "./text.js";

const GAP = 2;
const DEFAULT_READABLE_WIDTH = 14;
/** What an essential column may be truncated to, rather than drop another one. */
const TIGHT_WIDTH = 16;
/** The widths at which all columns must fit, for one of this tier to be added. */
const MEASURES = { essential: "tight", spare: "width" } as const;
/** Room for one wide character, an ellipsis and a mark. */
const MIN_WIDTH = 4;

export interface Column {
  title: string;
  cells: readonly Span[];
  /**
   * When space runs out, the lowest priority is dropped first. A column without one is never
   * dropped.
   */
  priority?: number;
  /**
   * An `essential` column is worth truncating others below their readable widths. A `spare` one is
   * shown only if nothing is truncated or dropped.
   */
  tier?: keyof typeof MEASURES;
  /** Other columns are dropped before this one is truncated to less than this width. */
  readable?: number;
}

/** A label and its paragraphs. */
export type Row = [label: Span, ...paragraphs: Span[]];

interface Sized extends Column {
  width: number;
}

/** Fits columns to a width. Each line is painted only when it is asked for. */
export function layOut(columns: readonly Column[], width: number) {
  const { fitted, dropped } = fit(columns, width);
  const line = (cellOf: (column: Sized) => Span | undefined, terminal: Terminal) =>
    fitted
      .map((column) => pad(cellOf(column) ?? { text: "" }, column.width, terminal))
      .join("")
      .trimEnd();
  return {
    titles: (terminal: Terminal) => line(({ title }) => ({ text: title, style: "dim" }), terminal),
    row: (index: number, terminal: Terminal) => line(({ cells }) => cells[index], terminal),
    /** Names the columns that were dropped. */
    note: dropped.length > 0 && `No room for ${dropped.map(({ title }) => title).join(", ")}`,
  };
}

/** A table that fits the terminal's width, followed by a note that names any dropped columns. */
export function grid(columns: readonly Column[], terminal: Terminal): string[] {
  const { titles, row, note } = layOut(columns, terminal.width);
  return [
    titles(terminal),
    ...(columns[0]?.cells ?? []).map((_, index) => row(index, terminal)),
    ...(note ? wrap(note, terminal.width) : []).map((text) =>
      paint({ text, style: "dim" }, terminal),
    ),
  ];
}

/** Labels on the left, each with its paragraphs on the right, which are wrapped and never cut. */
export function labelled(rows: readonly Row[], terminal: Terminal): string[] {
  const width = Math.min(widest(rows.map(([label]) => label)), Math.floor(terminal.width / 2));
  return rows.flatMap(([label, ...paragraphs]) =>
    paragraphs
      .flatMap((span) =>
        wrap(span.text, terminal.width - width - GAP).map((text) =>
          paint({ ...span, text }, terminal),
        ),
      )
      .map((line, index) => (pad(index ? { text: "" } : label, width, terminal) + line).trimEnd()),
  );
}

function pad(span: Span, width: number, terminal: Terminal): string {
  const shown = truncate(span, width);
  return paint(shown, terminal) + " ".repeat(Math.max(0, width - widthOf(shown)) + GAP);
}

function widest(spans: readonly Span[]): number {
  return spans.reduce((most, span) => Math.max(most, widthOf(span)), 0);
}

/**
 * Drops columns until the rest fit at their readable widths, then narrows those with most to spare.
 */
function fit(columns: readonly Column[], room: number): Record<"fitted" | "dropped", Sized[]> {
  const all = columns.map((column) => {
    const width = Math.min(room, widest([{ text: column.title }, ...column.cells]));
    const readable = Math.min(width, column.readable ?? DEFAULT_READABLE_WIDTH);
    return { ...column, width, readable, tight: Math.min(readable, TIGHT_WIDTH) };
  });
  const total = (some: typeof all, measure: "width" | "readable" | "tight") =>
    some.reduce((sum, column) => sum + column[measure] + GAP, -GAP);

  const kept = all.filter(({ priority }) => priority === undefined);
  const optional = all.filter((column) => !kept.includes(column));
  let hasDropped = false;
  for (const column of optional.sort((a, b) => (b.priority ?? 0) - (a.priority ?? 0))) {
    if (column.tier === "spare" && hasDropped) break;
    const measure = column.tier ? MEASURES[column.tier] : "readable";
    if (total([...kept, column], measure) <= room) kept.push(column);
    else hasDropped = true;
  }

  while (total(kept, "width") > room) {
    const roomy = kept.filter(({ width, tight }) => width > tight);
    const [column] = (
      roomy.length > 0 ? roomy : kept.filter(({ width }) => width > MIN_WIDTH)
    ).sort((a, b) => b.width / b.readable - a.width / a.readable);
    if (!column) break;
    column.width--;
  }
  return {
    fitted: all.filter((column) => kept.includes(column)),
    dropped: all.filter((column) => !kept.includes(column)),
  };
}
