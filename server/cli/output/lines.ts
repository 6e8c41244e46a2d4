// `--format` and `--count`. Their output has no room for doubt, so that goes to stderr.
import type { AgentList } from "../../../core/shapes/fleet.js";
import type { SharedOperations } from "../../socket/shared-operations.js";
import { explainFailures } from "./failures.js";
import { notesOf } from "./table.js";
import { print, printable, printNotes, terminalOf } from "./terminal.js";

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
