import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import type { App } from "../../app/app.js";
import { INSTRUCTIONS, SERVER_INFO } from "../catalog.js";
import type { ConnectionOptions } from "../connection.js";
import { registerAll } from "./register.js";

/** Shared: the SDK would build one for each connection, and that is most of a connection's memory. */
const jsonSchemaValidator = new AjvJsonSchemaValidator();

/** A server for one client of revision 2025-11-25 or earlier, which opens with `initialize`. */
export function createServer(app: App, options: ConnectionOptions): McpServer {
  const server = new McpServer(SERVER_INFO, { instructions: INSTRUCTIONS, jsonSchemaValidator });
  const { log } = app;
  server.server.onerror = ({ message }) => log.debug("an MCP message failed", { error: message });
  registerAll(app, server, options);
  return server;
}
