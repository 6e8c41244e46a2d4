import type { Command } from "commander";
import { withHostFlags, withSharedHost, type HostFlags } from "../host.js";
import { withProgress } from "../output/progress.js";
import { print, printJson, terminalOf } from "../output/terminal.js";

interface Flags extends HostFlags {
  workspace: string;
  json?: boolean;
  refresh?: boolean;
}

export function explain(program: Command): void {
  withHostFlags(program.command("explain"))
    .description("where a field is defined, what that hides, and how it is run and cached")
    .argument("<field>", "the field's name")
    .option("--workspace <name or path>", "the workspace to look at", ".")
    .option("--json", "print JSON")
    .option("--refresh", "bypass every cache")
    .action((field: string, flags: Flags) =>
      withSharedHost(flags, { watch: true, once: true }, async (shared) => {
        const workspace = { nameOrPath: flags.workspace };
        const explanation = await withProgress(() =>
          shared.call("explain", { field, workspace, forceRefresh: flags.refresh }),
        );
        const { route } = shared;
        if (flags.json) {
          printJson({ ...explanation, server: route });
          return;
        }
        const { formatExplanation } = await import("../output/diagnostics.js");
        print(formatExplanation(explanation, route, terminalOf()));
      }),
    );
}
