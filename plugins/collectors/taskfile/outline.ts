// Where each task is written in a Taskfile's text.
import { LRUCache } from "lru-cache";
import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  LineCounter,
  parseDocument,
  visit,
  isSeq,
  type Document,
  type Node,
  type Pair,
} from "yaml";
import { taskfileSchema } from "./schema.js";

const BLANK_OR_COMMENT = /^[ \t]*(#|$)/;
const TRAILING_SPACE_OR_COMMENT = /(?<![ \t])[ \t]+(#.*)?$/;
/** After the indentation of a key, how a line of its value starts. */
const INSIDE = /^( |-( |$))/;

/** The first and last index of some lines. */
type Span = readonly [number, number];

/** Where a task is written. */
interface TaskOutline {
  name: string;
  span: Span;
  /** Its `desc` and `summary`, where they are mere text. */
  prose: Span[];
  /** The names of the anchors that it defines, and of those that it uses. */
  anchors: string[];
  aliases: string[];
}

/** The layout of a Taskfile's text. */
export interface Outline {
  /** Without the spaces or comment after a line's last value. */
  lines: string[];
  /** The indexes of the blank lines and comments that are not part of any value, and of a first `---`. */
  filler: number[];
  tasks: TaskOutline[];
  /** The names of the anchors that are used outside `tasks`. */
  aliases: string[];
}

/** Cached by content, like the parsed file. */
const outlines = new LRUCache<string, { outline: Outline | undefined }>({ max: 64 });

/**
 * Undefined unless each task has lines of its own, and Task is sure to read the text as fleetmeta
 * does. The text must already have passed `host.parseYaml`, which enforces the limits.
 */
export function outlineOf(text: string): Outline | undefined {
  const cached = outlines.get(text) ?? { outline: readOutline(text.replaceAll("\r\n", "\n")) };
  outlines.set(text, cached);
  return cached.outline;
}

function readOutline(text: string): Outline | undefined {
  if (hasAmbiguousText(text)) return undefined;
  const lineCounter = new LineCounter();
  const options = { lineCounter, merge: true, uniqueKeys: false, logLevel: "error" } as const;
  const document = parseDocument(text, options);
  if (!isUnambiguous(document)) return undefined;

  const lines = text.split("\n");
  const spanOf = (first: unknown, last: unknown): Span => [
    lineCounter.linePos(rangeOf(first)[0]).line - 1,
    lineCounter.linePos(Math.max(rangeOf(last)[1], rangeOf(first)[1]) - 1).line - 1,
  ];
  /** The lines of a pair, unless it shares any of them with something else. */
  const ownLines = ({ key, value }: Pair): Span[] => {
    const span = spanOf(key, value);
    const indent = " ".repeat(lineCounter.linePos(rangeOf(key)[0]).col - 1);
    const [first = "", ...rest] = lines.slice(span[0], span[1] + 1);
    const isInside = (line: string) =>
      BLANK_OR_COMMENT.test(line) ||
      (line.startsWith(indent) && INSIDE.test(line.slice(indent.length)));
    return first.startsWith(indent) && rest.every(isInside) ? [span] : [];
  };

  const valueEnds = valueEndsIn(document, lineCounter);
  const rootLine = spanOf(document.contents, document.contents)[0];
  const trimmed = lines.map((line, index) => {
    const end = valueEnds.get(index) ?? 0;
    return line.slice(0, end) + line.slice(end).replace(TRAILING_SPACE_OR_COMMENT, "");
  });
  const filler = trimmed.flatMap((line, index) => {
    const isFiller = BLANK_OR_COMMENT.test(line) || (line === "---" && index < rootLine);
    return isFiller && !valueEnds.has(index) ? index : [];
  });

  const tasks: TaskOutline[] = [];
  for (const pair of blockPairs(document.get("tasks"))) {
    const [span] = ownLines(pair);
    if (!span) return undefined;
    const links = linksIn(pair.value);
    const prose = links.anchors.length > 0 ? [] : blockPairs(pair.value).filter(isProse);
    tasks.push({ name: nameOf(pair), span, prose: prose.flatMap(ownLines), ...links });
  }
  const others = blockPairs(document.contents).filter((pair) => nameOf(pair) !== "tasks");
  const aliases = others.flatMap(({ value }) => linksIn(value).aliases);
  return { lines: trimmed, filler, tasks, aliases };
}

/** By a line's index, the column at which its last scalar ends. Infinity if that goes on below. */
function valueEndsIn(document: Document, lineCounter: LineCounter): Map<number, number> {
  const ends = new Map<number, number>();
  visit(document, {
    Scalar(_, node) {
      if (!node.source) return;
      const [start, end] = rangeOf(node);
      const [first, last] = [lineCounter.linePos(start), lineCounter.linePos(end - 1)];
      for (let { line } = first; line < last.line; line++) ends.set(line - 1, Infinity);
      ends.set(last.line - 1, last.col);
    },
  });
  return ends;
}

/** The anchors that a node defines and uses, at any depth. */
function linksIn(node: unknown): Pick<TaskOutline, "anchors" | "aliases"> {
  if (isAlias(node)) return { anchors: [], aliases: [node.source] };
  const inner = childrenOf(node).map(linksIn);
  const own = isNode(node) && node.anchor !== undefined ? [node.anchor] : [];
  return {
    anchors: [...own, ...inner.flatMap(({ anchors }) => anchors)],
    aliases: inner.flatMap(({ aliases }) => aliases),
  };
}

function isProse(pair: Pair): boolean {
  const { value } = pair;
  const isText = isScalar(value) && !String(value.value).includes("{{");
  return isText && ["desc", "summary"].includes(nameOf(pair));
}

const blockPairs = (node: unknown): Pair[] => (isMap(node) && !node.flow ? node.items : []);

const nameOf = ({ key }: Pair) => (isScalar(key) ? String(key.value) : "");

const rangeOf = (node: unknown) => (node as Node | null)?.range ?? ([0, 0, 0] as const);

export const indexesIn = ([first, last]: Span): number[] =>
  Array.from({ length: last - first + 1 }, (_, offset) => first + offset);

// The rest finds where Task's YAML parser and fleetmeta's may read the same text differently.

/** Control characters, and what Task's YAML parser takes for a line break while this one does not. */
const ODD_CHARACTER = /[^\P{Cc}\t\n]|[\u2028\u2029\uFEFF]/u;
/** Task's parser ends an anchor's name at any other character. */
const ANCHOR_NAME = /^[\w-]+$/;
/** Inside brackets or braces, Task's parser takes these for syntax even without a space after them. */
const FLOW_INDICATOR = /^:|\?/;

/** Whether the text holds an odd character or a directive. Its line endings must be LF. */
function hasAmbiguousText(text: string): boolean {
  return ODD_CHARACTER.test(text) || /^%/m.test(text);
}

/** Whether the document avoids everything that the two parsers are known to read differently. */
function isUnambiguous(document: Document): boolean {
  const root = document.contents;
  const [tasks, includes] = [document.get("tasks"), document.get("includes")];
  const hasPlainKeys = (map: unknown) =>
    isMap(map) &&
    map.anchor === undefined &&
    map.items.every(({ key }) => isScalar(key) && typeof key.value === "string");
  const isBlock = (map: unknown) => isMap(map) && !map.flow && hasPlainKeys(map);
  if (!isBlock(root) || (tasks != null && !isBlock(tasks))) return false;
  if (includes != null && !hasPlainKeys(includes)) return false;

  return !hasAmbiguousNode(root, false) && isReadAsWritten(document.toJS({ maxAliasCount: -1 }));
}

function hasAmbiguousNode(node: unknown, inFlow: boolean): boolean {
  if (!isNode(node)) return false;
  const anchor = isAlias(node) ? node.source : node.anchor;
  if (node.tag !== undefined || (anchor !== undefined && !ANCHOR_NAME.test(anchor))) return true;
  if (isScalar(node))
    return inFlow && node.type === "PLAIN" && FLOW_INDICATOR.test(node.source ?? "");
  if (isAlias(node)) return false;
  if (isMap(node) && node.items.some(({ key }) => !isScalar(key) || key.anchor)) return true;
  return childrenOf(node).some((child) => hasAmbiguousNode(child, inFlow || node.flow === true));
}

/** False if fleetmeta corrects the spelling of a key, or reads a name such as `1.10` as a number. */
function isReadAsWritten(taskfile: unknown): boolean {
  if (!taskfileSchema.safeParse(taskfile).success) return false;
  const { tasks, includes } = taskfile as Record<string, object | null | undefined>;
  return [tasks, includes]
    .flatMap(
      (map) => Object.values(map ?? {}) as ({ aliases?: unknown; excludes?: unknown } | null)[],
    )
    .flatMap((entry) => [entry?.aliases ?? [], entry?.excludes ?? []].flat())
    .every((name) => typeof name === "string");
}

function childrenOf(node: unknown): unknown[] {
  if (isMap(node)) return node.items.flatMap(({ key, value }) => [key, value]);
  return isSeq(node) ? node.items : [];
}
