import Mustache, { type EscapeFunction } from "mustache";
import { messageOf } from "../base/errors.js";
import { LIMITS } from "../base/limits.js";
import { HELPERS, inlineError, type Helper } from "./helpers.js";
import {
  UnknownValue,
  errorAt,
  lineAt,
  withLocation,
  LineError,
  TOO_DEEP,
  type Budget,
  type ParsedTemplate,
  type Source,
  type IncludeTag,
} from "./language.js";
import { isMap, member, textOf, type Value } from "./values.js";

/** Replaces the library's lookup, which reads prototypes and lets a dotted name change scope midway. */
class Scope extends Mustache.Context {
  constructor(
    private readonly value: Value,
    private readonly budget: Budget,
    private readonly outer?: Scope,
  ) {
    super(value, outer);
  }

  override push(value: Value): Scope {
    this.budget.step();
    return new Scope(value, this.budget, this);
  }

  override lookup(name: string): Value {
    if (name === ".") return this.value;
    if (name.endsWith(ENTRIES)) {
      const map = this.lookup(name.slice(0, -ENTRIES.length));
      return isMap(map) ? Object.entries(map).map(([key, value]) => ({ key, value })) : undefined;
    }
    const [first = "", ...keys] = name.split(".");
    return keys.reduce(member, this.find(first));
  }

  private find(key: string): Value {
    const own = member(this.value, key);
    return own === undefined ? this.outer?.find(key) : own;
  }
}

/** Adds lambdas, limits and line numbers. It overrides internals, so the library's version is pinned. */
class Renderer extends Mustache.Writer {
  constructor(
    private readonly partials: ReadonlyMap<string, ParsedTemplate>,
    private readonly budget: Budget,
    private readonly escape: EscapeFunction,
  ) {
    super();
  }

  override renderTokens(tokens: string[][], scope: Scope, _partials?: unknown, text = ""): string {
    let output = "";
    for (const token of tokens) {
      try {
        output += super.renderTokens([token], scope, undefined, text);
      } catch (thrown) {
        const [, , start, end, , closedAt] = token as unknown as Token;
        if (!(thrown instanceof UnknownValue)) throw errorAt(lineAt(text, start), thrown);
        const mark = thrown.inPlaceOf(text.slice(end, closedAt ?? end));
        // A section and its inverse are one test.
        if (!output.endsWith(mark)) output += this.budget.write(mark);
      }
    }
    return output;
  }

  override renderSection(
    token: string[],
    scope: Scope,
    _partials?: unknown,
    text?: string,
  ): string {
    const [, name, , , body] = token as unknown as Token;
    // A variable hides a lambda of the same name.
    const helper = scope.lookup(name) === undefined ? HELPERS.get(name) : undefined;
    if (!helper) return super.renderSection(token, scope, undefined, text);
    this.budget.step();
    return this.budget.write(callLambda(helper, body, scope));
  }

  override renderPartial(token: string[], scope: Scope): string {
    const source = this.partials.get(token[1] ?? "")?.source;
    if (!source) return "";
    return this.budget.descend(() =>
      withLocation(source, () => super.renderPartial(token, scope, () => source.text)),
    );
  }

  override escapedValue([, name = ""]: string[], scope: Scope): string {
    return this.budget.write(this.escape(textOf(scope.lookup(name))));
  }

  override unescapedValue([, name = ""]: string[], scope: Scope): string {
    return this.budget.write(textOf(scope.lookup(name)));
  }

  override rawValue([, text = ""]: string[]): string {
    return this.budget.write(text);
  }
}

/** A lambda's body is a literal argument and then one variable. What follows is dropped. */
function callLambda(helper: Helper, body: Token[], scope: Scope): string {
  const argument = body[0]?.[0] === "text" ? body[0][1] : "";
  const [kind, name = ""] = body[argument ? 1 : 0] ?? [];
  return kind === "name"
    ? helper(scope.lookup(name), argument)
    : inlineError("ValueError", "a lambda needs its argument and then one {{variable}}");
}

