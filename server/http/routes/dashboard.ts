// The dashboard's files, and the changes that its page asks for. These routes are no part of the API.
import { readdirSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import type { Context } from "koa";
import * as z from "zod";
import { NotFoundError } from "../../../core/base/errors.js";
import { PACKAGE_ROOT } from "../../../core/base/package.js";
import type { App } from "../../app/app.js";
import { text, workspaceName } from "../../app/parameters.js";
import { Feeds } from "../../dashboard/feeds.js";
import { FEED_NAMES } from "../../dashboard/parts.js";
import { QUERY_SYNTAX, type Route } from "../route.js";

const FOLDER = join(PACKAGE_ROOT, "dist", "dashboard");

const HEADERS = {
  "Content-Security-Policy": [
    "default-src 'none'",
    ...["script", "style", "img", "connect"].map((kind) => `${kind}-src 'self'`),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // Makes the browser refuse innerHTML and its like.
    "require-trusted-types-for 'script'",
  ].join("; "),
  "X-Content-Type-Options": "nosniff",
  "Referrer-Policy": "no-referrer",
  "Cache-Control": "no-cache",
};

/**
 * A browser opens at most six connections to a server, for all its tabs together. So the page holds
 * none: it asks what has changed, and is answered at once.
 */
function changesRoute(app: App): Route {
  const feeds = new Feeds(app);
  const input = z.object({
    ...Object.fromEntries(FEED_NAMES.map((name) => [name, text.optional()])),
    workspace: workspaceName.optional(),
    force_refresh: QUERY_SYNTAX.boolean.optional(),
  });
  return {
    path: "/dashboard/changes",
    methods: ["GET"],
    summary: "What has changed in each of the named feeds since its cursor",
    input,
    handle: ({ input }) => feeds.changes(input),
  };
}

function send(ctx: Context, extension: string, body: string | Buffer): void {
  ctx.set(HEADERS);
  ctx.type = extension;
  ctx.body = body;
}

function sendFile(ctx: Context, name: string): void {
  if (!readdirSync(FOLDER).includes(name)) throw new NotFoundError(`File '${name}' not found`);
  send(ctx, extname(name), readFileSync(join(FOLDER, name)));
}

export const dashboardRoutes = (app: App): Route[] => [
  {
    path: "/",
    summary: "The dashboard",
    open: true,
    handle({ ctx }) {
      // The page's links are relative, so under a prefix its address must end in a slash.
      const { pathname } = new URL(ctx.originalUrl, "http://host");
      if (pathname.endsWith("/")) sendFile(ctx, "index.html");
      else ctx.redirect(`.${pathname.slice(pathname.lastIndexOf("/"))}/`);
    },
  },
  changesRoute(app),
  {
    path: "/dashboard/attention-order.js",
    summary: "A module with the values of `attention`, most urgent first, for the dashboard",
    open: true,
    async handle({ ctx }) {
      const order = JSON.stringify(await app.operations.attentionOrder());
      send(ctx, ".js", `export const ATTENTION_ORDER = ${order};\n`);
    },
  },
  {
    path: "/dashboard/{file}",
    summary: "The dashboard's scripts and styles",
    open: true,
    input: z.object({ file: z.string() }),
    handle: ({ ctx, input }) => sendFile(ctx, String(input.file)),
  },
];
