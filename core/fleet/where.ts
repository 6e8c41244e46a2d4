import type { Json } from "../api/index.js";
import { UsageError } from "../base/errors.js";
import { toQuantity } from "../shapes/quantity.js";
import { matchesGlob } from "./glob.js";

const ORDERINGS = {
  "<": (a: number, b: number) => a < b,
  "<=": (a: number, b: number) => a <= b,
  ">": (a: number, b: number) => a > b,
  ">=": (a: number, b: number) => a >= b,
};

type Operator = "=" | "~" | keyof typeof ORDERINGS;

/** One condition: the operator holds, or does not, for one of the values. Null stands for "there is none". */
export interface Term {
  field: string;
  operator: Operator;
  negated: boolean;
  values: (string | null)[];
}

/** One character, with the backslash that escapes it. */
const TOKEN = /\\.|./gsu;
/** A field's name, a negation, an operator and the values. `==` is the same as `=`. */
const TERM = /^\s*((?:\\.|[^\s=!<>~\\])+)\s*(!(?=[=~]))?(=+|~|[<>]=?)(.*)$/s;

const unescape = (text: string) => text.replace(/\\(.)/gs, "$1");

/** Splits at a separator that no backslash escapes, and leaves the escapes in place. */
function split(text: string, separator: string): string[] {
  const parts = [""];
  for (const [token] of text.matchAll(TOKEN)) {
    parts.push(token === separator ? "" : `${parts.pop() ?? ""}${token}`);
  }
  return parts;
}

/** One value as typed, where spaces at either end count only when escaped. A glob keeps its escapes. */
function parseValue(typed: string, operator: Operator): string | null {
  const tokens = typed.match(TOKEN) ?? [];
  const counts = (token: string) => token.trimStart() !== "";
  const kept = tokens.slice(tokens.findIndex(counts), tokens.findLastIndex(counts) + 1).join("");
  if (kept === "null") return null;
  return operator === "~" ? kept : unescape(kept);
}

function parseTerm(text: string): Term {
  const [, field, negation, sign = "", typed = ""] = TERM.exec(text) ?? [];
  const operator = sign.replace(/^=+/, "=") as Operator;
  const values = split(typed, "|").map((value) => parseValue(value, operator));
  if (field === undefined || values.includes("")) {
    throw new UsageError(
      `Cannot read the condition '${text}'; write field=value, field=a|b or field!=value, with null for none, or field>number or field~glob`,
    );
  }
  return { field: unescape(field), operator, negated: negation === "!", values };
}

/** Parses comma-joined terms such as `status=busy|waiting,attention!=null,git_ahead>0`. */
export function parseWhere(where: string): Term[] {
  return split(where, ",").map(parseTerm);
}

export const isOrdering = ({ operator }: Term): boolean => operator in ORDERINGS;

/**
 * Whether all terms hold. `valueOf` gives undefined for a value that failed or is stale; the
 * verdict is then undefined too, unless another term rules the agent out.
 */
export function matches(
  terms: readonly Term[],
  valueOf: (field: string) => Json | undefined,
): boolean | undefined {
  const verdicts = terms.map((term) => {
    const value = valueOf(term.field);
    return value === undefined ? undefined : holds(term, [value]);
  });
  if (verdicts.includes(false)) return false;
  return verdicts.includes(undefined) ? undefined : true;
}

/** Whether the term holds for something that goes by any of these values. */
export function holds({ operator, negated, values }: Term, actual: readonly Json[]): boolean {
  return actual.some((value) => values.some((wanted) => test(value, operator, wanted))) !== negated;
}

/** A list passes when one of its items does. It also equals its own JSON, as in `f=[]`. */
function test(value: Json, operator: Operator, wanted: string | null): boolean {
  if (value === null || wanted === null) return value === wanted;
  if (operator === "=" && equals(value, wanted)) return true;
  if (Array.isArray(value)) return value.some((item: Json) => test(item, operator, wanted));
  if (operator === "=") return false;
  if (operator === "~") return matchesGlob(textOf(value), wanted);
  const [a, b] = [toQuantity(value), toQuantity(wanted)];
  return a !== undefined && a.kind === b?.kind && ORDERINGS[operator](a.amount, b.amount);
}

function equals(value: Json, wanted: string): boolean {
  if (typeof value === "boolean") return String(value) === wanted.toLowerCase();
  if (typeof value === "number") return wanted.trim() !== "" && Number(wanted) === value;
  return textOf(value) === wanted;
}

const textOf = (value: Json) => (typeof value === "string" ? value : JSON.stringify(value));
