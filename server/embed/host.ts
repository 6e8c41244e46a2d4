// A host for another program. Its arguments are validated, since they may come from untyped code.
import * as z from "zod";
import type { Plugin } from "../../core/api/index.js";
import { UsageError } from "../../core/base/errors.js";
import type { App } from "../app/app.js";
import { parametersOf, type InputOf, type OperationName } from "../app/operations.js";
import { JSON_SYNTAX, schemaOf, strictly, type Syntax } from "../app/parameters.js";
import { startApp } from "../app/start.js";
import type { Host, HostOptions } from "./types.js";

const HOST_OPTIONS = {
  paths: z.array(z.string()),
  configFile: z.string(),
  config: z.record(z.string(), z.unknown()),
  // The plugin loader validates each plugin, with better messages.
  plugins: z.array(z.custom<Plugin>()),
  trust: z.boolean(),
  all: z.boolean(),
  watch: z.boolean(),
  // `process.env` is no plain object, so `z.record` would refuse it.
  env: z.object({}).catchall(z.string().optional()),
  cwd: z.string(),
};

const SYNTAX: Syntax = {
  ...JSON_SYNTAX,
  // The core reads an object as a path, so parsed input from a request must not reach it as one.
  workspace: z.string("A workspace is given by name or id"),
  string: z.string(),
  list: z.array(z.string()),
};

const client = z.object({ name: z.string(), version: z.string() }).optional();

const check = {
  list: inputChecker("list"),
  agent: inputChecker("agent", "workspace"),
  metadata: inputChecker("metadata", "workspace"),
  report: inputChecker("report", "workspace"),
  history: inputChecker("history", "workspace"),
  wait: inputChecker("wait", "where", {
    where: z.string("A condition is text").min(1, "A wait needs a condition"),
    timeoutMs: z.number().optional(),
    signal: z.instanceof(AbortSignal).optional(),
  }),
  content: inputChecker("content", "expression", { client }),
  listContent: inputChecker("listContent", undefined, { client }),
};

/** A WeakMap and not a property, so that an embedder cannot reach the internals through a host. */
const apps = new WeakMap<Host, App>();

/**
 * Starts a host, which shares nothing with any other. Wrong settings or plugins reject with an
 * error whose `name` is `ConfigError`.
 */
export async function createHost(options: HostOptions = {}): Promise<Host> {
  const app = await startApp(checkOptions(HOST_OPTIONS, options));
  const { operations } = app;

  /** Copies a result, because the core returns the same cached object to every caller. */
  async function copyOf<T>(answer: () => Promise<T>): Promise<T> {
    // Throws if the host was disposed of.
    appOf(host);
    return structuredClone(await answer());
  }

  const host: Host = {
    listAgents: (query) => copyOf(() => operations.list(check.list(query))),
    showAgent: (workspace, query) => copyOf(() => operations.agent(check.agent(query, workspace))),
    getMetadata: (workspace, query) =>
      copyOf(() => operations.metadata(check.metadata(query, workspace))),
    reportStatus: (workspace, status, message) =>
      copyOf(async () => {
        await operations.report(check.report({ status, message }, workspace));
      }),
    showTaskHistory: (workspace, query) =>
      copyOf(() => operations.history(check.history(query, workspace))),
    waitForAgents: (where, query) =>
      copyOf(() => {
        const { timeoutMs, signal, ...input } = check.wait(query, where);
        const deadline = timeoutMs === undefined ? undefined : Date.now() + timeoutMs;
        return operations.wait({ ...input, deadline }, { signal });
      }),
    getContent: (expression, query) =>
      copyOf(() => operations.content(check.content(query, expression))),
    listContent: (query) => copyOf(() => operations.listContent(check.listContent(query))),
    dispose() {
      apps.delete(host);
      return app.dispose();
    },
  };
  apps.set(host, app);
  return host;
}

export function appOf(host: Host): App {
  const app = apps.get(host);
  if (!app) throw new UsageError("The host was disposed of, or is not one from createHost");
  return app;
}

/** Validates an object whose keys are all optional. */
export function checkOptions<Shape extends z.ZodRawShape>(shape: Shape, given: unknown) {
  return parse(strictly(shape).partial(), given);
}

/** Makes an operation's input from a method's options and its `leading` argument. */
function inputChecker<Name extends OperationName, Extra extends Record<string, z.ZodType>>(
  operation: Name,
  leading = "",
  extra?: Extra,
) {
  const shape = Object.entries(parametersOf(operation)).map(
    ([name, parameter]) => [name, schemaOf(parameter, SYNTAX)] as const,
  );
  const all: Record<string, z.ZodType> = { ...Object.fromEntries(shape), ...extra };
  const { [leading]: first, ...others } = all;
  const argumentSchema = first && z.object({ [leading]: first });
  const optionsSchema = strictly(others);
  return (options: unknown = {}, argument?: unknown) =>
    ({
      ...(argumentSchema && parse(argumentSchema, { [leading]: argument })),
      ...parse(optionsSchema, options),
    }) as InputOf<Name> & z.output<z.ZodObject<Extra>>;
}

function parse<T>(schema: z.ZodType<T>, given: unknown): T {
  const { data, error } = schema.safeParse(given);
  if (error) throw new UsageError(z.prettifyError(error));
  return data;
}
