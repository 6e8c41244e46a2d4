import lexer from "nunjucks/src/lexer.js";
import parser from "nunjucks/src/parser.js";
import type { TemplateOptions } from "../api/index.js";
import { messageOf } from "../base/errors.js";
import { LineError, TOO_DEEP } from "./language.js";
import type { COMPARISONS } from "./expressions.js";

type Shape<Name extends string, Parts> = { typename: Name; lineno: number } & Parts;

type Children = Shape<"Root" | "NodeList" | "Output", { children: Node[] }>;
export type Loop = Shape<"For", { name: Node; arr: Node; body: Node; else_?: Node }>;
export type FilterCall = Shape<"Filter", { name: { value: string }; args: Children }>;

/** The nodes that are evaluated. The parser makes other kinds too, which are refused. */
export type Node =
  | Children
  | Loop
  | FilterCall
  | Shape<"TemplateData", { value: string }>
  | Shape<"Symbol", { value: string }>
  | Shape<"Literal", { value: string | number | boolean | null | RegExp }>
  | Shape<"Group" | "Array", { children: Node[] }>
  | Shape<"LookupVal", { target: Node; val?: Node }>
  | Shape<"If" | "InlineIf", { cond: Node; body: Node; else_: Node | null }>
  | Shape<"And" | "Or" | "In" | "Is" | "Concat", { left: Node; right: Node }>
  | Shape<"Not" | "Neg", { target: Node }>
  | Shape<"Compare", { expr: Node; ops: { type: keyof typeof COMPARISONS; expr: Node }[] }>
  | Shape<"Include", { template: Node; ignoreMissing?: boolean }>;

const UNSUPPORTED: Record<string, string> = {
  FunCall: "a template cannot call functions",
  Sub: 'a template cannot subtract; use "_" in names, and ["a-b"] for a key with a hyphen',
  KeywordArgs: "a filter's arguments go by position, without names",
  Literal: "a template cannot use regular expressions",
  LookupVal: "a key in brackets must be quoted text or a number",
};

export const lineOf = (node: Node): number => node.lineno + 1;

/** The error for a node that is not on the allowlist. */
export function unsupported(node: Node): LineError {
  const kind: string = node.typename;
  const what = /^(Add|Mul|Div|FloorDiv|Mod|Pow|Neg|Pos)$/.test(kind)
    ? "arithmetic"
    : `"${kind.toLowerCase()}"`;
  const message = `a template cannot use ${what}, only lookups, filters, conditions and loops`;
  return new LineError(UNSUPPORTED[kind] ?? message, lineOf(node));
}

class Parser extends parser.Parser {
  /** nunjucks' own method accepts a block that is never closed, and takes quadratic time over it. */
  protected override parseRaw(tag = "raw"): Node {
    const { lineno, colno } = this.advanceAfterBlockEnd();
    const block = new RegExp(`^([^]*?)\\{%-?\\s*end${tag}\\s*-?%\\}`);
    const value = this.tokens._extractRegex(block)?.[1];
    if (value === undefined) this.fail(`${tag} has no end${tag}`, lineno, colno);
    return { typename: "Output", lineno, children: [{ typename: "TemplateData", lineno, value }] };
  }
}

/** Turns comments off, with markers that never occur: a shell script cannot hold NUL. */
const NO_COMMENTS = { commentStart: "\0{#", commentEnd: "\0#}" };

/** Only nunjucks' parser is used: its own renderer lets a template run any JavaScript. */
export function parseSyntax(source: string, options: TemplateOptions): Node {
  const { comments = true, trimBlocks = false } = options;
  const tags = comments ? {} : NO_COMMENTS;
  const tokens = lexer.lex(source, { tags, trimBlocks, lstripBlocks: trimBlocks });
  try {
    return new Parser(tokens).parseAsRoot() as Node;
  } catch (thrown) {
    const lastLine = source.trimEnd().split("\n").length;
    const { lineno = Math.min(tokens.lineno + 1, lastLine) } = thrown as { lineno?: number };
    throw new LineError(explain(thrown, tokens.isFinished()), lineno);
  }
}

function explain(thrown: unknown, atEnd: boolean): string {
  if (thrown instanceof RangeError) return TOO_DEEP;
  // The parser throws a TypeError when a token that it expects is missing.
  if (thrown instanceof TypeError) return atEnd ? "a tag is never closed" : "malformed tag";
  return messageOf(thrown)
    .replace(/^(parse\w+|advanceAfterBlockEnd): /, "")
    .replace("expected variable end", 'expected "}}"')
    .replace("unexpected end of file", "a block is never closed");
}
