import type { Command } from "commander";
import { commaList, withHostFlags, withSharedHost, type HostFlags } from "../host.js";
import { withProgress } from "../output/progress.js";
import { print, printJson, terminalOf } from "../output/terminal.js";

interface Flags extends HostFlags {
  json?: boolean;
  fields?: string[];
  refresh?: boolean;
}

export function show(program: Command): void {
  withHostFlags(program.command("show"))
    .description("one agent's status, task and attention, and then every field")
    .argument("[workspace]", "a name, the start of one, a branch or a path", ".")
    .option("--json", "print JSON")
    .option("--fields <a,b>", "the fields to show", commaList)
    .option("--refresh", "bypass every cache")
    .action((nameOrPath: string, flags: Flags) =>
      withSharedHost(flags, {}, async (shared) => {
        const query = {
          workspace: { nameOrPath },
          fields: flags.fields,
          forceRefresh: flags.refresh,
        };
        if (flags.json) {
          printJson(await withProgress(() => shared.call("metadata", query)));
          return;
        }
        const agent = await withProgress(() => shared.call("agent", query));
        const { formatAgent } = await import("../output/metadata.js");
        print(formatAgent(agent, flags.fields, terminalOf()));
      }),
    );
}
