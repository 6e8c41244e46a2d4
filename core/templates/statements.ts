import type { Json, Segment } from "../api/index.js";
import { compileExpression, constantOf, inside, type Place, type Scope } from "./expressions.js";
import { faultAt, TemplateFault } from "./fault.js";
import type { Inclusion } from "./language.js";
import { lineOf, refusal, type Loop, type Node } from "./syntax.js";
import { isMap, isTrue, itemsOf, member, textOf, type Value } from "./values.js";

/** One run of a template. */
export interface Run extends Scope {
  output: Segment[];
  /** Runs another template in this one's place. */
  include?: (name: string, run: Run) => void;
}

/** A {@link Place} where text and tags may stand. */
export interface Block extends Place {
  outline: Segment[];
  /** Gathers the `include` tags. Without it, they are refused. */
  inclusions?: Inclusion[];
}

export type Statement = (run: Run) => void;

/** Turns text and tags into a function whose errors carry their line. */
export function compileStatement(node: Node, block: Block): Statement {
  const statement = compileTag(node, block);
  return (run) => {
    try {
      statement(run);
    } catch (thrown) {
      throw faultAt(lineOf(node), thrown);
    }
  };
}

function compileTag(node: Node, block: Block): Statement {
  switch (node.typename) {
    case "Root":
    case "NodeList":
    case "Output": {
      const compile = node.typename === "Output" ? compileOutput : compileStatement;
      const parts = node.children.map((child) => compile(child, block));
      return (run) => {
        for (const part of parts) part(run);
      };
    }
    case "If": {
      const condition = compileExpression(node.cond, block);
      const body = compileStatement(node.body, inside(node, block));
      const otherwise = node.else_ && compileStatement(node.else_, inside(node, block));
      return (run) => (isTrue(condition(run)) ? body : otherwise)?.(run);
    }
    case "For":
      return compileLoop(node, inside(node, block));
    case "Include": {
      if (!block.inclusions) throw refusal(node);
      const [name, line] = [constantOf(node.template), lineOf(node)];
      if (typeof name !== "string") throw new TemplateFault("include takes a quoted name", line);
      block.inclusions.push({ name, line, optional: node.ignoreMissing === true });
      return (run) => run.budget.descend(() => run.include?.(name, run));
    }
    default:
      throw refusal(node);
  }
}

function compileOutput(node: Node, block: Block): Statement {
  if (node.typename === "TemplateData") {
    block.outline.push({ kind: "text", text: node.value });
    return (run) => run.output.push({ kind: "text", text: run.budget.write(node.value) });
  }
  const value = compileExpression(node, block);
  block.outline.push({ kind: "value", text: "" });
  return (run) => run.output.push({ kind: "value", text: run.budget.write(textOf(value(run))) });
}

function compileLoop(node: Loop, block: Block): Statement {
  const targets = node.name.typename === "Array" ? node.name.children : [node.name];
  const names = targets.map((target) => {
    if (target.typename === "Symbol") return target.value;
    throw new TemplateFault("a loop's variables must be plain names", lineOf(node));
  });
  const subject = compileExpression(node.arr, block);
  const locals = [...block.locals, ...names, "loop"];
  const body = compileStatement(node.body, { ...block, locals });
  const otherwise = node.else_ && compileStatement(node.else_, block);
  const unpacks = names.length > 1;

  return (run) => {
    const value = subject(run);
    const items: Json[] = unpacks && isMap(value) ? Object.entries(value) : itemsOf(value);
    if (items.length === 0) otherwise?.(run);
    for (const [index, item] of items.entries()) {
      run.budget.step();
      const lookup = (name: string): Value => {
        const position = names.indexOf(name);
        if (position >= 0) return unpacks ? member(item, position) : item;
        return name === "loop" ? loopFacts(index, items.length) : run.lookup(name);
      };
      body({ ...run, lookup });
    }
  };
}

function loopFacts(index: number, length: number): Json {
  return {
    index: index + 1,
    index0: index,
    first: index === 0,
    last: index === length - 1,
    length,
  };
}
