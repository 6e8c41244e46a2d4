// What a route is, how its parameters are read, and how it answers.
import { distance } from "fastest-levenshtein";
import type { Context } from "koa";
import * as z from "zod";
import type { Awaitable } from "../../core/api/index.js";
import { UsageError } from "../../core/base/errors.js";
import { isAgentKey } from "../../core/shapes/values.js";
import type { App } from "../app/app.js";
import { parametersOf, type InputOf, type OperationName } from "../app/operations.js";
import { JSON_SYNTAX, spellOut, text, type Syntax } from "../app/parameters.js";

export interface RouteRequest<Input = Record<string, unknown>> {
  app: App;
  /** The validated parameters of the query string and the path. */
  input: Input;
  ctx: Context;
}

/** One route, as the router serves it and as /openapi.json describes it. */
export interface Route<Input = Record<string, unknown>> {
  /** `{name}` stands for a key of `input`, and may hold slashes. */
  path: string;
  /** GET, and so HEAD, by default. */
  methods?: readonly ("GET" | "POST" | "DELETE")[];
  /** For a POST whose path also matches a later route, which then gets the other methods. */
  yieldsOtherMethods?: boolean;
  /** The OpenAPI operation id. A route without one, such as a static file, is left out there. */
  id?: string;
  summary: string;
  /** Served to any user and from any site's link, so it must reveal nothing about the fleet. */
  open?: boolean;
  /** The query and path parameters. Every value arrives as a string. */
  input?: z.ZodObject;
  /** The media type of a success; JSON by default. */
  type?: string;
  /** The shape of a JSON body, or of each event's data. */
  output?: z.ZodType;
  /** What the JSON body of a POST holds. */
  body?: string;
  /** For OpenAPI: further responses of a route that has its own protocol, as /mcp does. */
  otherAnswers?: string;
  /** Returns an object to send as JSON, which must not be modified later; or responds on `ctx`. */
  handle(request: RouteRequest<Input>): Awaitable<object | undefined> | Awaitable<void>;
}

export const PATH_PARAMETER = /\{(\w+)\}/g;

/** In a query string, every value is text. */
export const QUERY_SYNTAX: Syntax = {
  ...JSON_SYNTAX,
  boolean: z.stringbool({ error: "must be true or false" }),
  integer: text
    .regex(/^-?\d+$/, "must be a whole number")
    .transform(Number)
    .pipe(z.int()),
  number: text
    .regex(/^-?\d+(\.\d+)?$/, "must be a number")
    .transform(Number)
    .pipe(z.number()),
};

/** A route that takes an operation's parameters. `{name}` in its path is the workspace. */
export function operationRoute<Name extends OperationName>(
  operation: Name,
  route: Omit<Route<InputOf<Name>>, "input">,
): Route {
  const renamed = route.path.includes("{name}") ? { workspace: "name" } : undefined;
  const { shape, toInput } = spellOut(parametersOf(operation), QUERY_SYNTAX, renamed);
  return {
    ...route,
    input: z.object(shape),
    handle: (request) => route.handle({ ...request, input: toInput(request.input) }),
  };
}

/** Validates a request's parameters. */
export function parseInput(app: App, schema: z.ZodObject, given: Record<string, unknown>) {
  for (const name of Object.keys(given)) {
    if (!Object.hasOwn(schema.shape, name)) refuseNearMiss(app, name, Object.keys(schema.shape));
  }
  const { data, error } = schema.safeParse(given);
  if (data) return data;
  const [{ path, message }] = error.issues as [z.core.$ZodIssue];
  const name = String(path[0]);
  if (Array.isArray(given[name])) throw new UsageError(`Repeated query parameter: ${name}`);
  if (!given[name] && !z.safeParse(schema.shape[name] as z.ZodType, undefined).success) {
    throw new UsageError(`Missing required query parameter: ${name}`);
  }
  throw new UsageError(`Invalid parameter ${name}: ${message}`);
}

/**
 * Ignoring `wehre`, or a filter such as `status=waiting`, would answer another question than the one
 * asked. Any other unknown name is ignored, since clients and proxies add their own, such as `_`.
 */
function refuseNearMiss(app: App, name: string, known: readonly string[]): void {
  const isFilter =
    isAgentKey(name) ||
    app.operations.knownFields().includes(name) ||
    /^(workspace|agent_name)$|filter$|[!<>~]/i.test(name);
  const meant =
    known.find((each) => isNear(name, each)) ??
    known.find((each) => each === "where" && isFilter) ??
    known.find((each) => each === "workspace" && /^(name|agent(_?name)?)$/i.test(name));
  if (meant) throw new UsageError(`Unknown query parameter: ${name}; did you mean "${meant}"?`);
}

/** Whether a name is `known` in another style, one of its words, or a slip of the keys away. */
function isNear(name: string, known: string): boolean {
  const letters = (word: string) => word.toLowerCase().replace(/\[.*|[\W_]/g, "");
  const sorted = (word: string) => word.split("").sort().join("");
  const [typed, meant] = [letters(name), letters(known)];
  // Short words are two edits apart by chance, as `nonce` and `since` are.
  const mostEdits = meant.length > 7 || sorted(typed) === sorted(meant) ? 2 : 1;
  return (
    known.split("_").includes(typed) || (typed.length > 2 && distance(typed, meant) <= mostEdits)
  );
}

export const errorShape = z.object({ error: z.string().describe("The cause, without secrets") });

/** The core returns the same object until something changes, so its JSON is cached by identity. */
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
  // A streaming route may have taken the response over before it failed.
  ctx.respond = true;
  ctx.status = status;
  sendJson(ctx, { error });
}
