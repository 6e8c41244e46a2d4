import type { Json } from "../api/index.js";
import { UsageError } from "../base/errors.js";
import { didYouMean } from "../base/format.js";
import { toQuantity } from "../shapes/values.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";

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

/** An escaped character, a class such as `[a-z]` or `[!a]`, or any other character. */
const GLOB_TOKEN = /\\.|\[[!^]?(?:\\.|[^\\\]])+\]|./gsu;

/**
 * Whether the whole text matches; `*` also covers slashes and line breaks. It never backtracks past
 * a `*`, so no pattern is slow.
 */
export function matchesGlob(text: string, glob: string): boolean {
  const pattern = glob.match(GLOB_TOKEN) ?? [];
  const characters = Array.from(text);
  let [at, next] = [0, 0];
  /** Where to try again, with the latest `*` covering one more character. */
  let retry: [at: number, next: number] | undefined;
  while (at < characters.length) {
    const token = pattern[next];
    if (token === "*") retry = [at + 1, next++];
    else if (token !== undefined && fits(characters[at] as string, token))
      [at, next] = [at + 1, next + 1];
    else if (retry) [at, next] = retry;
    else return false;
  }
  return pattern.slice(next).every((token) => token === "*");
}

function fits(character: string, token: string): boolean {
  if (token === "?") return true;
  if (!token.startsWith("[") || token === "[") return character === token.replace(/^\\(?=.)/s, "");
  const [, negation, members = ""] = /^\[([!^](?=..))?(.*)\]$/s.exec(token) ?? [];
  const isMember = [...members.matchAll(/\\?(.)(?:-\\?(.))?/gsu)].some(
    ([, first = "", last = first]) => first <= character && character <= last,
  );
  return isMember !== (negation !== undefined);
}

/** The keys that a source's description of a workspace answers, with nothing collected. */
const DESCRIBED = ["name", "project", "role"];

export const isDescribed = ({ field }: Term): boolean => DESCRIBED.includes(field);

/** A name grows when a namesake appears, so a workspace answers to every name that it could have. */
function valuesOf({ name, spec }: WorkspaceState, { field, operator }: Term): (string | null)[] {
  if (field !== "name") return [(field === "role" ? spec.role : spec.project) ?? null];
  // The longer names hold the parent folders, which a glob is not meant to match.
  return [name, ...(operator === "=" ? spec.names : spec.names.slice(0, 1))];
}

export function describedAs(workspace: WorkspaceState, term: Term): boolean {
  return holds(term, valuesOf(workspace, term));
}

/** A note for each name, project or role that a condition gives, and that no workspace has. */
export function noteUnmatched(terms: readonly Term[], fleet: readonly WorkspaceState[]): string[] {
  return terms
    .filter((term) => isDescribed(term) && !isOrdering(term))
    .flatMap((term) => {
      const known = fleet.flatMap((workspace) => valuesOf(workspace, term));
      const names = known.filter((value) => value !== null);
      return term.values.flatMap((value) => {
        if (value === null || holds({ ...term, negated: false, values: [value] }, known)) return [];
        if (term.operator === "~")
          return `No workspace has a ${term.field} that matches '${value}'`;
        const otherCase = names.find((name) => name.toLowerCase() === value.toLowerCase());
        const hint = otherCase ? `; did you mean "${otherCase}"?` : didYouMean(value, names);
        return `No workspace has the ${term.field} '${value}'${hint}`;
      });
    });
}
