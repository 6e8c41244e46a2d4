import satisfies from "semver/functions/satisfies.js";
import validRange from "semver/ranges/valid.js";
import * as z from "zod";
import type {
  Collector,
  Contributions,
  Extractor,
  Plugin,
  Query,
  Source,
  StatusHooks,
  StatusProvider,
} from "../api/index.js";
import { VERSION } from "../base/package.js";
import { isRecord } from "../base/records.js";
import { didYouMean } from "../base/format.js";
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

/** Allows a plugin's own keys, but refuses a near miss of a known key that the object lacks. */
function objectOf<T>(name: string, shape: Record<keyof T, z.ZodType>) {
  const refuseTypos = (value: unknown) => {
    if (!isRecord(value)) return value;
    const unused = Object.keys(shape).filter((key) => value[key] === undefined);
    for (const key of Object.keys(value)) {
      if (key in shape || key.length < SHORTEST_TYPO) continue;
      const hint = didYouMean(key, unused) || didYouMean(key.replace(/y$/, "ies"), unused);
      if (hint) throw new InvalidPluginError(`${name}.${key} is unknown${hint}`);
    }
    return value;
  };
  return z.preprocess(refuseTypos, expect.object(shape));
}

const names = expect.list(expect.string()).optional();

const pluginSchema = objectOf<Plugin>("plugin", {
  apiVersion: z.unknown(),
  name: z.custom((name) => typeof name === "string" && /\w/.test(name), "text, such as docker"),
  description: expect.string().optional(),
  requires: z.unknown().optional(),
  config: aSchema.optional(),
  settings: recordOf(aSchema).optional(),
  reads: objectOf<NonNullable<Plugin["reads"]>>("plugin.reads", {
    variables: names,
    programs: names,
  }).optional(),
  setup: aFunction,
});

const collectorSchema = objectOf<Collector>("collector", {
  layer: expect.oneOf(FIELD_LAYERS).optional(),
  names,
  probe: expect.string().optional(),
  watch: expect.boolean().optional(),
  onlyWithFiles: expect.list(expect.string()).optional(),
  offerFields: aFunction.optional(),
  collect: aFunction.optional(),
}).refine(({ collect, offerFields }) => collect ?? offerFields, {
  path: ["collect"],
  error: "a function",
});

const extractorSchema = objectOf<Extractor>("extractor", {
  layer: expect.oneOf(CONTEXT_LAYERS),
  extract: aFunction,
});

const parameterSchema = expect.object({
  type: expect.oneOf(["string", "number", "boolean"]),
  description: expect.string(),
});

const querySchema = objectOf<Query>("query", {
  description: expect.string(),
  tool: z
    .custom(
      (tool) => tool === false || (typeof tool === "string" && /^[\w-]{1,64}$/.test(tool)),
      "a name such as find_things",
    )
    .optional(),
  workspace: expect.string().optional(),
  manyWorkspaces: expect.boolean().optional(),
  coversFleet: expect.boolean().optional(),
  removedWorkspaces: expect.boolean().optional(),
  parameters: namedRecord(
    /^(?!(workspace|agent_name|json|config|trust|refresh|force_refresh|help)$)[a-z][a-z0-9_]*$/,
    "a lower-case name that fleetmeta does not use itself",
    parameterSchema,
  ).optional(),
  result: aSchema.optional(),
  run: aFunction,
  format: aFunction.optional(),
});

const statusHooksSchema = objectOf<StatusHooks>("hooks", {
  file: aFunction,
  content: z.custom((it) => typeof it === "string" || isRecord(it), "a string or an object"),
  extraFiles: z.record(z.string(), expect.string()).optional(),
  note: expect.string().optional(),
  statusLine: expect.string().optional(),
  default: expect.boolean().optional(),
  process: z.custom((it) => it instanceof RegExp, "a regular expression").optional(),
  read: aFunction.optional(),
});

const statusProviderSchema = objectOf<StatusProvider>("statusProvider", {
  variables: expect
    .list(expect.string().regex(/^[A-Za-z_]\w*$/, "the name of a variable"))
    .optional(),
  folder: aFunction,
  sessions: aFunction.optional(),
  hooks: statusHooksSchema.optional(),
  transcripts: expect.object({ list: aFunction, reader: aFunction }).optional(),
});

const byCommandName = (item: z.ZodType) =>
  namedRecord(/^[a-z][a-z0-9-]*$/, "lower-case letters, digits and hyphens", item);

const contributionsSchema = objectOf<Contributions>("setup()", {
  collect: aFunction.optional(),
  collectors: expect.list(collectorSchema).optional(),
  extractors: expect.list(extractorSchema).optional(),
  sources: recordOf(objectOf<Source>("source", { config: aSchema, open: aFunction })).optional(),
  queries: byCommandName(querySchema).optional(),
  statusProviders: byCommandName(statusProviderSchema).optional(),
  workers: recordOf(expect.object({ run: aFunction })).optional(),
  needsSomeone: aFunction.optional(),
  ready: aFunction.optional(),
  check: aFunction.optional(),
  dispose: aFunction.optional(),
});

/** Throws unless the value is a plugin for this version of the API and of fleetmeta. */
export function checkPlugin(value: unknown): Plugin {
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
  if (value.requires !== undefined) checkRequires(value.requires);
  parseResult(pluginSchema, value, "plugin");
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

function checkRequires(range: unknown): void {
  if (typeof range !== "string" || validRange(range) === null) {
    throw new InvalidPluginError(
      `plugin.requires must be a range of fleetmeta versions, such as >=0.2, and is ${JSON.stringify(range)}`,
    );
  }
  if (!satisfies(VERSION, range, { includePrerelease: true })) {
    throw new InvalidPluginError(`requires fleetmeta ${range}, and this is fleetmeta ${VERSION}`);
  }
}
