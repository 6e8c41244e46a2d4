// The `content` key and the expressions that name its parts.
import { posix } from "node:path";
import * as z from "zod";
import type { CategoryFacts, CollectionFacts, Located } from "../../api/index.js";
import { UsageError, messageOf } from "../../base/errors.js";
import { didYouMean } from "../../base/format.js";

/** The documented limits on content. */
export const CONTENT_LIMITS = {
  /** Documents in one response, and in one category of a listing. */
  documents: 100,
  /** Partials of one document. */
  partials: 100,
  /** Levels of folders below a category's own. */
  levels: 8,
  /** Entries read in one folder and its subfolders. */
  entries: 10_000,
  patternLength: 200,
  /** Consecutive whitespace characters in a template. Both parsers take quadratic time over such a run. */
  blanks: 1000,
} as const;

const SUFFIX = /\.(?:(?<mustache>mustache|hbs|handlebars|chevron)|njk|j2)$/i;

export type LanguageName = "mustache" | "jinja";

/** Undefined for a plain file. */
export function languageOf(path: string): LanguageName | undefined {
  const match = SUFFIX.exec(path);
  if (!match) return undefined;
  return match.groups?.mustache ? "mustache" : "jinja";
}

/** The name under which a file is shown and matched. */
export const withoutSuffix = (path: string): string => path.replace(SUFFIX, "");

const name = z.string().regex(/^[\p{L}\p{N}_.-]+$/u, "must be letters, digits, _, . and - only");

const staysInside = (path: string) => !/^[/~]|(^|\/)\.\.(\/|$)|\0/.test(path);
const OUTSIDE = "must be relative, and cannot lead outside the content root";

const patternSchema = z
  .string()
  .min(1, "cannot be empty")
  .max(CONTENT_LIMITS.patternLength, `is longer than ${CONTENT_LIMITS.patternLength} characters`)
  .refine(staysInside, OUTSIDE)
  .refine(
    (pattern) => !languageOf(pattern),
    "cannot end in a template's suffix; leave it out, and templates match too",
  );

/** A list, or its only item. */
export const listOf = (item: z.ZodString) =>
  z.union([z.array(item), item]).transform((items) => [items].flat());

const category = z.strictObject({
  dir: z
    .string()
    .refine(staysInside, OUTSIDE)
    .describe("Its folder below the root; by default its name")
    .optional(),
  patterns: listOf(patternSchema)
    .describe("Globs that choose its files, without template suffixes; by default *")
    .optional(),
  description: z.string().describe("What its documents are for").optional(),
});

const collection = z.strictObject({
  categories: listOf(z.string()).describe("Categories, collections or expressions such as lang/go"),
  description: z.string().describe("When to read it").optional(),
});

/** The `content` key of the operator's files and of a workspace's own. */
export const contentSchema = z
  .strictObject({
    root: z
      .string()
      .describe("The folder that holds the documents; by default this file's own")
      .optional(),
    categories: z.record(name, category.nullable()).describe("Folders of documents").optional(),
    collections: z.record(name, collection).describe("Categories to read together").optional(),
  })
  .describe("Guidance documents");

/** A category or a collection, with any patterns that replace the categories' own. */
export interface ExpressionTerm {
  name: string;
  patterns?: string[];
}

/** Splits at a separator, except inside a glob's `{a,b}`. */
function split(text: string, separator: "," | "+"): string[] {
  const pieces = text.match(new RegExp(`(?:\\{[^{}]*\\}|[^${separator}])+`, "g")) ?? [];
  return pieces.flatMap((piece) => piece.trim() || []);
}

/** `python+go` as its two patterns. */
export function parsePatterns(text: string): string[] | undefined {
  const patterns = split(text, "+");
  for (const pattern of patterns) {
    const [issue] = patternSchema.safeParse(pattern).error?.issues ?? [];
    if (issue) throw new UsageError(`A pattern ${issue.message}`);
  }
  return patterns.length > 0 ? patterns : undefined;
}

/** `rules,lang/python+go` as its two terms. */
export function parseExpression(expression: string): ExpressionTerm[] {
  const terms = split(expression, ",").map((term) => {
    const [name = "", ...path] = term.split("/");
    return { name: name.trim(), patterns: parsePatterns(path.join("/")) };
  });
  if (terms.length > 0 && terms.every(({ name }) => name)) return terms;
  throw new UsageError("An expression names categories or collections, such as rules,lang/go");
}

/** One file's `content`, with the defaults filled in. */
export interface Definitions {
  root: string;
  categories: CategoryFacts[];
  collections: CollectionFacts[];
}

/** Validates a `content` key. Its collections may also use the `inherited` names. */
export async function readDefinitions(
  located: Located,
  inherited: readonly string[] = [],
): Promise<Definitions> {
  const { value } = await located.withValue(located.value ?? {}).parse(contentSchema);
  const categories = Object.entries(value.categories ?? {}).map(([name, category]) => ({
    name,
    description: category?.description,
    dir: posix.join(category?.dir ?? name, ".").replace(/\/$/, ""),
    patterns: category?.patterns ?? ["*"],
  }));
  const collections = Object.entries(value.collections ?? {}).map(([name, collection]) => ({
    name,
    ...collection,
  }));

  const known = new Set([...inherited, ...[...categories, ...collections].map(({ name }) => name)]);
  for (const { name, categories: members } of collections) {
    for (const [index, member] of members.entries()) {
      try {
        const unknown = parseExpression(member).find((term) => !known.has(term.name));
        if (unknown) throw new Error(describeUnknown(unknown.name, known));
      } catch (error) {
        throw located.at("collections", name, "categories", index).error(messageOf(error));
      }
    }
  }
  return { root: value.root ?? ".", categories, collections };
}

export function describeUnknown(name: string, known: ReadonlySet<string>): string {
  const choices =
    known.size > 0 ? `; use one of ${[...known].join(", ")}` : "; no content is configured";
  return `No category or collection is named '${name}'${didYouMean(name, known) || choices}`;
}
