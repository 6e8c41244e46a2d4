import test from "ava";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

/** A program's full path, or undefined when it is not installed. */
export function findProgram(name) {
  const folders = [...process.env.PATH.split(delimiter), "/usr/sbin"];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}

/** `test`, or a visibly skipped one where a program is missing. CI allows no such skip. */
export function testWith(...programs) {
  const missing = programs.filter((name) => !findProgram(name));
  return missing.length === 0 ? test : skipping(`needs ${missing.join(", ")}`);
}

/** Outside data sets that are not part of this repository; see CONTRIBUTING.md. */
export const DATA_DIR =
  process.env.FLEETMETA_TEST_DATA ??
  fileURLToPath(new URL("../../../shared/data", import.meta.url));

/** `test`, or a visibly skipped one where the data set is absent. */
export function testWithData(name) {
  return existsSync(join(DATA_DIR, name)) ? test : skipping(`without the ${name} data set`);
}

function skipping(reason) {
  const skip = (title) => test.skip(`${title} (${reason})`, () => {});
  return Object.assign(skip, { serial: skip });
}
