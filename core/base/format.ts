import { closest, distance } from "fastest-levenshtein";
import { startOf } from "./graphemes.js";
import { MEBIBYTE } from "./limits.js";

/** A size as messages give it. */
export function formatBytes(bytes: number): string {
  return bytes % MEBIBYTE === 0 ? `${bytes / MEBIBYTE} MiB` : `${bytes} bytes`;
}

/** A duration as messages give it. */
export function formatDuration(milliseconds: number): string {
  return milliseconds < 1000 ? `${milliseconds} ms` : `${milliseconds / 1000} s`;
}

/** Text as one line of at most `length` characters. */
export function oneLine(text: string, length: number): string {
  const line = text.replace(/\s+/g, " ").trim();
  if (line.length <= length) return line;
  // A character is one code unit or two.
  const characters = Array.from(line.slice(0, 2 * length + 1));
  if (characters.length <= length) return line;
  return `${startOf(line, characters.slice(0, length - 1).join("").length)}…`;
}

/** A question to append to a message about an unknown word, or nothing if no known one is near. */
export function didYouMean(word: string, known: Iterable<string>): string {
  const candidates = [...known];
  if (candidates.length === 0 || word.length > 100) return "";
  const nearest = closest(word.toLowerCase(), candidates);
  const near = distance(word.toLowerCase(), nearest) <= Math.max(2, word.length / 3);
  return near ? `; did you mean "${nearest}"?` : "";
}
