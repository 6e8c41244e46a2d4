import type { Terminal } from "./terminal.js";
import { cut, paint, widthOf, wrap, type Span } from "./text.js";

const GAP = 2;
/** A column is cut no narrower than this while another can still be left out. */
const READABLE = 14;
/** Room for one wide character, an ellipsis and a mark. */
const NARROWEST = 4;

export interface Column {
  title: string;
  cells: readonly Span[];
  /** Where space runs out, the column with the lowest goes first. One without always stays. */
  priority?: number;
  /** Prose, which is cut before any other column is. */
  prose?: boolean;
}

/** A label and its paragraphs. */
export type Row = [label: Span, ...paragraphs: Span[]];

interface Sized extends Column {
  width: number;
}

/** Columns under their titles, one line a row, within the terminal's width. */
export function grid(columns: readonly Column[], terminal: Terminal): string[] {
  const fitted = fit(columns, terminal.width);
  const line = (cellOf: (column: Sized) => Span | undefined) =>
    fitted
      .map((column) => pad(cellOf(column) ?? { text: "" }, column.width, terminal))
      .join("")
      .trimEnd();
  return [
    line(({ title }) => ({ text: title, style: "dim" })),
    ...(columns[0]?.cells ?? []).map((_, row) => line(({ cells }) => cells[row])),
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
  const shown = cut(span, width);
  return paint(shown, terminal) + " ".repeat(Math.max(0, width - widthOf(shown)) + GAP);
}

function widest(spans: readonly Span[]): number {
  return spans.reduce((most, span) => Math.max(most, widthOf(span)), 0);
}

/** Leaves columns out until the rest can be read, then narrows them, prose and the widest first. */
function fit(columns: readonly Column[], room: number): Sized[] {
  const all = columns.map((column) => ({
    ...column,
    width: Math.min(room, widest([{ text: column.title }, ...column.cells])),
  }));
  const total = (some: Sized[], most = Infinity) =>
    some.reduce((sum, { width }) => sum + Math.min(width, most) + GAP, -GAP);

  const kept = all.filter(({ priority }) => priority === undefined);
  const optional = all.filter((column) => !kept.includes(column));
  for (const column of optional.sort((a, b) => (b.priority ?? 0) - (a.priority ?? 0))) {
    if (total([...kept, column], READABLE) > room) break;
    kept.push(column);
  }

  const narrow = (some: Sized[], least: number) => {
    while (total(kept) > room) {
      const [column] = some.toSorted((a, b) => b.width - a.width);
      if (!column || column.width <= least) return;
      column.width--;
    }
  };
  narrow(
    kept.filter(({ prose }) => prose),
    2 * READABLE,
  );
  narrow(kept, NARROWEST);
  return all.filter((column) => kept.includes(column));
}
