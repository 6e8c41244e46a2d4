// The dashboard's files, and the streams that its page reads. These routes are no part of the API.
import { readdirSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import type { Context } from "koa";
import * as z from "zod";
import { NotFoundError } from "../../../core/base/errors.js";
import { PACKAGE_ROOT } from "../../../core/base/package.js";
import { explainFailure } from "../../app/app.js";
import { commaList } from "../../app/parameters.js";
import { PART_NAMES, PARTS, type Part } from "../../dashboard/parts.js";
import { operationRoute, type Route, type RouteRequest } from "../route.js";
import { EventStream, listEvents } from "./events.js";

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

/** Sends the headers at once, so that the page can tell a slow answer from a silent proxy. */
async function respond(
  { app, ctx }: RouteRequest<unknown>,
  produce: (stream: EventStream) => Promise<unknown>,
): Promise<void> {
  const stream = new EventStream(ctx, app.disposed);
  stream.open();
  try {
    await produce(stream);
    stream.send("end", {});
  } catch (error) {
    stream.send("failure", { error: explainFailure(app, error, { path: ctx.path }).message });
  }
  stream.end();
}

async function followPart({ app }: RouteRequest<unknown>, part: Part, stream: EventStream) {
  const query = part === "listed" ? {} : { fields: [], extraFields: PARTS[part] };
  for await (const { name, data } of listEvents(
    app.operations.follow(query, { signal: stream.signal }),
  )) {
    stream.send(name, { ...data, part });
    await stream.drained();
  }
}

const streamRoutes: readonly Route[] = [
  {
    path: "/dashboard/events",
    methods: ["GET"],
    summary: "As /events, for several parts of the list on one connection",
    input: z.object({ parts: commaList.pipe(z.array(z.enum(PART_NAMES))) }),
    handle: (request) =>
      respond(request, (stream) =>
        Promise.all(
          [...new Set(request.input.parts as Part[])].map((part) =>
            followPart(request, part, stream),
          ),
        ),
      ),
  },
  operationRoute("readAgent", {
    path: "/dashboard/agent",
    methods: ["GET"],
    summary: "One agent in detail, with an event for each field as it is read",
    handle: (request) =>
      respond(request, (stream) =>
        request.app.operations.readAgent({
          ...request.input,
          onUpdate: ({ name, data }) => stream.send(name, data),
        }),
      ),
  }),
];

function send(ctx: Context, extension: string, body: string | Buffer): void {
  ctx.set(HEADERS);
  ctx.type = extension;
  ctx.body = body;
}

function sendFile(ctx: Context, name: string): void {
  if (!readdirSync(FOLDER).includes(name)) throw new NotFoundError(`File '${name}' not found`);
  send(ctx, extname(name), readFileSync(join(FOLDER, name)));
}

export const dashboardRoutes: readonly Route[] = [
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
  ...streamRoutes,
  {
    path: "/dashboard/attention-order.js",
    summary: "A module with the values of `attention`, most urgent first, for the dashboard",
    open: true,
    async handle({ app, ctx }) {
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
