// The commands that serve other programs.
import { InvalidArgumentError, type Command } from "commander";
import type { Address } from "../../http/serve.js";
import {
  startHost,
  withHost,
  withHostFlags,
  appOptionsOf,
  withLazyHost,
  isMistake,
  printError,
  type HostFlags,
} from "../host.js";

const HIGHEST_PORT = 65_535;
const SERVING = { watch: true, logLevel: "info" } as const;

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= HIGHEST_PORT) return Number(text);
  throw new InvalidArgumentError(`Use a number from 0 to ${HIGHEST_PORT}.`);
}

export function serve(program: Command): void {
  withHostFlags(program.command("serve"))
    .description(
      "run a server that answers commands, HTTP, MCP and the dashboard, and sends notifications",
    )
    .argument("[path...]", "folders or globs, in place of the configured workspaces")
    .option(
      "--host <address>",
      "where to listen; all but loopback needs FLEETMETA_TOKEN",
      "127.0.0.1",
    )
    .option("--port <number>", "the port; 0 takes a free one", parsePort, 8000)
    .option(
      "--launchd",
      "for a launchd job: read service.env, and exit 0 on a mistake that a restart cannot mend",
    )
    .action(async (paths: string[], flags: HostFlags & Address & { launchd?: boolean }) => {
      if (flags.launchd) (await import("../init/service.js")).loadServiceVariables();
      const options = { ...SERVING, paths };
      await withHost(flags, options, async (app, stopping) => {
        const { runServer } = await import("../server.js");
        await runServer(app, () => startHost(flags, options), flags, stopping);
      }).catch((error: unknown) => {
        // launchd restarts a job after any failure.
        if (!flags.launchd || !isMistake(error)) throw error;
        printError(error);
      });
    });
}

export function mcp(program: Command): void {
  withHostFlags(program.command("mcp"))
    .description("serve MCP over stdio, to the client that starts it")
    .argument("[path...]", "folders or globs, in place of the configured workspaces")
    .action((paths: string[], flags: HostFlags) =>
      withLazyHost(flags, { ...SERVING, paths, reloads: true }, async (local, stopping) => {
        const { serveSharedMcp } = await import("../../socket/mcp-relay.js");
        await serveSharedMcp(appOptionsOf(flags, { paths }), local, stopping);
      }),
    );
}
