/**
 * fleetmeta inside another program: a host, a Koa middleware and an MCP tool registrar.
 *
 * @packageDocumentation
 */
export { createHost } from "./embed/host.js";
export { koaMiddleware, registerTools } from "./embed/servers.js";
export type { KoaMiddleware, KoaOptions, ToolOptions } from "./embed/servers.js";
export type * from "./embed/types.js";
