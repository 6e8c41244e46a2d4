import type { Command } from "commander";
import { withHostFlags, withSharedHost, type HostFlags } from "../host.js";

export function attach(program: Command): void {
  withHostFlags(program.command("attach"))
    .description("go to an agent's tmux pane, or say where it runs or how to resume it")
    .argument(
      "[workspace]",
      "a name, the start of one, a branch or a path; by default the most urgent agent, and in tmux the next one each time",
    )
    .option("--print", "print the command instead, and mark nothing as seen")
    .action((nameOrPath: string | undefined, flags: HostFlags & { print?: boolean }) =>
      withSharedHost(flags, {}, async (shared, stopping) => {
        const { runAttach } = await import("../interactive/attach.js");
        if (!(await runAttach(shared, nameOrPath, flags, stopping))) process.exitCode = 1;
      }),
    );
}
