import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import Koa, { type Context } from "koa";
import { hasCode, messageOf, UsageError } from "../../core/base/errors.js";
import type { App } from "../app/app.js";
import type { Reloader } from "../app/reloader.js";
import { Access, isLoopback } from "./access.js";
import { createMiddleware } from "./middleware.js";
import { sendError } from "./route.js";

export interface Address {
  host: string;
  port: number;
}

/** Starts serving HTTP and MCP, until `close` is called. */
export async function serveHttp(
  apps: Reloader,
  address: Address,
): Promise<{ url: string; close(): void }> {
  let handle: ReturnType<Koa["callback"]>;
  apps.attach((app) => {
    const next = createKoa(app).callback();
    return () => (handle = next);
  });
  if (!isLoopback(address.host) && apps.current.token === undefined) {
    throw new UsageError(
      `Listening on '${address.host}' reaches beyond this machine; set FLEETMETA_TOKEN first`,
    );
  }
  const server = createServer((request, response) => void handle(request, response));
  await listen(server, address);
  // An open stream would keep the server from ever closing.
  return { url: urlOf(server), close: () => server.close().closeAllConnections() };
}

function createKoa(app: App): Koa {
  const access = new Access(app);
  const koa = new Koa();
  koa.use((ctx, next) => (hasPath(ctx) ? next() : sendError(ctx, 400, "Malformed URL")));
  koa.use(createMiddleware(app, { dashboard: true }));
  koa.use(async (ctx) => {
    if (await access.admit(ctx)) sendError(ctx, 404, `No route ${ctx.path}; see /openapi.json`);
  });
  // Routes handle their own errors, so only client disconnections get here.
  koa.on("error", (error) => app.log.debug("a connection failed", { error: messageOf(error) }));
  return koa;
}

/** Koa parses the URL when it is first read, and throws if it cannot. */
function hasPath(ctx: Context): boolean {
  try {
    return Boolean(ctx.path);
  } catch {
    return false;
  }
}

async function listen(server: Server, { host, port }: Address): Promise<void> {
  try {
    await once(server.listen(port, host), "listening");
  } catch (cause) {
    const reason = hasCode(cause, "EADDRINUSE")
      ? "it is already in use; choose another with --port"
      : messageOf(cause);
    throw new Error(`Cannot listen on port ${port} of ${host}: ${reason}`, { cause });
  }
}

function urlOf(server: Server): string {
  const { address, family, port } = server.address() as AddressInfo;
  return `http://${family === "IPv6" ? `[${address}]` : address}:${port}`;
}
