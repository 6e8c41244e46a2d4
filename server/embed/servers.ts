// Adds a host's routes or tools to another program's server.
import type { IncomingMessage, ServerResponse } from "node:http";
import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import * as z from "zod";
import { createMiddleware } from "../http/middleware.js";
import { registerAll } from "../mcp/with-sessions/server.js";
import { appOf, checkOptions } from "./host.js";
import type { Host } from "./types.js";

/** For {@link koaMiddleware}. */
export interface KoaOptions {
  /** Goes before every route, such as `/fleet`. */
  prefix?: string;
  /** Also serves the dashboard, at the prefix; off by default. */
  dashboard?: boolean;
  /**
   * Says that the application checks who is asking before this middleware runs. Without it or
   * `FLEETMETA_TOKEN`, only the process's own user on this machine is answered, and through no proxy.
   */
  authenticated?: boolean;
  /** How many MCP sessions there may be; 1,000 by default. */
  maxSessions?: number;
  /** How long an MCP session lasts with no request or stream open; 30 minutes by default. */
  sessionIdleMs?: number;
}

const KOA_OPTIONS = {
  prefix: z
    .string()
    .regex(/^(\/[\w.~-]+)*\/?$/, "must be a plain path, such as /fleet")
    .transform((prefix) => prefix.replace(/\/$/, "")),
  dashboard: z.boolean(),
  authenticated: z.boolean(),
  maxSessions: z.int32().positive(),
  sessionIdleMs: z.int32().positive(),
};

/** Fits Koa's `app.use`, without needing Koa's type declarations. */
export type KoaMiddleware = (
  context: { req: IncomingMessage; res: ServerResponse },
  next: () => Promise<unknown>,
) => Promise<unknown>;

/**
 * Serves a host's HTTP API and `/mcp` in a Koa application, behind the same checks
 * as `fleetmeta serve`. Every other request is passed on unchecked.
 */
export function koaMiddleware(host: Host, options: KoaOptions = {}): KoaMiddleware {
  const app = appOf(host);
  return createMiddleware(app, {
    ...checkOptions(KOA_OPTIONS, options),
    embedded: true,
  }) as KoaMiddleware;
}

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
  const { manage = false } = checkOptions({ manage: z.boolean() }, options);
  registerAll(appOf(host), server, { mayManage: manage });
}
