/**
 * fleetmeta inside another program: a host, a Koa middleware and an MCP tool registrar.
 *
 * @packageDocumentation
 */
export { createHost } from "./embed/host.js";
export { koaMiddleware, type KoaMiddleware, type KoaOptions } from "./embed/koa.js";
export { registerTools, type ToolOptions } from "./embed/mcp.js";
export type * from "./embed/types.js";
export type { ContentList, RenderedContent } from "../core/content/shapes.js";
export type { Agent, AgentDetail, AgentList, FieldValue, Metadata } from "../core/shapes.js";
export type { TaskPage } from "../core/status/shapes.js";
