// A request in numbers alone, and how a file's requests are stored.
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
const WIDTH = 10;

/** Two records of one request. The first says when and where, but a later one may have counted more. */
export function merged(first: Row, later: Row): Row {
  if (later[OUTPUT] <= first[OUTPUT]) return first;
  return [...first.slice(0, FIRST_COUNT), ...later.slice(FIRST_COUNT)] as Row;
}

/** As one string, the rows of a file that has not changed cost almost nothing to load. */
export function pack(rows: readonly Row[]): string {
  const numbers = new Float64Array(rows.length * WIDTH);
  rows.forEach((row, index) => numbers.set(row, index * WIDTH));
  return Buffer.from(numbers.buffer).toString("base64");
}

export function unpack(packed: string): Row[] {
  const numbers = decode(packed);
  const rows: Row[] = [];
  for (let start = 0; start < numbers.length; start += WIDTH) {
    const row = [];
    for (let index = start; index < start + WIDTH; index++) row.push(numbers[index]);
    rows.push(row as Row);
  }
  return rows;
}

/**
 * The ids and groups, which alone tie a request to another file's. They are cut to 32 bits, which
 * are much quicker to look up, so a match may be chance.
 */
export function keysOf(packed: string): number[] {
  const numbers = decode(packed);
  const keys: number[] = [];
  for (let start = 0; start < numbers.length; start += WIDTH) {
    keys.push((numbers[start] ?? 0) | 0);
    const group = numbers[start + 1];
    if (group) keys.push(group | 0);
  }
  return keys;
}

let scratch = Buffer.alloc(0);

/** The result holds until the next call. */
function decode(packed: string): Float64Array {
  if (scratch.length < packed.length) scratch = Buffer.alloc(packed.length);
  const bytes = scratch.write(packed, "base64");
  return new Float64Array(scratch.buffer, 0, bytes / Float64Array.BYTES_PER_ELEMENT);
}

/** Two multiplicative hashes joined into 52 bits, which a number holds exactly. */
export function hash(text: string): number {
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;
  for (let index = 0; index < text.length; index++) {
    low = Math.imul(low ^ text.charCodeAt(index), 0x01000193);
    high = Math.imul(((high << 13) | (high >>> 19)) ^ text.charCodeAt(index), 0x85ebca6b);
  }
  return (high >>> 12) * 2 ** 32 + (low >>> 0);
}
