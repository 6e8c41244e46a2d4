// A request in numbers alone.
import type { ModelRequest } from "fleetmeta/plugin";

/** What many of a file's requests have in common. */
export type Label = Pick<
  ModelRequest,
  "folder" | "branch" | "model" | "provider" | "tier" | "secondary"
>;

/** `id` and `group` are hashes, or 0 for no group, and `label` is an index of the file's. */
export type Row = [
  id: number,
  group: number,
  at: number,
  label: number,
  requests: number,
  input: number,
  output: number,
  cacheRead: number,
  cacheWrite: number,
  cacheWriteHour: number,
];
const FIRST_COUNT = 4;
const OUTPUT = 6;

/** Two records of one request. The first says when and where, but a later one may have counted more. */
export function merged(first: Row, later: Row): Row {
  if (later[OUTPUT] <= first[OUTPUT]) return first;
  return first.slice(0, FIRST_COUNT).concat(later.slice(FIRST_COUNT)) as Row;
}

/** Two multiplicative hashes joined into 52 bits, which a number holds exactly. */
export function hash(text: string): number {
  let low = 0x811c9dc5 | 0;
  let high = 0x9e3779b9 | 0;
  for (let index = 0; index < text.length; index++) {
    low = Math.imul(low ^ text.charCodeAt(index), 0x01000193);
    high = Math.imul(((high << 13) | (high >>> 19)) ^ text.charCodeAt(index), 0x85ebca6b);
  }
  return (high >>> 12) * 2 ** 32 + (low >>> 0);
}
