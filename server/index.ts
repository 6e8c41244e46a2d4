/**
 * fleetmeta inside another program: a host, a Koa middleware and an MCP tool registrar.
 *
 * @packageDocumentation
 */
export { createHost } from "./embed/host.js";
export { koaMiddleware, type KoaMiddleware, type KoaOptions } from "./embed/koa.js";
export { registerTools, type ToolOptions } from "./embed/mcp.js";
export type * from "./embed/answers.js";
export type * from "./embed/types.js";
