import { isDeepStrictEqual } from "node:util";
import type { AgentList } from "../../core/shapes/fleet.js";
import type { SharedOperations } from "../socket/shared-operations.js";
import { printAgents, type ListFlags } from "./agents.js";
import { print } from "./output/terminal.js";

/** `--watch` in a pipe, or in any form but the table: prints each list in turn. */
export async function printEach(
  shared: SharedOperations,
  first: AgentList,
  rest: AsyncIterable<AgentList>,
  flags: ListFlags,
): Promise<void> {
  await printAgents(shared, first, flags);
  let shown = first;
  for await (const list of rest) {
    // When a server is lost, this process starts with the list as it is, changed or not.
    if (flags.count ? list.total_count === shown.total_count : isDeepStrictEqual(list, shown))
      continue;
    shown = list;
    if (!flags.json && !flags.count) print([""]);
    await printAgents(shared, list, flags);
  }
}
