// Revision 2026-07-28, which has no handshake and no sessions, over each transport.
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, type Transport } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { App } from "../../app/app.js";
import type { ConnectionOptions } from "../connection.js";
import { serverFactory } from "./server.js";

/** Older clients never get here, since SDK 2 would serve them without their sessions and roots. */
const modernOnly = ({ log }: App) => ({
  legacy: "reject" as const,
  onerror: ({ message }: Error) => log.debug("an MCP message failed", { error: message }),
});

/** Answers each request with a server of its own. Disposing of the app ends those in progress. */
export function httpHandler(app: App, options: ConnectionOptions) {
  const handler = createMcpHandler(serverFactory(app, options), modernOnly(app));
  app.disposed.addEventListener("abort", () => void handler.close());
  return toNodeHandler(handler);
}

export function serveTransport(
  app: App,
  options: ConnectionOptions,
  transport: Transport,
): { close(): Promise<void> } {
  return serveStdio(serverFactory(app, options), { ...modernOnly(app), transport });
}
