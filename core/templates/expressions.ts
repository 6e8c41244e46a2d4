// Jinja's expressions, operators and filters.
import { isDeepStrictEqual } from "node:util";
import type { Json, TemplateFilter } from "../api/index.js";
import { LIMITS } from "../base/limits.js";
import { didYouMean } from "../base/format.js";
import { checkLength, LineError, TOO_DEEP, type Budget } from "./language.js";
import { lineOf, unsupported, type FilterCall, type Node } from "./jinja-syntax.js";
import { isTrue, member, textOf, itemsOf, kindOf, type Value } from "./values.js";

/** The variables that are visible while a template runs. */
export interface Scope {
  lookup: (name: string) => Value;
  budget: Budget;
}

/** What the compiler knows at one node of a template. */
export interface CompileContext {
  filters: ReadonlyMap<string, TemplateFilter>;
  /** Collects the dotted names that the template reads, each split into its keys. */
  paths: string[][];
  /** The variables of the enclosing loops. */
  locals: readonly string[];
  depth: number;
}

type Expression = (scope: Scope) => Value;

type Key = string | number;

/** Jinja's spellings, which nunjucks reads as names. */
const CONSTANTS = new Map<string, Json>([
  ["True", true],
  ["False", false],
  ["None", null],
]);

/** The context for a child of the node. Throws at the nesting limit. */
export function nested<P extends CompileContext>(node: Node, context: P): P {
  if (context.depth >= LIMITS.nesting) throw new LineError(TOO_DEEP, lineOf(node));
  return { ...context, depth: context.depth + 1 };
}

/** The value of a literal, or undefined for any other node. */
export function constantOf(node: Node | undefined): Value {
  if (node?.typename === "Symbol") return CONSTANTS.get(node.value);
  if (node?.typename === "Literal") return node.value instanceof RegExp ? undefined : node.value;
  if (node?.typename !== "Neg") return undefined;
  const value = constantOf(node.target);
  return typeof value === "number" ? -value : undefined;
}

/** Turns an expression into a function, and refuses every kind of node that is not listed here. */
export function compileExpression(node: Node, outer: CompileContext): Expression {
  const context = nested(node, outer);
  const compile = (part: Node) => compileExpression(part, context);
  const constant = constantOf(node);
  if (constant !== undefined) return () => constant;

  switch (node.typename) {
    case "Symbol":
    case "LookupVal":
      return compileLookup(node, [], context);
    case "Filter":
      return compileFilter(node, context);
    case "Group":
    case "Array": {
      const items = node.children.map(compile);
      if (node.typename === "Group" && items[0] && items.length === 1) return items[0];
      return (scope) => items.map((item) => item(scope) ?? null);
    }
    case "InlineIf": {
      const [body, condition] = [compile(node.body), compile(node.cond)];
      const otherwise = node.else_ && compile(node.else_);
      return (scope) => (isTrue(condition(scope)) ? body(scope) : otherwise?.(scope));
    }
    case "Not": {
      const target = compile(node.target);
      return (scope) => !isTrue(target(scope));
    }
    case "And":
    case "Or": {
      const [left, right] = [compile(node.left), compile(node.right)];
      const shortCircuitOn = node.typename === "Or";
      return (scope) => {
        const value = left(scope);
        return isTrue(value) === shortCircuitOn ? value : right(scope);
      };
    }
    case "In": {
      const [left, right] = [compile(node.left), compile(node.right)];
      return (scope) => isIn(left(scope), right(scope));
    }
    case "Concat": {
      const parts = [compile(node.left), compile(node.right)];
      return (scope) => joinText(parts.map((part) => textOf(part(scope))));
    }
    case "Is": {
      const [left, test] = [compile(node.left), testOf(node.right)];
      return (scope) => test(left(scope));
    }
    case "Compare": {
      const operands = [node.expr, ...node.ops.map(({ expr }) => expr)].map(compile);
      return (scope) => {
        const values = operands.map((operand) => operand(scope));
        return node.ops.every(({ type }, at) => COMPARISONS[type](values[at], values[at + 1]));
      };
    }
    default:
      throw unsupported(node);
  }
}

/** Walks from the last key of `a.b[0]` back to `a`, so that the whole dotted name is known. */
function compileLookup(node: Node, keys: Key[], context: CompileContext): Expression {
  if (node.typename === "LookupVal") {
    const key = constantOf(node.val);
    if (typeof key !== "string" && typeof key !== "number") throw unsupported(node);
    return compileLookup(node.target, [key, ...keys], nested(node, context));
  }
  if (node.typename !== "Symbol") {
    const target = compileExpression(node, context);
    return (scope) => keys.reduce(member, target(scope));
  }
  if (!context.locals.includes(node.value)) context.paths.push([node.value, ...keys.map(String)]);
  return (scope) => keys.reduce(member, scope.lookup(node.value));
}

