// The commands that look at the set-up.
import type { Command } from "commander";
import type { Check } from "../../../core/api/index.js";
import { SharedOperations } from "../../socket/shared-operations.js";
import { appOptionsOf, withHost, withHostFlags, type HostFlags } from "../host.js";
import { withProgress, print, printJson, terminalOf } from "../output/terminal.js";

export function doctor(program: Command): void {
  withHostFlags(program.command("doctor"))
    .description(
      "check the configuration, programs, tokens, trust and file watching; exits 1 on a failure",
    )
    .option("--json", "print JSON")
    .action((flags: HostFlags & { json?: boolean }) =>
      withHost(flags, { watch: true, once: true }, async (app) => {
        const shared = new SharedOperations(appOptionsOf(flags, {}), () => Promise.resolve(app));
        const [own, { reason }] = await withProgress(() =>
          Promise.all([app.operations.doctor(), shared.probe()]),
        );
        const checks: Check[] = [
          ...own,
          { name: "server", result: "ok", message: `commands are answered ${reason}` },
        ];
        if (flags.json) printJson({ checks });
        else print((await import("../output/diagnostics.js")).formatChecks(checks, terminalOf()));
        if (checks.some(({ result }) => result === "failure")) process.exitCode = 1;
      }),
    );
}

export function plugins(program: Command): void {
  withHostFlags(program.command("plugins"))
    .description("the plugins that are loaded, and where each comes from")
    .option("--json", "print JSON, with the schema of each plugin's options")
    .action((flags: HostFlags & { json?: boolean }) =>
      withHost(flags, {}, async ({ operations }) => {
        const list = await operations.plugins();
        if (flags.json) printJson(list);
        else print((await import("../output/diagnostics.js")).formatPlugins(list, terminalOf()));
      }),
    );
}
