import type { Command } from "commander";
import { withHostFlags, withSharedHost, type HostFlags } from "../host.js";

export function seen(program: Command): void {
  withHostFlags(program.command("seen"))
    .description("mark the end of an agent's turn as seen: its last words, question or failure")
    .argument("<name...>", "a name, the start of one, a branch or a path")
    .action((names: string[], flags: HostFlags) =>
      withSharedHost(flags, {}, async (shared) => {
        // A mistake in one name marks none.
        const found = await Promise.all(
          names.map((nameOrPath) => shared.call("findOne", { nameOrPath })),
        );
        await Promise.all(found.map(({ id }) => shared.call("seen", { workspace: id })));
      }),
    );
}
