import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { findProgram } from "./find-program.js";
import { test } from "./test.js";

export { findProgram };

/** `test`, or a visibly skipped one where a program is missing. CI allows no such skip. */
export function testWith(...programs) {
  const missing = programs.filter((name) => !findProgram(name));
  return missing.length === 0 ? test : skipping(`needs ${missing.join(", ")}`);
}

/** Like {@link testWith}, for programs that only root can run. */
export function testAsRootWith(...programs) {
  return process.getuid() === 0 ? testWith(...programs) : skipping("needs root");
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
  return (title) => test.skip(`${title} (${reason})`, () => {});
}
