import type { Context } from "koa";
import * as z from "zod";
import type { Runtime } from "../../core/runtime.js";
import { explainFailure } from "../failure.js";

export const errorShape = z.object({ error: z.string() });

/** The core gives the very same object until something changes, so each is serialised only once. */
const serialised = new WeakMap<object, Buffer>();

export function sendJson(ctx: Context, answer: object): void {
  let body = serialised.get(answer);
  if (!body) serialised.set(answer, (body = Buffer.from(JSON.stringify(answer))));
  ctx.res
    .setHeader("Content-Type", "application/json; charset=utf-8")
    .setHeader("Cache-Control", "no-store")
    .setHeader("X-Content-Type-Options", "nosniff");
  ctx.body = body;
}

export function sendError(ctx: Context, status: number, error: string): void {
  ctx.status = status;
  sendJson(ctx, { error });
}

/** Answers with what a route threw. Once a stream has begun, all that is left is to cut it. */
export function sendFailure(ctx: Context, runtime: Runtime, thrown: unknown): void {
  const { status, message } = explainFailure(runtime, thrown, { path: ctx.path });
  if (ctx.headerSent) return void ctx.res.destroy();
  ctx.respond = true;
  sendError(ctx, status, status === 500 ? `Internal server error: ${message}` : message);
}
