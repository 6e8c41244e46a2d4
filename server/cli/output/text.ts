import stringWidth from "fast-string-width";
import { printable, type Terminal } from "./terminal.js";

const STYLES = {
  bold: 1,
  dim: 2,
  inverse: 7,
  red: 31,
  green: 32,
  yellow: 33,
  magenta: 35,
  cyan: 36,
};
/** Splitting a string into graphemes takes quadratic time, so only its start is measured. */
const MAX_MEASURED_LENGTH = 1000;
const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
] as const;

export type Style = keyof typeof STYLES;

/** Untrusted text, and how to display it. */
export interface Span {
  text: string;
  style?: Style;
  link?: string;
  /** A suffix that is kept when the text is truncated. */
  mark?: string;
  /** The part that matters, which replaces a text that does not fit. */
  gist?: string;
}

/** Created on first use, because that takes several milliseconds. */
let graphemes: Intl.Segmenter | undefined;

/** A span's full width, in columns. */
export function widthOf({ text, mark = "" }: Span): number {
  const unmeasured = Math.max(0, text.length - MAX_MEASURED_LENGTH);
  return stringWidth(printable(text.slice(0, MAX_MEASURED_LENGTH)) + mark) + unmeasured;
}

/** Renders a span as printable text, with its colour and link if the terminal supports them. */
export function paint({ text, style, link, mark = "" }: Span, terminal: Terminal): string {
  let painted = printable(text) + mark;
  if (painted === "") return painted;
  if (style && terminal.color) painted = `\x1b[${STYLES[style]}m${painted}\x1b[0m`;
  const url = link !== undefined && terminal.interactive ? URL.parse(link) : null;
  if (!url || !/^https?:$/.test(url.protocol)) return painted;
  return `\x1b]8;;${url.href}\x1b\\${painted}\x1b]8;;\x1b\\`;
}

/** Truncates a span to `width` columns, with an ellipsis. */
export function truncate(span: Span, width: number): Span {
  if (widthOf(span) <= width) return span;
  if (span.gist) return truncate({ ...span, text: span.gist, gist: undefined }, width);
  return {
    ...span,
    text: `${head(printable(span.text), width - widthOf({ ...span, text: "…" }))}…`,
  };
}

/** The text as lines of at most `width` columns, broken at spaces where there are any. */
export function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  let rest = printable(text);
  for (;;) {
    const line = head(rest, Math.max(width, 2));
    if (line === rest) return [...lines, rest];
    const space = rest.slice(0, line.length + 1).lastIndexOf(" ");
    const end = space > 0 ? space : line.length || rest.length;
    lines.push(rest.slice(0, end));
    rest = rest.slice(end).trimStart();
  }
}

/** The time since a timestamp, in its largest unit, such as `4m`. Empty for an invalid one. */
export function age(time: string, now = Date.now()): string {
  const seconds = Math.max(0, (now - Date.parse(time)) / 1000);
  if (Number.isNaN(seconds)) return "";
  const [unit, size] = UNITS.find(([, length]) => seconds >= length) ?? ["s", 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

/** The longest prefix that fits, without splitting a grapheme. */
function head(text: string, width: number): string {
  if (width === Infinity) return text;
  const start = text.slice(0, MAX_MEASURED_LENGTH);
  if (stringWidth(start) <= width) return start;
  graphemes ??= new Intl.Segmenter();
  let used = 0;
  for (const { segment, index } of graphemes.segment(start)) {
    used += stringWidth(segment);
    if (used > width) return text.slice(0, index);
  }
  return start;
}
