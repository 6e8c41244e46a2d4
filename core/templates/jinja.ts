import type { Segment, Template, TemplateOptions, Json } from "../api/index.js";
import {
  STANDARD_FILTERS,
  compileExpression,
  constantOf,
  nested,
  type CompileContext,
  type Scope,
} from "./expressions.js";
import { Budget, errorAt, LineError, UnknownValue, type IncludeTag } from "./language.js";
import { parseSyntax, lineOf, unsupported, type Loop, type Node } from "./jinja-syntax.js";
import { isMap, isTrue, itemsOf, member, textOf, type Value } from "./values.js";

/** A template that has passed the allowlist. */
interface Compiled {
  names: string[];
  paths: string[][];
  outline: Segment[];
  run: Statement;
}

/** Given `includeTags`, it accepts `include` tags and lists them there. */
export function compileJinja(
  source: string,
  options: TemplateOptions,
  includeTags?: IncludeTag[],
): Compiled {
  const paths: string[][] = [];
  const outline: Segment[] = [];
  const filters = new Map(Object.entries({ ...STANDARD_FILTERS, ...options.filters }));
  const block = { filters, paths, outline, includeTags, locals: [], depth: 0 };
  const run = compileStatement(parseSyntax(source, options), block);
  return { names: [...new Set(paths.map((path) => path.join(".")))], paths, outline, run };
}

/** What `host.parseTemplate` gives a plugin. */
export function parseTemplate(source: string, options: TemplateOptions = {}): Template {
  const { names, paths, outline, run } = compileJinja(source, options);
  return {
    names,
    paths,
    outline: () => [...outline],
    evaluate(lookup) {
      const output: Segment[] = [];
      run({ lookup, output, budget: new Budget() });
      return output;
    },
  };
}

/** The state of one rendering. */
export interface RenderState extends Scope {
  output: Segment[];
  /** Renders a partial into the same output. */
  include?: (name: string, state: RenderState) => void;
}

/** The context for compiling text and tags. */
interface StatementContext extends CompileContext {
  outline: Segment[];
  /** Collects the `include` tags. Without it, they are refused. */
  includeTags?: IncludeTag[];
}

export type Statement = (state: RenderState) => void;

/** Turns text and tags into a function whose errors carry their line. */
function compileStatement(node: Node, context: StatementContext): Statement {
  const before = context.outline.length;
  const statement = compileTag(node, context);
  const ending = context.outline.length > before ? context.outline.at(-1)?.text : undefined;
  return (state) => {
    try {
      statement(state);
    } catch (thrown) {
      if (!(thrown instanceof UnknownValue)) throw errorAt(lineOf(node), thrown);
      state.output.push({
        kind: "value",
        text: state.budget.write(thrown.inPlaceOf(ending ?? "")),
      });
    }
  };
}

function compileTag(node: Node, context: StatementContext): Statement {
  switch (node.typename) {
    case "Root":
    case "NodeList":
    case "Output": {
      const compile = node.typename === "Output" ? compileOutput : compileStatement;
      const parts = node.children.map((child) => compile(child, context));
      return (state) => {
        for (const part of parts) part(state);
      };
    }
    case "If": {
      const condition = compileExpression(node.cond, context);
      const body = compileStatement(node.body, nested(node, context));
      const otherwise = node.else_ && compileStatement(node.else_, nested(node, context));
      return (state) => (isTrue(condition(state)) ? body : otherwise)?.(state);
    }
    case "For":
      return compileLoop(node, nested(node, context));
    case "Include": {
      if (!context.includeTags) throw unsupported(node);
      const [name, line] = [constantOf(node.template), lineOf(node)];
      if (typeof name !== "string") throw new LineError("include takes a quoted name", line);
      context.includeTags.push({ name, line, optional: node.ignoreMissing === true });
      return (state) => state.budget.descend(() => state.include?.(name, state));
    }
    default:
      throw unsupported(node);
  }
}

function compileOutput(node: Node, context: StatementContext): Statement {
  if (node.typename === "TemplateData") {
    context.outline.push({ kind: "text", text: node.value });
    return (state) => state.output.push({ kind: "text", text: state.budget.write(node.value) });
  }
  const value = compileExpression(node, context);
  context.outline.push({ kind: "value", text: "" });
  return (state) =>
    state.output.push({ kind: "value", text: state.budget.write(textOf(value(state))) });
}

function compileLoop(node: Loop, context: StatementContext): Statement {
  const targets = node.name.typename === "Array" ? node.name.children : [node.name];
  const names = targets.map((target) => {
    if (target.typename === "Symbol") return target.value;
    throw new LineError("a loop's variables must be plain names", lineOf(node));
  });
  const subject = compileExpression(node.arr, context);
  const locals = [...context.locals, ...names, "loop"];
  const body = compileStatement(node.body, { ...context, locals });
  const otherwise = node.else_ && compileStatement(node.else_, context);
  const unpacks = names.length > 1;

  return (state) => {
    const value = subject(state);
    const items: Json[] = unpacks && isMap(value) ? Object.entries(value) : itemsOf(value);
    if (items.length === 0) otherwise?.(state);
    for (const [index, item] of items.entries()) {
      state.budget.step();
      const lookup = (name: string): Value => {
        const position = names.indexOf(name);
        if (position >= 0) return unpacks ? member(item, position) : item;
        return name === "loop" ? loopVariable(index, items.length) : state.lookup(name);
      };
      body({ ...state, lookup });
    }
  };
}

function loopVariable(index: number, length: number): Json {
  return {
    index: index + 1,
    index0: index,
    first: index === 0,
    last: index === length - 1,
    length,
  };
}
