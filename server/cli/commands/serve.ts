// The commands that serve other programs.
import { InvalidArgumentError, type Command } from "commander";
import type { Address } from "../../http/serve.js";
import {
  startHost,
  withHost,
  withHostFlags,
  appOptionsOf,
  withLazyHost,
  type HostFlags,
} from "../host.js";

const HIGHEST_PORT = 65_535;

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= HIGHEST_PORT) return Number(text);
  throw new InvalidArgumentError(`Use a number from 0 to ${HIGHEST_PORT}.`);
}

export function serve(program: Command): void {
  withHostFlags(program.command("serve"))
    .description("serve the HTTP API, MCP and the dashboard")
    .argument("[path...]", "folders or globs, in place of the configured workspaces")
    .option(
      "--host <address>",
      "where to listen; all but loopback needs FLEETMETA_TOKEN",
      "127.0.0.1",
    )
    .option("--port <number>", "the port; 0 takes a free one", parsePort, 8000)
    .action((paths: string[], flags: HostFlags & Address) => {
      const options = { paths, watch: true, logLevel: "info" } as const;
      return withHost(flags, options, async (app, stopping) => {
        const { runServer } = await import("../server.js");
        await runServer(app, () => startHost(flags, options), flags, stopping);
      });
    });
}

export function mcp(program: Command): void {
  withHostFlags(program.command("mcp"))
    .description("serve MCP over stdio")
    .argument("[path...]", "folders or globs, in place of the configured workspaces")
    .action((paths: string[], flags: HostFlags) =>
      withLazyHost(flags, { paths, watch: true, logLevel: "info" }, async (local, stopping) => {
        const { serveSharedMcp } = await import("../../socket/mcp-relay.js");
        await serveSharedMcp(appOptionsOf(flags, { paths }), local, stopping);
      }),
    );
}
