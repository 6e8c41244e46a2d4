import {
  isAlias,
  isCollection,
  isMap,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  parseDocument,
  Parser,
  visit,
  type Document,
} from "yaml";
import type { Located } from "../api/index.js";
import { ConfigError, messageOf } from "../base/errors.js";
import { formatBytes } from "../base/format.js";
import { LIMITS } from "../base/limits.js";
import { foldKey, LocatedValue, type Path } from "./located.js";
import { describeLookAlike, findMisplacedLookAlike } from "./look-alikes.js";

const FIXES: Record<string, string> = {
  BLOCK_AS_IMPLICIT_KEY: "check the indentation, and put text that holds ': ' in quotes",
  MULTIPLE_DOCS: "remove the --- line",
  TAB_AS_INDENT: "indent with spaces",
  MISSING_CHAR: "check the quotes, brackets and colons",
};

/** Parses one YAML document, within the limits of size, nesting and alias expansion. */
export function parseYaml(source: string, file: string): Located {
  if (Buffer.byteLength(source) > LIMITS.fileBytes) {
    throw new ConfigError(`${file}: is larger than ${formatBytes(LIMITS.fileBytes)}`);
  }
  const text = source.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  refuseDeepNesting(text, file);

  const lineCounter = new LineCounter();
  const lineAt = (offset: number) => lineCounter.linePos(offset).line;
  const document = parseDocument(text, {
    lineCounter,
    merge: true,
    prettyErrors: false,
    logLevel: "error",
    // The library's own check is quadratic in the number of keys.
    uniqueKeys: false,
  });
  const lookAlike = findMisplacedLookAlike(document, text);
  if (lookAlike !== undefined) {
    const problem = describeLookAlike(text.slice(lookAlike));
    throw new ConfigError(`${file}:${lineAt(lookAlike)}: ${problem}`);
  }
  const [error] = document.errors;
  if (error) {
    const fence = text.search(/^```/m);
    if (fence >= 0) {
      throw new ConfigError(`${file}:${lineAt(fence)}: is a Markdown code fence; remove the line`);
    }
    const fix = FIXES[error.code] ?? "check the indentation, and put special characters in quotes";
    const problem = error.code === "MULTIPLE_DOCS" ? "holds several documents" : error.message;
    throw new ConfigError(`${file}:${lineAt(error.pos[0])}: ${problem}; ${fix}`);
  }
  const duplicate = findDuplicateKey(document.contents);
  if (duplicate) {
    const place = `${file}:${lineAt(duplicate.offset)}`;
    throw new ConfigError(`${place}: ${duplicate.key}: duplicate key; remove one of the two`);
  }
  const unresolved = findUnresolvedAlias(document);
  if (unresolved !== undefined) {
    throw new ConfigError(
      `${file}:${lineAt(unresolved)}: names no anchor; put text that starts with * in quotes`,
    );
  }

  const value = expand(document, file);
  return new LocatedValue(value, { file, lineOf: (path) => lineAt(offsetOf(document, path)) });
}

/** Checks the nesting limit up front, because the parser recurses and could overflow the stack. */
function refuseDeepNesting(text: string, file: string): void {
  const parser = new Parser();
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token));
    // The stack also holds the document and the scalar being read.
    if (parser.stack.length > LIMITS.nesting + 2) {
      const line = text.slice(0, parser.offset).split("\n").length;
      throw new ConfigError(`${file}:${line}: is nested deeper than ${LIMITS.nesting} levels`);
    }
  }
}

function findDuplicateKey(node: unknown): { key: string; offset: number } | undefined {
  if (!isCollection(node)) return undefined;
  const seen = new Set<string>();
  for (const item of isMap(node) ? node.items : node.items.map((value) => ({ key: null, value }))) {
    if (isScalar(item.key) && typeof item.key.value !== "symbol") {
      const key = String(item.key.value);
      if (seen.has(key)) return { key, offset: item.key.range?.[0] ?? 0 };
      seen.add(key);
    }
    const duplicate = findDuplicateKey(item.value);
    if (duplicate) return duplicate;
  }
  return undefined;
}

/** The offset of the first alias without an anchor. YAML reads an unquoted `*.md` as such an alias. */
function findUnresolvedAlias(document: Document): number | undefined {
  const anchors = new Set<string | undefined>();
  let offset: number | undefined;
  visit(document, {
    Value: (_, { anchor }) => void anchors.add(anchor),
    Alias(_, { source, range }) {
      if (!anchors.has(source)) offset ??= range?.[0];
    },
  });
  return offset;
}

function expand(document: Document, file: string): unknown {
  try {
    const value: unknown = document.toJS({ maxAliasCount: LIMITS.aliases }) ?? {};
    if (depthExceeds(value, LIMITS.nesting)) {
      throw new Error(`is nested deeper than ${LIMITS.nesting} levels`);
    }
    return value;
  } catch (error) {
    const tooMany = messageOf(error).startsWith("Excessive alias count");
    const problem = tooMany ? `aliases expand more than ${LIMITS.aliases} times` : messageOf(error);
    throw new ConfigError(`${file}: ${problem}`);
  }
}

/** Aliases can nest a value deeper than its text does, even endlessly. */
function depthExceeds(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => depthExceeds(child, levels - 1));
}

/** The offset of the node at the path or, if that is missing, of its nearest ancestor. */
function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    let start: unknown;
    if (isMap(node)) {
      const { items } = node;
      const keyed = (same: (key: string) => boolean) => items.find(({ key }) => same(String(key)));
      const pair =
        keyed((key) => key === String(step)) ??
        keyed((key) => foldKey(key) === foldKey(String(step)));
      [start, node] = [pair?.key, pair?.value];
    } else {
      start = node = isSeq(node) ? node.items[Number(step)] : undefined;
    }
    if (!isScalar(start) && !isCollection(start)) break;
    offset = start.range?.[0] ?? offset;
  }
  return offset;
}
