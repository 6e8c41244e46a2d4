// Turns the parameters of an operation, or of a plugin's query, into a front door's schemas.
import * as z from "zod";
import { didYouMean } from "../../core/base/format.js";
import {
  parametersOf,
  type InputOf,
  type Parameter,
  type QueryCall,
  type QueryDescription,
} from "./operations.js";

export type Parameters = Readonly<Record<string, Parameter>>;

/** How a front door's users write each type of parameter. */
export type Syntax = Record<Parameter["type"], z.ZodType>;

const MAX_LENGTH = 4096;

/** A string parameter, with a limit on its length. */
export const text = z.string().max(MAX_LENGTH, `must be at most ${MAX_LENGTH} characters`);

export const workspaceName = text.min(1, "must not be empty");

export const commaList = text.transform((list) => {
  const names = list.split(",").flatMap((name) => name.trim() || []);
  return names.length > 0 ? names : undefined;
});

/** Flat scalars, which every MCP client can send. */
export const JSON_SYNTAX: Syntax = {
  workspace: workspaceName,
  string: text,
  list: commaList,
  boolean: z.boolean(),
  integer: z.int(),
  number: z.number(),
};

const snakeCase = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

export function schemaOf({ type, values, required, description }: Parameter, syntax: Syntax) {
  const schema = values ? z.enum(values, `must be one of ${values.join(", ")}`) : syntax[type];
  return (required ? schema : schema.optional()).describe(description);
}

/**
 * The parameters as HTTP and MCP spell them: in snake case, or as `renamed`. `toInput` gives what
 * `shape` has parsed the operation's own names back, and keeps any other key.
 */
export function spellOut(
  parameters: Parameters,
  syntax: Syntax,
  renamed: Record<string, string> = {},
) {
  const shape: Record<string, z.ZodType> = {};
  const ownNames = new Map<string, string>();
  for (const [name, parameter] of Object.entries(parameters)) {
    const spelt = renamed[name] ?? snakeCase(name);
    shape[spelt] = schemaOf(parameter, syntax);
    ownNames.set(spelt, name);
  }
  const toInput = (parsed: Record<string, unknown>): Record<string, unknown> =>
    Object.fromEntries(
      Object.entries(parsed).map(([key, value]) => [ownNames.get(key) ?? key, value]),
    );
  return { shape, toInput };
}

/** An object without other keys, so that a misspelt filter is an error and not an unfiltered answer. */
export function strictly<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.strictObject(shape, {
    error(issue) {
      if (issue.code !== "unrecognized_keys") return undefined;
      const [key = ""] = issue.keys;
      return `Unrecognized key: "${key}"${didYouMean(key, Object.keys(shape))}`;
    },
  });
}

/** The parameters of a plugin's query, with those that every query has. */
export function queryParameters({ workspace, parameters }: QueryDescription): Parameters {
  return {
    ...(workspace !== undefined && { workspace: { type: "workspace", description: workspace } }),
    ...parameters,
    ...parametersOf("runQuery"),
  };
}

/** Sorts the values of {@link queryParameters} into the input of `runQuery`. */
export function queryInput(
  { name }: QueryDescription,
  { workspace = [], forceRefresh, ...parameters }: Record<string, unknown>,
): InputOf<"runQuery"> {
  return { name, ...({ workspaces: [workspace].flat(), forceRefresh, parameters } as QueryCall) };
}

/** Accepts any object, since the core has checked it, and is published as the plugin describes it. */
export function queryResult({ resultSchema }: QueryDescription) {
  return z.looseObject({}).meta({ ...resultSchema, $schema: undefined });
}
