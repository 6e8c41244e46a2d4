import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import type { Json } from "../../api/index.js";
import { messageOf } from "../../base/errors.js";
import { isRecord } from "../../base/records.js";
import { INVISIBLE } from "../../config/look-alikes.js";
import { lineAt, type Source } from "../../templates/language.js";
import { isTrue, member, type Value } from "../../templates/values.js";
import { listOf } from "./schema.js";
import { toVariables } from "./variables.js";

/** The YAML between two `---` lines at the top of a template. */
export interface FrontMatter {
  /** Every key, in lower case. */
  variables: Map<string, Json>;
  includes: { path: string; line: number }[];
  /** The keys that are templates themselves. */
  templates: [key: string, source: Source][];
  /** Why it was ignored, if it was. */
  warning?: string;
}

/** Pasted text may have invisible characters beside a `---`. */
const BLANKS = String.raw`(?:[ \t]|${INVISIBLE})*`;
const BLOCK = new RegExp(
  String.raw`^((?:${BLANKS}\n)*\p{Cf}*---${BLANKS}\n)((?:[^\n]*\n)*?)\p{Cf}*---${BLANKS}(?:\n|$)`,
  "u",
);

const text = z.string().nullish();
const keysSchema = z.looseObject({
  description: text,
  instruction: text,
  type: text,
  includes: listOf(z.string()).nullish(),
});

/** Splits a template into front matter and body. Invalid front matter only warns, unless it has conditions. */
export async function splitFrontMatter(
  whole: string,
  file: string,
): Promise<{ matter: FrontMatter; body: Source }> {
  const [block = "", opening = "", yaml] = BLOCK.exec(whole) ?? [];
  const body = { text: whole.slice(block.length), file, line: lineAt(whole, block.length) };
  const none = { variables: new Map<string, Json>(), includes: [], templates: [] };
  if (yaml === undefined) return { matter: none, body };
  try {
    // The opening's line breaks stay, so that line numbers are the file's.
    const matter = await readFrontMatter(opening.replace(/[^\n]/g, "") + yaml, file);
    // Prose between two horizontal rules is part of the document.
    return matter ? { matter, body } : { matter: none, body: { text: whole, file, line: 1 } };
  } catch (error) {
    // Without its conditions, the document would be shown where it is false.
    if (/^\W*requires-/im.test(yaml)) throw error;
    return { matter: { ...none, warning: `front matter ignored: ${messageOf(error)}` }, body };
  }
}

async function readFrontMatter(yaml: string, file: string): Promise<FrontMatter | undefined> {
  const located = (await import("../../config/yaml.js")).parseYaml(yaml, file);
  if (!isRecord(located.value)) return undefined;
  const entries = Object.entries(located.value).map(([key, value]) => [key.toLowerCase(), value]);
  const { value } = await located.withValue(Object.fromEntries(entries)).parse(keysSchema);
  const lineOf = (...path: (string | number)[]) => located.at(...path).line ?? 1;
  return {
    variables: toVariables(value),
    includes: (value.includes ?? []).map((path, at) => ({ path, line: lineOf("includes", at) })),
    templates: (["description", "instruction"] as const).flatMap((key) =>
      value[key] ? [[key, { text: value[key], file, line: lineOf(key) }]] : [],
    ),
  };
}

/** A `requires-NAME` key of the front matter. */
interface Requirement {
  /** What NAME may mean: a variable, or else a field. */
  names: string[];
  wanted: Json;
}

export function requirementsIn(variables: ReadonlyMap<string, Json>): Requirement[] {
  return [...variables].flatMap(([key, wanted]) => {
    const name = /^requires-(.+)/.exec(key)?.[1];
    return name === undefined ? [] : { names: [name, `metadata.${name}`], wanted };
  });
}

/** A field that failed meets no requirement, so that it is not mistaken for `false`. */
export function isMet({ names, wanted }: Requirement, variables: Json): boolean {
  const lookUp = (name: string) => name.split(".").reduce<Value>(member, variables);
  const fields = names.flatMap((name) => /^metadata\.([^.]+)/.exec(name)?.[1] ?? []);
  if (fields.some((field) => lookUp(`metadata_errors.${field}`) !== undefined)) return false;
  const value = names.map(lookUp).find((each) => each !== undefined);
  // Without `metadata`, its extractor has failed, and the name may be a field's.
  if (value === undefined && lookUp("metadata") === undefined) return false;
  if (typeof wanted === "boolean") return isTrue(value) === wanted;
  return [wanted].flat().some((choice) => isDeepStrictEqual(choice, value ?? null));
}
