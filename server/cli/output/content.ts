import type { Json, Supplier } from "../../../core/api/index.js";
import { isRecord } from "../../../core/base/records.js";
import { describeFailures } from "../../../core/shapes/content-failures.js";
import type { Failures, RenderedContent } from "../../../core/shapes/content.js";
import type { ContentContexts } from "../../app/operations.js";
import { grid } from "./grid.js";
import { print, printable, printNotes, terminalOf } from "./terminal.js";

export function printContent(answer: RenderedContent): void {
  // Keep line breaks and tabs. Any other control character could start an escape sequence.
  const text = answer.content.replace(/[^\t\r\n]+|\r(?!\n)/g, printable);
  process.stdout.write(process.stdout.isTTY ? text.replace(/(?<=[^\n])$/, "\n") : text);
  printFailures(answer);
}

/** One table for each document. */
export function printContexts(answer: ContentContexts): void {
  const tables = answer.files.flatMap(({ name, variables }) => {
    const rows = Object.entries(variables).flatMap(([key, trace]) => rowsOf(key, trace));
    const columns = ["VARIABLE", "LAYER", "VALUE"].map((title, index) => ({
      title,
      cells: rows.map((row) => ({ text: row[index] ?? "" })),
    }));
    return ["", `--- ${printable(name)} ---`, ...grid(columns, terminalOf())];
  });
  print(tables.slice(1));
  printFailures(answer);
}

function rowsOf(key: string, [supplier, ...hidden]: Supplier<Json>[]): string[][] {
  if (!supplier || supplier.masked) return [];
  const hides = hidden.length > 0 ? ` (hides ${hidden.map(({ layer }) => layer).join(", ")})` : "";
  const leaves = (name: string, value: Json): string[][] =>
    isRecord(value) && Object.keys(value).length > 0
      ? Object.entries(value).flatMap(([part, inner]) => leaves(`${name}.${part}`, inner))
      : [[name, supplier.layer + hides, JSON.stringify(value)]];
  return leaves(key, supplier.value);
}

function printFailures(answer: Failures & { files: unknown[] }): void {
  const notes = describeFailures(answer);
  if (answer.files.length === 0) notes.push("no document matches");
  printNotes(notes);
}
