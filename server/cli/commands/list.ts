import type { Command } from "commander";
import { Fleet } from "../../../core/fleet/fleet.js";
import { listQuery, printAgents, withListFlags, type ListFlags } from "../agents.js";
import { withHost, withHostFlags, type HostFlags } from "../host.js";
import { checkPaths } from "../paths.js";
import { withProgress } from "../progress.js";

export function list(program: Command): void {
  withHostFlags(withListFlags(program.command("list", { isDefault: true })))
    .description("a table of agents, most urgent first (the default)")
    .argument("[path...]", "folders or globs, in place of the configured workspaces")
    .action((typed: string[], flags: HostFlags & ListFlags) => {
      const commands =
        program.args[0] === "list" ? [] : program.commands.map((each) => each.name());
      return withHost(flags, { paths: checkPaths(typed, commands) }, async (runtime) => {
        const agents = await withProgress((onProgress) =>
          runtime.get(Fleet).list({ ...listQuery(flags), onProgress }),
        );
        await printAgents(agents, flags);
      });
    });
}
