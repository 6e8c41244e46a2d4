import { McpEndpoint } from "../../mcp/endpoint.js";
import type { SessionLimits } from "../../mcp/with-sessions/sessions.js";
import { defineRoute, type Route } from "../route.js";

/** MCP over Streamable HTTP. */
export function mcpRoute(limits: SessionLimits): Route {
  let endpoint: McpEndpoint | undefined;
  return defineRoute({
    path: "/mcp",
    methods: ["GET", "POST", "DELETE"],
    id: "mcp",
    summary: "The Model Context Protocol, over Streamable HTTP",
    type: "text/event-stream",
    body: "A JSON-RPC message",
    otherAnswers: "202 for a message that needs no answer, or a refusal as a JSON-RPC error",
    async handle({ app, ctx }) {
      endpoint ??= new McpEndpoint(app, { ...limits, mayManage: app.token !== undefined });
      // An embedder's body parser may have read the stream already.
      const body = ctx.req.readableEnded ? (ctx.request as { body?: unknown }).body : undefined;
      ctx.respond = false;
      await endpoint.handle(ctx.req, ctx.res, body);
    },
  });
}
