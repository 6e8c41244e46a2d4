import type { Command } from "commander";
import { Fleet } from "../../../core/fleet/fleet.js";
import { commaList, withHost, withHostFlags, type HostFlags } from "../host.js";

interface Flags extends HostFlags {
  fields?: string[];
  refresh?: boolean;
}

export function show(program: Command): void {
  withHostFlags(program.command("show"))
    .argument("[workspace]", "a name or a path", ".")
    .option("--json", "print JSON")
    .option("--fields <a,b>", "the fields to show", commaList)
    .option("--refresh", "bypass every cache")
    .action((nameOrPath: string, flags: Flags) =>
      withHost(flags, {}, async (runtime) => {
        const query = { fields: flags.fields, forceRefresh: flags.refresh };
        console.log(JSON.stringify(await runtime.get(Fleet).metadata({ nameOrPath }, query)));
      }),
    );
}