function compileFilter(node: FilterCall, context: CompileContext): Expression {
  const name = node.name.value;
  const filter = context.filters.get(name);
  if (!filter) {
    const hint = didYouMean(name, context.filters.keys());
    throw new LineError(`unknown filter "${name}"${hint}`, lineOf(node));
  }
  const operands = node.args.children.map((operand) => compileExpression(operand, context));
  return (scope) => {
    scope.budget.step();
    const [value, ...args] = operands.map((operand) => operand(scope));
    const result = filter(value, ...args.map((arg) => arg ?? null));
    if (typeof result === "string") checkLength(result.length);
    return result;
  };
}

function testOf(node: Node): (value: Value) => boolean {
  const name = node.typename === "Symbol" ? node.value : "";
  const test = TESTS.get(constantOf(node) === null ? "none" : name);
  if (test) return test;
  throw new LineError(`"is" takes one of ${[...TESTS.keys()].join(", ")}`, lineOf(node));
}

type Operator = (left: Value, right: Value) => boolean;

const isNone = (value: Value): boolean => value === undefined || value === null;

const equal: Operator = (left, right) => isDeepStrictEqual(left ?? null, right ?? null);
const unequal: Operator = (left, right) => !equal(left, right);

/** A comparison with a missing value is false, so `count > 0` needs no guard. */
const ordering =
  (holds: (left: number | string, right: number | string) => boolean): Operator =>
  (left, right) => {
    if (isNone(left) || isNone(right)) return false;
    if (typeof left === "number" && typeof right === "number") return holds(left, right);
    if (typeof left === "string" && typeof right === "string") return holds(left, right);
    throw new Error(
      `cannot compare ${kindOf(left)} with ${kindOf(right)}; "| int" makes a number of text`,
    );
  };

export const COMPARISONS = {
  "==": equal,
  "===": equal,
  "!=": unequal,
  "!==": unequal,
  "<": ordering((left, right) => left < right),
  "<=": ordering((left, right) => left <= right),
  ">": ordering((left, right) => left > right),
  ">=": ordering((left, right) => left >= right),
};

const isIn: Operator = (item, whole) =>
  typeof whole === "string"
    ? !isNone(item) && whole.includes(textOf(item))
    : itemsOf(whole).some((other) => equal(item, other));

/** What may follow `is`. */
const TESTS = new Map<string, (value: Value) => boolean>([
  ["defined", (value) => value !== undefined],
  ["undefined", (value) => value === undefined],
  ["none", isNone],
]);

/** Joins text, unless the result would be too long to print. */
function joinText(parts: readonly string[], separator = ""): string {
  checkLength(parts.reduce((sum, part) => sum + part.length + separator.length, 0));
  return parts.join(separator);
}

function toNumber(value: Value): number | undefined {
  const number = typeof value === "boolean" ? Number(value) : Number.parseFloat(textOf(value));
  return Number.isFinite(number) ? number : undefined;
}

function join(value: Value, separator: Json = "", key?: Json): string {
  const items = itemsOf(value).map((item) => (key ? member(item, textOf(key)) : item));
  return joinText(items.map(textOf), textOf(separator));
}

/** Unlike Jinja's, it also replaces null, which is the value of an empty field. */
const fallback: TemplateFilter = (value, other = "", whenFalse = false) =>
  whenFalse && !isTrue(value) ? other : (value ?? other);

/** The filters that every template has. */
export const STANDARD_FILTERS: Readonly<Record<string, TemplateFilter>> = {
  default: fallback,
  d: fallback,
  trim: (value) => textOf(value).trim(),
  lower: (value) => textOf(value).toLowerCase(),
  upper: (value) => textOf(value).toUpperCase(),
  capitalize: (value) =>
    textOf(value)
      .toLowerCase()
      .replace(/^./u, (first) => first.toUpperCase()),
  replace: (value, old = "", replacement = "") =>
    joinText(textOf(value).split(textOf(old)), textOf(replacement)),
  length: (value) => itemsOf(value).length,
  first: (value) => itemsOf(value)[0] ?? null,
  last: (value) => itemsOf(value).at(-1) ?? null,
  join,
  string: textOf,
  int: (value, other = 0) => {
    const number = toNumber(value);
    return number === undefined ? other : Math.trunc(number);
  },
  float: (value, other = 0) => toNumber(value) ?? other,
  tojson: (value) => JSON.stringify(value ?? null),
  // Both are no-ops: nothing is escaped for HTML, and values reach a shell as variables.
  safe: (value) => value ?? null,
  shell_escape: (value) => value ?? null,
};
