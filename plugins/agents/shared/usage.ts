// What the programs' usage.ts files share.
import * as z from "zod";

const CLOSING_BRACE = 125;

/** A number of tokens. One that is absent is none, and any other value makes its line damaged. */
export const count = z
  .int()
  .min(0)
  .nullish()
  .transform((tokens) => tokens ?? 0);

/** Whether a line has one of the marks or is cut off. Asking spares decoding most of a transcript. */
export const isWanted = (line: Buffer, marks: string[]): boolean =>
  line[line.length - 1] !== CLOSING_BRACE || marks.some((mark) => line.includes(mark));

/** The line's record if it has one of the marks. Throws if it is cut off, or has one and is no JSON. */
export function recordWith(line: Buffer, ...marks: string[]): unknown {
  const text = isWanted(line, marks) ? line.toString().trim() : "";
  return text ? JSON.parse(text) : undefined;
}
