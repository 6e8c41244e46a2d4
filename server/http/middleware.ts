import Router from "@koa/router";
import type { Context, Middleware } from "koa";
import type { Logger } from "../../core/api/index.js";
import type { App } from "../app/app.js";
import { explainFailure } from "../app/failure.js";
import type { SessionLimits } from "../mcp/with-sessions/sessions.js";
import { Access } from "./access.js";
import { openApiRoute } from "./openapi.js";
import { sendError, sendJson } from "./respond.js";
import { parseInput, PATH_PARAMETER, type Route } from "./route.js";
import { dashboardRoutes } from "./routes/dashboard.js";
import { eventsRoute } from "./routes/events.js";
import { fleetRoutes } from "./routes/fleet.js";
import { healthRoute } from "./routes/health.js";
import { historyRoute } from "./routes/history.js";
import { mcpRoute } from "./routes/mcp.js";
import { metricsRoute } from "./routes/metrics.js";
import { queryRoute } from "./routes/queries.js";
import { statusRoute } from "./routes/status.js";

interface Options extends SessionLimits {
  prefix?: string;
  dashboard?: boolean;
  /** Whether the Koa application is someone else's. */
  embedded?: boolean;
}

/** Serves fleetmeta's routes, and passes every other request on untouched. */
export function createMiddleware(app: App, options: Options): Middleware {
  const { prefix, dashboard, embedded, ...limits } = options;
  const builtIn = [
    eventsRoute,
    historyRoute,
    statusRoute,
    ...fleetRoutes,
    ...(dashboard ? dashboardRoutes : []),
    healthRoute,
    metricsRoute,
    mcpRoute(limits),
  ];
  const added = app.operations.queries.describe().map(queryRoute);
  const routes = [
    ...builtIn,
    ...added.filter(({ path }) => !builtIn.some((route) => route.path === path)),
  ];
  const access = new Access(app);
  const router = new Router({ prefix, sensitive: true });
  for (const route of [...routes, openApiRoute(routes)]) {
    const method = route.yieldsOtherMethods ? "post" : "all";
    const handler = handlerOf(app, access, route);
    router[method](route.path.replace(PATH_PARAMETER, "*$1"), async (ctx, next) => {
      if (embedded && route.yieldsToEmbedder) {
        await next();
        if (ctx.status !== 404) return;
      }
      await handler(ctx);
    });
  }
  return router.routes() as Middleware;
}

function handlerOf(app: App, access: Access, route: Route) {
  const methods: readonly string[] = route.methods ?? ["GET", "HEAD"];

  return async (ctx: Context & { params: Record<string, string> }) => {
    if (app.logLevel === "debug") logWhenAnswered(app.log, ctx);
    if (!access.admit(ctx, route)) return;
    if (!methods.includes(ctx.method)) {
      ctx.set("Allow", methods.join(", "));
      sendError(ctx, 405, `Method ${ctx.method} is not allowed; use ${methods.join(", ")}`);
      return;
    }
    try {
      app.disposed.throwIfAborted();
      const input = route.input ? parseInput(route.input, { ...ctx.query, ...ctx.params }) : {};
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
