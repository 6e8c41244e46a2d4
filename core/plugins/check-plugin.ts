import * as z from "zod";
import type { Contributions, Plugin } from "../api/index.js";
import { isRecord } from "../base/records.js";
import { didYouMean } from "../base/suggest.js";
import { FIELD_LAYERS } from "./registry.js";
import { expect, InvalidPluginError, parseResult } from "./results.js";

const API_VERSION = 1;
const CONTEXT_LAYERS = "system agent project metadata category collection file transient".split(
  " ",
);
/** Shorter keys are near each other by chance. */
const SHORTEST_TYPO = 5;

const aFunction = expect.function();
const aSchema = z.custom(
  (value) => "~standard" in Object(value),
  "a Standard Schema, such as one from zod 3.24 or later",
);
const recordOf = (item: z.ZodType) => z.custom(isRecord, "an object").pipe(z.record(z.any(), item));

const namedRecord = (name: RegExp, expected: string, item: z.ZodType) =>
  z
    .custom(isRecord, "an object")
    .pipe(z.record(z.string().regex(name), item, `named with ${expected}`));

/**
 * Allows unknown keys, but rejects likely typos of known ones. These lists of keys never grow: a
 * new name here could be near a key of an existing plugin, which would then stop loading.
 */
function withoutTypos(name: string, shape: z.ZodRawShape) {
  const refuseTypos = (value: unknown) => {
    if (!isRecord(value)) return value;
    const unused = Object.keys(shape).filter((key) => value[key] === undefined);
    for (const key of Object.keys(value)) {
      const hint = !(key in shape) && key.length >= SHORTEST_TYPO && didYouMean(key, unused);
      if (hint) throw new InvalidPluginError(`${name}.${key} is unknown${hint}`);
    }
    return value;
  };
  return z.preprocess(refuseTypos, expect.object(shape));
}

const pluginSchema = withoutTypos("plugin", {
  name: z.custom((name) => typeof name === "string" && /\w/.test(name), "text, such as docker"),
  description: expect.string().optional(),
  config: aSchema.optional(),
  settings: recordOf(aSchema).optional(),
  setup: aFunction,
});

const names = expect.list(expect.string()).optional();
const readsSchema = withoutTypos("plugin.reads", { variables: names, programs: names }).optional();

const collectorSchema = withoutTypos("collector", {
  layer: expect.oneOf(FIELD_LAYERS).optional(),
  names: expect.list(expect.string()).optional(),
  collect: aFunction,
});

const extractorSchema = withoutTypos("extractor", {
  layer: expect.oneOf(CONTEXT_LAYERS),
  extract: aFunction,
});

const contributionsSchema = withoutTypos("setup()", {
  collect: aFunction.optional(),
  collectors: expect.list(collectorSchema).optional(),
  extractors: expect.list(extractorSchema).optional(),
  sources: recordOf(withoutTypos("source", { config: aSchema, open: aFunction })).optional(),
  ready: aFunction.optional(),
  check: aFunction.optional(),
  dispose: aFunction.optional(),
});

const parameterSchema = expect.object({
  type: expect.oneOf(["string", "number", "boolean"]),
  description: expect.string(),
});

const querySchema = expect.object({
  description: expect.string(),
  tool: z
    .custom(
      (tool) => tool === false || (typeof tool === "string" && /^[\w-]{1,64}$/.test(tool)),
      "a name such as find_things",
    )
    .optional(),
  manyWorkspaces: expect.boolean().optional(),
  parameters: namedRecord(
    /^(?!(workspace|agent_name|json|config|trust|refresh|force_refresh|help)$)[a-z][a-z0-9_]*$/,
    "a lower-case name that fleetmeta does not use itself",
    parameterSchema,
  ).optional(),
  run: aFunction,
  format: aFunction.optional(),
});

const statusProviderSchema = expect.object({
  variables: expect
    .list(expect.string().regex(/^[A-Za-z_]\w*$/, "the name of a variable"))
    .optional(),
  folder: aFunction,
  sessions: aFunction.optional(),
  hooks: expect
    .object({
      file: aFunction,
      content: z.custom((it) => typeof it === "string" || isRecord(it), "a string or an object"),
      process: z.custom((it) => it instanceof RegExp, "a regular expression").optional(),
      read: aFunction,
    })
    .optional(),
});

/** The hooks that came after 0.1.0. A plugin from before them may use their names for other things. */
const NEWER_HOOKS = {
  queries: namedRecord(/^[a-z][a-z0-9-]*$/, "lower-case letters, digits and hyphens", querySchema),
  statusProviders: namedRecord(
    /^[a-z][a-z0-9-]*$/,
    "lower-case letters, digits and hyphens",
    statusProviderSchema,
  ),
  workers: recordOf(expect.object({ run: aFunction })),
};

/** The newer hooks that a plugin really has. */
export type NewerHooks = Pick<Contributions, keyof typeof NEWER_HOOKS>;

/** Throws unless the value is a plugin for this version of the API and of fleetmeta. */
export async function checkPlugin(value: unknown): Promise<Plugin> {
  if (!isRecord(value)) {
    throw new InvalidPluginError(
      "its default export must be an object: { apiVersion, name, setup }",
    );
  }
  // A plugin for another version may differ in any way, so versions are checked before its shape.
  if (value.apiVersion !== API_VERSION) {
    const asked =
      value.apiVersion === undefined
        ? "gives no apiVersion"
        : `asks for apiVersion ${JSON.stringify(value.apiVersion)}`;
    throw new InvalidPluginError(`${asked}, and this fleetmeta supports apiVersion ${API_VERSION}`);
  }
  if (isVersionRange(value.requires)) (await import("./requires.js")).checkRequires(value.requires);
  parseResult(pluginSchema, value, "plugin");
  parseResult(readsSchema, value.reads, "plugin.reads");
  return value as unknown as Plugin;
}

/** Throws unless the value is what `setup` may return. */
export function checkContributions(value: unknown): Contributions {
  if (!isRecord(value)) {
    throw new InvalidPluginError("setup must return an object, such as { collect }");
  }
  parseResult(contributionsSchema, value, "setup()");
  return value;
}

/**
 * Picks the newer hooks out of what `setup` returned. A malformed one is a mistake in a plugin that
 * states which versions it requires. In any other it is taken for the plugin's own data, and ignored.
 */
export function checkNewerHooks(plugin: Plugin, contributions: Contributions): NewerHooks {
  const hooks = Object.entries(NEWER_HOOKS).flatMap(([name, schema]) => {
    const hook = contributions[name as keyof NewerHooks];
    if (hook === undefined) return [];
    if (isVersionRange(plugin.requires)) parseResult(schema, hook, `setup().${name}`);
    else if (!schema.safeParse(hook).success) return [];
    return [[name, hook]];
  });
  return Object.fromEntries(hooks) as NewerHooks;
}

/** A plugin from before `requires` may use that key for something else, such as a program's name. */
function isVersionRange(requires: unknown): requires is string {
  return typeof requires === "string" && /^\s*([<>=^~]|v?\d+([.\s]|$))/.test(requires);
}
