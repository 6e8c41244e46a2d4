// Text pasted from web pages and chat holds characters that look like YAML's syntax, or like nothing.
// Those in comments, quoted strings and blocks, or inside an unquoted value, are the user's text.
import { isPair, parseDocument, visit, type Document, type Scalar } from "yaml";

/** Spaces other than the ASCII one. This and the next constants are regular-expression source. */
const ODD_SPACE = String.raw`[\x85\xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000]`;
/** Everything that prints as a space or not at all. */
export const INVISIBLE = String.raw`(?:${ODD_SPACE}|\p{Cf})`;
const ODD_COLON = String.raw`[\uFF1A\uFE55\u2236\uA789]`;
const ODD_DASH = String.raw`[\u2010-\u2015\u2212\uFF0D\u2022]`;
const CURLY_QUOTE = String.raw`[\u2018\u2019\u201C-\u201E]`;

/** Each kind's pattern, its name and the ASCII text that was meant. The first match wins. */
const KINDS = (
  [
    ["\xA0", "a no-break space", " "],
    ["\u202F", "a narrow no-break space", " "],
    ["\u3000", "a full-width space", " "],
    ["[\\x85\\u2028\\u2029]", "a Unicode line break", " "],
    [ODD_SPACE, "a typographic space", " "],
    ["\u200B", "a zero-width space", ""],
    ["\uFEFF", "a byte-order mark", ""],
    ["\xAD", "a soft hyphen", ""],
    ["\\p{Cf}", "an invisible character", ""],
    ["\uFF1A", "a full-width colon", ": "],
    [ODD_COLON, "a look-alike of a colon", ": "],
    ["\uFF0C", "a full-width comma", ", "],
    ["\u2022", "a bullet", "-"],
    [ODD_DASH, "a typographic dash", "-"],
    ["[\u2018\u2019]", "a curly quote", "'"],
    [CURLY_QUOTE, "a curly quote", '"'],
  ] as const
).map(([source, name, meant]) => ({ pattern: new RegExp(source, "u"), name, meant }));

const ANY = new RegExp(KINDS.map(({ pattern }) => pattern.source).join("|"), "gu");

const kindOf = (character: string) => KINDS.find(({ pattern }) => pattern.test(character));

const hasLookAlike = (text: string): boolean => text.search(ANY) >= 0;

/** The text with every look-alike replaced by what it resembles. */
function withoutLookAlikes(text: string): string {
  return text.replace(ANY, (character) => kindOf(character)?.meant ?? character);
}

/** Names the first look-alike in the text and says how to fix it. Undefined when there is none. */
export function describeLookAlike(text: string): string | undefined {
  const [character = ""] = text.match(ANY) ?? [];
  const kind = kindOf(character);
  if (!kind) return undefined;
  const code = character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  const typed = kind.meant === " " ? "an ordinary space" : `a plain ${kind.meant.trim()}`;
  return `holds ${kind.name} (U+${code}); ${kind.meant ? `replace it with ${typed}` : "delete it"}`;
}

const anyOf = (...sources: string[]) => new RegExp(sources.join("|"), "u");

// Each of these matches the look-alike alone, so that the match's index is its offset.
const AFTER_COLON = String.raw`(?<=^[\w.-]+:)${INVISIBLE}`;
const AS_COLON = String.raw`${ODD_COLON}(?<=^[\w.-]+.)`;
const AS_INDENT = `^${INVISIBLE}`;
const AS_LIST_ITEM = `(?<=^-)${INVISIBLE}|^${ODD_DASH}(?=\\s)`;
const ON_BLANK_LINE = String.raw`${INVISIBLE}(?<=\n[ \t]*.)(?=[^\S\n]*(?:\n|$))`;

/** What to look for in an unquoted scalar, by where it stands. */
const PATTERNS = {
  key: anyOf(
    AS_INDENT,
    AS_LIST_ITEM,
    AFTER_COLON,
    `${INVISIBLE}$`,
    `^${CURLY_QUOTE}`,
    // Joiners are part of emoji and of some scripts' words.
    String.raw`(?![\u200C\u200D])\p{Cf}`,
  ),
  /** A list item or a value on a line of its own, which may have been meant as a map or a list. */
  ownLine: anyOf(AS_INDENT, AS_LIST_ITEM, AFTER_COLON, AS_COLON, ON_BLANK_LINE),
  afterKey: anyOf(ON_BLANK_LINE),
  /** Front matter may be prose, so only what reads as a key counts. */
  document: anyOf(AFTER_COLON, AS_COLON),
};

/** The offset of the first look-alike that changes how the document is read, if there is one. */
export function findMisplacedLookAlike(document: Document, text: string): number | undefined {
  if (!hasLookAlike(text)) return undefined;
  let offset: number | undefined;
  visit(document, {
    Scalar(role, { type, range }, ancestors) {
      if (type !== "PLAIN" || !range) return undefined;
      const source = text.slice(range[0], range[1]);
      const parent = ancestors.at(-1);
      let pattern = role === null ? PATTERNS.document : PATTERNS.ownLine;
      // A key without a value, or over several lines, is what a missed colon leaves behind.
      if (role === "key" && isPair(parent) && parent.value !== null && !source.includes("\n")) {
        pattern = PATTERNS.key;
      } else if (role === "value" && isPair(parent)) {
        const keyEnd = (parent.key as Scalar | null)?.range?.[1] ?? range[0];
        if (!text.slice(keyEnd, range[0]).includes("\n")) pattern = PATTERNS.afterKey;
      }
      const index = source.search(pattern);
      if (index < 0) return undefined;
      offset = range[0] + index;
      return visit.BREAK;
    },
  });
  return offset ?? findCauseOfError(document, text);
}

/** The start of the first error's line, if replacing that line's look-alikes removes the error. */
function findCauseOfError({ errors: [error] }: Document, text: string): number | undefined {
  if (!error) return undefined;
  const start = text.slice(0, error.pos[0]).lastIndexOf("\n") + 1;
  const [line = ""] = text.slice(start).split("\n", 1);
  if (!hasLookAlike(line)) return undefined;
  const upToLineEnd = text.slice(0, start) + withoutLookAlikes(line);
  const retyped = upToLineEnd + text.slice(start + line.length);
  const [next] = parseDocument(retyped, { prettyErrors: false, uniqueKeys: false }).errors;
  return next && next.pos[0] <= upToLineEnd.length ? undefined : start;
}
