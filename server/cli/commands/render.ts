import type { Command } from "commander";
import { withHostFlags, withSharedHost, type HostFlags } from "../host.js";
import { printJson } from "../output/terminal.js";

interface Flags extends HostFlags {
  workspace: string;
  pattern?: string;
  client?: string;
  context?: boolean;
  json?: boolean;
  refresh?: boolean;
}

export function render(program: Command): void {
  withHostFlags(program.command("render"))
    .description("print guidance documents, rendered from a workspace's state")
    .argument("<expression>", "categories or collections, such as rules,lang/python+go")
    .option("--workspace <name or path>", "the workspace to render for", ".")
    .option("--pattern <glob>", "replace the categories' own patterns")
    .option("--client <name>", "render as for the MCP client with this name")
    .option("--context", "print each variable and its layer, in place of the text")
    .option("--json", "print JSON")
    .option("--refresh", "bypass every cache")
    .action((expression: string, flags: Flags) =>
      withSharedHost(flags, {}, async (shared) => {
        const { printContent, printContexts } = await import("../output/content.js");
        const query = {
          expression,
          workspace: { nameOrPath: flags.workspace },
          pattern: flags.pattern,
          client: flags.client === undefined ? undefined : { name: flags.client, version: "" },
          forceRefresh: flags.refresh,
        };
        if (flags.context) {
          (flags.json ? printJson : printContexts)(await shared.call("contexts", query));
        } else {
          (flags.json ? printJson : printContent)(await shared.call("content", query));
        }
      }),
    );
}
