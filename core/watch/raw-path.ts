// A Linux file name is any bytes, and decoding one that is not UTF-8 gives the name of another file.
// So this folder holds names and paths as "raw" strings, with one character for each byte.
import { lstatSync, readdirSync, readlinkSync, type Stats } from "node:fs";

export const RAW_ENCODING = "latin1";

export const toRaw = (text: string): string => Buffer.from(text).toString(RAW_ENCODING);

/** A raw path in the form that `node:fs` takes. */
export const toBuffer = (raw: string): Buffer => Buffer.from(raw, RAW_ENCODING);

export const fromRaw = (raw: string): string =>
  /[\x80-\xff]/.test(raw) ? toBuffer(raw).toString() : raw;

/** Whether a path was decoded from bytes that are not UTF-8, and so does not name its file. */
export const isGarbled = (text: string): boolean => text.includes("\uFFFD");

export function lstatRaw(path: string): Stats | undefined {
  return lstatSync(toBuffer(path), { throwIfNoEntry: false });
}

export function readLinkRaw(path: string): string {
  return readlinkSync(toBuffer(path), RAW_ENCODING);
}

/** The raw names of a folder's subfolders, or of its symbolic links. */
export function listRaw(path: string, kind: "folders" | "links"): string[] {
  return readdirSync(toBuffer(path), { withFileTypes: true, encoding: "buffer" })
    .filter((entry) => (kind === "folders" ? entry.isDirectory() : entry.isSymbolicLink()))
    .map((entry) => entry.name.toString(RAW_ENCODING));
}
