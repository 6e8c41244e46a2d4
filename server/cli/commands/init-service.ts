import type { Command } from "commander";
import { join } from "node:path";
import { Environment } from "../../../core/base/environment.js";
import { PACKAGE_ROOT } from "../../../core/base/package.js";
import { withHost } from "../host.js";
import { checkPaths } from "../arguments.js";

/** Adds `service` to the `init` command, which has the `--config` flag. */
export function initService(init: Command): void {
  init
    .command("service")
    .description("print a systemd user unit, or on macOS a launchd job, for fleetmeta serve")
    .argument("[path...]", "folders or globs, in place of the configured workspaces")
    .action(async (paths: string[]) => {
      const { launchdJob, systemdUnit } = await import("../init/service.js");
      const { serviceVariables } = await import("../../app/variables.js");
      const environment = new Environment(process.env);
      const config = init.opts<{ config?: string }>().config ?? process.env.FLEETMETA_CONFIG;
      // A service has no current directory of the user's, so with nothing configured this one is named.
      const folders = paths.length > 0 || (await hasWorkspaces(config)) ? checkPaths(paths) : ["."];
      const words = [
        ...[process.execPath, join(PACKAGE_ROOT, "dist/bin/fleetmeta.js"), "serve"],
        ...(config ? ["--config", environment.resolvePath(config)] : []),
        ...folders.map((folder) => environment.resolvePath(folder)),
      ];
      const render = process.platform === "darwin" ? launchdJob : systemdUnit;
      process.stdout.write(render({ words, variables: serviceVariables(process.env) }));
    });
}

function hasWorkspaces(config: string | undefined): Promise<boolean> {
  return withHost({ config }, {}, ({ operations }) =>
    Promise.resolve(operations.fleetSettings().configured),
  );
}
