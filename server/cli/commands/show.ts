// The commands that look at one workspace.
import type { Command } from "commander";
import { commaList, withHostFlags, withSharedHost, type HostFlags } from "../host.js";
import {
  withProgress,
  print,
  printable,
  printJson,
  printNotes,
  terminalOf,
} from "../output/terminal.js";

interface Flags extends HostFlags {
  json?: boolean;
  fields?: string[];
  allFields?: boolean;
  refresh?: boolean;
}

export function show(program: Command): void {
  withHostFlags(program.command("show"))
    .description("what one agent needs and why, with its session, pull request, change and cost")
    .argument("[workspace]", "a name, the start of one, a branch or a path", ".")
    .option("--all-fields", "show every field in place of the summary")
    .option("--json", "print every field as JSON, each with its type and description")
    .option("--fields <a,b>", "collect and show only these fields or keys", commaList)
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
        if (!flags.fields && !flags.allFields) {
          const { formatSummary, SUMMARY_QUERY } = await import("../output/summary.js");
          const agent = await withProgress(() =>
            shared.call("agent", { ...query, ...SUMMARY_QUERY }),
          );
          print(formatSummary(agent, terminalOf()));
          return;
        }
        const agent = await withProgress(() => shared.call("agent", query));
        const { formatAgent } = await import("../output/metadata.js");
        print(formatAgent(agent, flags.fields, terminalOf()));
      }),
    );
}

export function path(program: Command): void {
  withHostFlags(program.command("path"))
    .description("print a workspace's folder")
    .argument("[workspace]", "a name, the start of one, a branch or a path", ".")
    .action((nameOrPath: string, flags: HostFlags) =>
      withSharedHost(flags, {}, async (shared) => {
        const found = await shared.call("findOne", { nameOrPath });
        const { name, path: folder, remote, unavailable } = found;
        if (folder === null) throw new Error(`The folder of ${name} is unknown: ${unavailable}`);
        // `cd` needs the exact name, whatever it holds.
        print([process.stdout.isTTY ? printable(folder) : folder]);
        if (remote) printNotes([`${name} is not on this machine, and neither is that folder`]);
        if (unavailable !== undefined) printNotes([`${name}: ${unavailable}`]);
      }),
    );
}

export function explain(program: Command): void {
  withHostFlags(program.command("explain"))
    .description("where a field is defined, what that hides, and how it is run and cached")
    .argument("<field>", "the field's name")
    .option("--workspace <name or path>", "the workspace in which to read the field", ".")
    .option("--json", "print JSON")
    .option("--refresh", "bypass every cache")
    .action((field: string, flags: Flags & { workspace: string }) =>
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
