import type { Json } from "./fields.js";

/** One validation error from a {@link Schema}. */
export interface SchemaIssue {
  /** What is wrong. */
  readonly message: string;
  /** The keys that lead to the invalid value. */
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

/** The result of validating: the parsed value, or the errors. */
export type SchemaResult<T> =
  { readonly value: T; readonly issues?: undefined } | { readonly issues: readonly SchemaIssue[] };

/** Any Standard Schema, such as one from any copy of zod 3.24 or later. */
export interface Schema<T = unknown> {
  /** The property that the Standard Schema specification defines. */
  readonly "~standard": {
    readonly validate: (value: unknown) => SchemaResult<T> | Promise<SchemaResult<T>>;
  };
}

/** A value from a YAML file, with its file and line for error messages. */
export interface Located<T = unknown> {
  /** The parsed value. */
  readonly value: T;
  /** The file that the value came from, as error messages name it. */
  readonly file: string;
  /** Counted from 1. Undefined for configuration that did not come from a file. */
  readonly line: number | undefined;
  /** The part under these keys or indexes; its value is undefined when there is none. */
  at(...path: (string | number)[]): Located;
  /** A different value with the same file and line. */
  withValue<U>(value: U): Located<U>;
  /** An error to throw, which adds the file, line and key to the message. */
  error(message: string): Error;
  /**
   * Validates the value, and throws an error with the line and a likely fix. Keys and choices may
   * be typed in any letter case, and a key with nothing after it counts as absent.
   */
  parse<U>(schema: Schema<U>): Promise<Located<U>>;
}

/** What {@link parseRecords} needs of a schema. Any Zod schema will do. */
export interface RecordSchema<T> {
  /** Checks a value without throwing. */
  safeParse(value: unknown): { success: true; data: T } | { success: false };
}

/** Parses each string as JSON, and leaves out those that are damaged or do not fit the schema. */
export function parseRecords<T>(texts: readonly string[], schema: RecordSchema<T>): T[] {
  return texts.flatMap((text) => {
    try {
      const result = schema.safeParse(JSON.parse(text));
      return result.success ? [result.data] : [];
    } catch {
      return [];
    }
  });
}

/** A piece of a template's output: the author's own text, or a value that must stay data. */
export type Segment = { kind: "text"; text: string } | { kind: "value"; text: string };

/** What follows `|` in a template. `value` is undefined for an unknown name. */
export type TemplateFilter = (value: Json | undefined, ...args: Json[]) => Json;

/** How to parse a template. */
export interface TemplateOptions {
  /** Filters besides the standard ones. */
  filters?: Readonly<Record<string, TemplateFilter>>;
  /** False leaves `{#` and `#}` as text, which shell scripts need. */
  comments?: boolean;
  /** True drops the indentation before a block tag and the line break after it. */
  trimBlocks?: boolean;
}

/** A Jinja-style template that can reach nothing but the values that it is given. */
export interface Template {
  /** Every dotted name that it reads, such as `pr_info.number`, without loop variables. */
  readonly names: readonly string[];
  /** The same names as arrays of keys, which distinguishes `a["b.c"]` from `a.b.c`. */
  readonly paths: readonly (readonly string[])[];
  /** The output, for the given top-level variables. */
  evaluate(lookup: (name: string) => Json | undefined): Segment[];
  /** Every piece of text and every placeholder (with empty text) in source order, all branches included. */
  outline(): Segment[];
}

/** What parsing or evaluating a template throws. */
export interface TemplateError extends Error {
  /** Counted from 1, within the template. */
  readonly line: number;
}
