import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Everything that is installed. A test's own PATH has less; see test.js. */
export const MACHINE_PATH = [process.env.PATH, "/usr/sbin", "/sbin"].join(delimiter);

/** Where to get each program that a test may ask for, as `{ from, name }`. */
export const OPTIONAL_PROGRAMS = new Map(
  readFileSync(new URL("optional-programs.txt", import.meta.url), "utf8")
    .match(/^[^#\n].*/gm)
    .map((line) => line.split(/ +/))
    .map(([program, from, name]) => [program, { from, name }]),
);

/** A program's full path, or undefined when it is not on that PATH. */
export function findProgram(name, path = process.env.PATH) {
  return path
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
}
