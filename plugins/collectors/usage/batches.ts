// Groups files so that each group can be added up alone: no request or session is in two of them.
import type { CountedFile } from "./counts.js";
import { hash } from "./rows.js";
import { madeAt, sessionOf } from "./totals.js";

/** In requests. A new turn costs adding up its batch again. */
export const BATCH_SIZE = 1000;

/** A file takes about as long to load as a few requests do. */
export const sizeOf = (files: readonly CountedFile[]): number =>
  files.reduce((size, { counts }) => size + 4 + counts.rows.length, 0);

/**
 * What ties files to others: their sessions, and their requests' ids and groups. These are cut to 32
 * bits, which are much quicker to look up, so a match may be chance.
 */
export function tiesOf(files: readonly CountedFile[]): number[] {
  const ties: number[] = [];
  for (const file of files) {
    ties.push(hash(sessionOf(file)) | 0);
    for (const row of file.counts.rows) {
      ties.push(row[0] | 0);
      if (row[1]) ties.push(row[1] | 0);
    }
  }
  return ties;
}

/** As one string, ties cost almost nothing to load. */
export const packTies = (ties: number[]): string =>
  Buffer.from(new Int32Array(ties).buffer).toString("base64");

export function hasAny(packedTies: string, ties: ReadonlySet<number>): boolean {
  const { buffer, byteOffset, length } = Buffer.from(packedTies, "base64");
  const own = new Int32Array(buffer, byteOffset, length / Int32Array.BYTES_PER_ELEMENT);
  for (let index = 0; index < own.length; index++) if (ties.has(own[index] as number)) return true;
  return false;
}

/** In order of age, so that the sessions which still grow are in few batches. */
export function inBatches(files: readonly CountedFile[]): CountedFile[][] {
  const batches: CountedFile[][] = [];
  let size = Infinity;
  for (const family of familiesOf(files.toSorted((a, b) => madeAt(a) - madeAt(b)))) {
    if (size >= BATCH_SIZE) {
      batches.push([]);
      size = 0;
    }
    for (const file of family) batches.at(-1)?.push(file);
    size += sizeOf(family);
  }
  return batches;
}

/** Joins the files that are tied, directly or through others. */
function familiesOf(files: CountedFile[]): Set<CountedFile[]> {
  const families = new Map<CountedFile, CountedFile[]>();
  const firstWith = new Map<number, CountedFile>();
  for (const file of files) {
    const family = [file];
    families.set(file, family);
    for (const tie of tiesOf(family)) {
      const first = firstWith.get(tie);
      if (!first) firstWith.set(tie, file);
      else if (families.get(first) !== family) {
        for (const relative of families.get(first) ?? []) {
          family.push(relative);
          families.set(relative, family);
        }
      }
    }
  }
  return new Set(families.values());
}
