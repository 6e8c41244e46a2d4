import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { registerAll } from "../mcp/with-sessions/register.js";
import { checked } from "./arguments.js";
import { appOf } from "./host.js";
import type { Host } from "./types.js";

/** For {@link registerTools}. */
export interface ToolOptions {
  /**
   * Also offers the tools that create, stop and delete agents, where a source has `manage: true`.
   * Off by default, since only the caller knows who can reach the server.
   */
  manage?: boolean;
}

/**
 * Adds a host's tools and resources to an MCP server, beside its own. Call it before the server
 * connects. It takes over the server's handler for changes of the client's roots.
 */
export function registerTools(server: McpServer, host: Host, options: ToolOptions = {}): void {
  const { manage = false } = checked("tools", options);
  registerAll(appOf(host), server, { mayManage: manage });
}