/** A document in Mustache. Documents are Markdown, so by default nothing is escaped. */
export function parseMustache(source: Source, escape: EscapeFunction = String): ParsedTemplate {
  const { text } = source;
  const tokens = withLocation(source, () => parseTokens(text));
  return {
    source,
    ...withLocation(source, () => findReferences(tokens, text)),
    render: (variables, partials, budget) =>
      withLocation(source, () =>
        new Renderer(partials, budget, escape).renderTokens(
          tokens as unknown as string[][],
          new Scope(variables, budget),
          undefined,
          text,
        ),
      ),
  };
}

/** A token of the library's parser. Only a section has `inner` and `closedAt`. */
type Token = [
  kind: string,
  value: string,
  start: number,
  end: number,
  inner: Token[],
  closedAt?: number,
];

/** Mustache cannot loop over a map, so `map.*` names the list of its keys and values. */
const ENTRIES = ".*";

function parseTokens(text: string): Token[] {
  try {
    // The library's shared writer would cache every template for ever.
    return new Mustache.Writer().parse(text) as Token[];
  } catch (thrown) {
    const [, problem = "", at] = /^(.*?)(?: at (\d+))?$/s.exec(messageOf(thrown)) ?? [];
    throw new LineError(
      problem.replace(/^./, (first) => first.toLowerCase()),
      lineAt(text, offsetOf(problem, text.slice(0, at ? Number(at) : undefined))),
    );
  }
}

/** The library reports where parsing stopped. This finds the unclosed tag before that point. */
function offsetOf(problem: string, read: string): number {
  if (problem.startsWith("Unclosed tag")) return read.indexOf("{{", read.lastIndexOf("}}"));
  if (problem.startsWith("Invalid tags")) return read.indexOf("{{=");
  const name = /^Unclosed section "(.*)"$/s.exec(problem)?.[1];
  const open: number[] = [];
  for (const { 1: kind, 2: inner = "", index } of read.matchAll(/\{\{\s*([#^/])([^{}]*)\}\}/g)) {
    if (inner.trim() !== name) continue;
    if (kind === "/") open.pop();
    else open.push(index);
  }
  return open.at(-1) ?? read.length;
}

/** The names and partials that a template may use. */
function findReferences(
  tokens: Token[],
  text: string,
): { names: string[]; includeTags: IncludeTag[] } {
  const names = new Set<string>();
  const partials = new Map<string, number>();
  const addNames = (read: string[]) =>
    read.filter((name) => !name.startsWith(ENTRIES)).forEach((name) => names.add(name));

  function visit(list: Token[], sections: string[]): void {
    for (const [kind, tag, start, , inner] of list) {
      const whole = kind !== ">" && tag.endsWith(ENTRIES);
      const name = whole ? tag.slice(0, -ENTRIES.length) : tag;
      if (!/^(name|[&#^>])$/.test(kind)) continue;
      if (sections.length > LIMITS.nesting) throw new LineError(TOO_DEEP, lineAt(text, start));
      if (kind === ">" && !partials.has(name)) partials.set(name, start);
      // A partial or `{{.}}` may read a section's whole value; a name reads one key of it.
      if (kind === ">") addNames(sections);
      else if (name === ".") addNames(sections.slice(-1));
      else addNames(sections.map((section) => `${section}.${name}`));
      // `{{#metadata}}{{git_branch}}{{/metadata}}` needs one field, not all of them.
      const readByKey =
        kind === "#" && !whole && inner.some(([each]) => /^(name|[&#^])$/.test(each));
      if (kind !== ">" && name !== "." && !readByKey) names.add(name);
      if (kind === "#" || kind === "^") visit(inner, [...sections, whole ? ENTRIES : name]);
    }
  }

  visit(tokens, []);
  const includeTags = [...partials].map(([name, start]) => ({
    name,
    optional: true,
    get line() {
      return lineAt(text, start);
    },
  }));
  return { names: [...names], includeTags };
}
