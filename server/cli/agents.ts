// Flags and output shared by `list` and `wait`. The table code is imported only to print a table.
import type { Command } from "commander";
import type { AgentList } from "../../core/shapes/fleet.js";
import type { ListQuery } from "../app/operations.js";
import type { SharedOperations } from "../socket/shared-operations.js";
import { commaList } from "./host.js";
import { TABLE_FIELDS } from "../view/columns.js";
import { print, printJson, printNotes, terminalOf } from "./output/terminal.js";

export interface ListFlags {
  json?: boolean;
  fields?: string[];
  where?: string;
  refresh?: boolean;
  sort?: string[];
  format?: string;
  count?: boolean;
}

export function withListFlags(command: Command): Command {
  const joinTerms = (term: string, earlier?: string) => (earlier ? `${earlier},${term}` : term);
  return command
    .option("--json", "print the agent list as JSON: indented on a terminal, one line in a pipe")
    .option("--fields <a,b>", "collect and show only these fields or keys", commaList)
    .option(
      "--where <field=value>",
      "only the agents that match: f=a, f=a|b, f!=null, f>1, f~glob; join several with commas, or repeat the flag",
      joinTerms,
    )
    .option("--refresh", "bypass every cache");
}

export function listQuery({ json, fields, where, refresh }: ListFlags): ListQuery {
  const extraFields = (json ?? fields) ? undefined : TABLE_FIELDS;
  return { fields, extraFields, where, forceRefresh: refresh };
}

/** The names in `--sort`, without the sign that reverses one. */
export function sortFields({ sort = [] }: ListFlags): string[] {
  return sort.map((key) => key.replace(/^-/, ""));
}

export async function printAgents(
  shared: SharedOperations,
  list: AgentList,
  { json, fields, sort, format, count }: ListFlags,
): Promise<void> {
  if (count) {
    (await import("./output/table.js")).printCount(list);
  } else if (format !== undefined) {
    const { printFormatted } = await import("./output/table.js");
    await printFormatted(shared, await sorted(shared, list, sort), format);
  } else if (json) {
    printJson(await sorted(shared, list, sort));
    // The answer has them too, but a person who pipes it to jq would not see them there.
    if (process.stderr.isTTY) printNotes(list.notes ?? []);
  } else {
    const { formatTable } = await import("./output/table.js");
    const attentionOrder = await shared.call("attentionOrder");
    print(formatTable(list, terminalOf(), { fields, sort, attentionOrder }));
  }
}

async function sorted(shared: SharedOperations, list: AgentList, sort?: readonly string[]) {
  if (!sort) return list;
  const { sortAgents } = await import("../view/order.js");
  const attentionOrder = await shared.call("attentionOrder");
  return { ...list, agents: sortAgents(list.agents, sort, attentionOrder) };
}
