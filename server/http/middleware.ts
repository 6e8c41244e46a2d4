import Router from "@koa/router";
import type { Context, Middleware } from "koa";
import * as z from "zod";
import type { Logger } from "../../core/api/index.js";
import { explainFailure, type App } from "../app/app.js";
import { McpEndpoint } from "../mcp/endpoint.js";
import type { SessionLimits } from "../mcp/with-sessions/sessions.js";
import { Access, type AccessOptions } from "./access.js";
import { openApiRoute } from "./openapi.js";
import { sendError, sendJson, parseInput, PATH_PARAMETER, type Route } from "./route.js";
import { agentRoutes, queryRoute } from "./routes/agents.js";
import { dashboardRoutes } from "./routes/dashboard.js";
import { eventsRoute } from "./routes/events.js";
import { metricsRoute } from "./routes/metrics.js";

interface Options extends SessionLimits, AccessOptions {
  prefix?: string;
  dashboard?: boolean;
}

const HEALTHY = { status: "ok" };

const healthRoute: Route = {
  path: "/health",
  id: "getHealth",
  summary: "Whether the server is running. It asks no workspace, and needs no token",
  open: true,
  output: z.object({ status: z.literal("ok") }),
  handle: () => HEALTHY,
};

function mcpRoute(app: App, limits: SessionLimits): Route {
  const endpoint = new McpEndpoint(app, { ...limits, mayManage: app.token !== undefined });
  return {
    path: "/mcp",
    methods: ["GET", "POST", "DELETE"],
    id: "mcp",
    summary: "The Model Context Protocol, over Streamable HTTP",
    type: "text/event-stream",
    body: "A JSON-RPC message",
    otherAnswers: "202 for a message that needs no answer, or a refusal as a JSON-RPC error",
    async handle({ ctx }) {
      // An embedder's body parser may have read the stream already.
      const body = ctx.req.readableEnded ? (ctx.request as { body?: unknown }).body : undefined;
      ctx.respond = false;
      await endpoint.handle(ctx.req, ctx.res, body);
    },
  };
}

/** Serves fleetmeta's routes, and passes every other request on untouched. */
export function createMiddleware(app: App, options: Options): Middleware {
  const { prefix, dashboard, embedded, authenticated, ...limits } = options;
  const builtIn = [
    eventsRoute,
    ...agentRoutes,
    ...(dashboard ? dashboardRoutes(app) : []),
    healthRoute,
    metricsRoute,
    mcpRoute(app, limits),
  ];
  const added = app.operations.describeQueries().map(queryRoute);
  const routes = [
    ...builtIn,
    ...added.filter(({ path }) => !builtIn.some((route) => route.path === path)),
  ];
  const access = new Access(app, { embedded, authenticated });
  const router = new Router({ prefix, sensitive: true });
  for (const route of [...routes, openApiRoute(routes)]) {
    const method = route.yieldsOtherMethods ? "post" : "all";
    const handler = handlerOf(app, access, route);
    router[method](route.path.replace(PATH_PARAMETER, "*$1"), handler);
  }
  return router.routes() as Middleware;
}

function handlerOf(app: App, access: Access, route: Route) {
  const methods: readonly string[] = route.methods ?? ["GET", "HEAD"];

  return async (ctx: Context & { params: Record<string, string> }) => {
    if (app.logLevel === "debug") logWhenAnswered(app.log, ctx);
    if (!(await access.admit(ctx, route))) return;
    if (!methods.includes(ctx.method)) {
      ctx.set("Allow", methods.join(", "));
      sendError(ctx, 405, `Method ${ctx.method} is not allowed; use ${methods.join(", ")}`);
      return;
    }
    try {
      app.disposed.throwIfAborted();
      const input = route.input
        ? parseInput(app, route.input, { ...ctx.query, ...ctx.params })
        : {};
      const answer = await route.handle({ app, input, ctx });
      if (answer) sendJson(ctx, answer);
    } catch (error) {
      // After the headers are sent, the only way to signal an error is to drop the connection.
      if (ctx.headerSent) return void ctx.res.destroy();
      const { status, message } = explainFailure(app, error, { path: ctx.path });
      sendError(ctx, status, status === 500 ? `Internal server error: ${message}` : message);
    }
  };
}

function logWhenAnswered(log: Logger, { method, path, res }: Context): void {
  const start = performance.now();
  res.once("close", () => {
    const ms = Math.round(performance.now() - start);
    log.debug("request", { method, path, status: res.statusCode, ms });
  });
}
