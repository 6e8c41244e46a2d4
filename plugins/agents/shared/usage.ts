// What the programs' usage.ts files share.
import * as z from "zod";

const CLOSING_BRACE = 125;

/** A number of tokens. One that is absent is none, and any other value makes its line damaged. */
export const count = z
  .int()
  .min(0)
  .nullish()
  .transform((tokens) => tokens ?? 0);

/**
 * The line's record if it has one of the marks, which spares decoding most of a transcript. Throws
 * for a line that is cut off, or has a mark and is no JSON.
 */
export function recordWith(line: Buffer, ...marks: string[]): unknown {
  const isWanted = line.at(-1) !== CLOSING_BRACE || marks.some((mark) => line.includes(mark));
  const text = isWanted ? line.toString().trim() : "";
  return text ? JSON.parse(text) : undefined;
}
