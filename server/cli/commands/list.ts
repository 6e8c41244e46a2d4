import type { Command } from "commander";
import { Fleet } from "../../../core/fleet/fleet.js";
import { commaList, withHost, withHostFlags, type HostFlags } from "../host.js";

interface Flags extends HostFlags {
  fields?: string[];
  where?: string;
  refresh?: boolean;
}

export function list(program: Command): void {
  withHostFlags(program.command("list", { isDefault: true }))
    .argument("[path...]", "folders or globs, in place of the configured workspaces")
    .option("--json", "print JSON")
    .option("--fields <a,b>", "the fields to show", commaList)
    .option("--where <field=value>", "only the agents that match")
    .option("--refresh", "bypass every cache")
    .action((paths: string[], flags: Flags) =>
      withHost(flags, { paths }, async (runtime) => {
        const { fields, where, refresh: forceRefresh } = flags;
        console.log(JSON.stringify(await runtime.get(Fleet).list({ fields, where, forceRefresh })));
      }),
    );
}
