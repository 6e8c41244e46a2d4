import type { Command } from "commander";
import { withHostFlags, withSharedHost, type HostFlags } from "../host.js";
import { print, printable, printNotes } from "../output/terminal.js";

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
