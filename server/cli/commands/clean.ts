import type { Command } from "commander";
import { withHost, withHostFlags, type HostFlags } from "../host.js";

export function clean(program: Command): void {
  withHostFlags(program.command("clean"))
    .description("remove the local worktrees that are safe to remove, and say why the others stay")
    .option("--yes", "remove them without asking")
    .action(async (flags: HostFlags & { yes?: boolean }) => {
      const { cleanUp } = await import("../clean-up.js");
      await withHost(flags, {}, ({ operations }) => cleanUp(operations, flags));
    });
}
