import { appendFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { findProgram, MACHINE_PATH, OPTIONAL_PROGRAMS } from "./find-program.js";
import { putOnPath, test } from "./test.js";

export { findProgram };

/**
 * Declares tests that have these programs on their PATH. Where one is missing they are skipped,
 * visibly. CI allows no such skip.
 */
export function testWith(...programs) {
  const missing = programs.filter((name) => !findProgram(name, MACHINE_PATH));
  const unlisted = programs.find((name) => !OPTIONAL_PROGRAMS.has(name) && !findProgram(name));
  if (unlisted) throw new Error(`Add ${unlisted} to test/support/optional-programs.txt`);
  if (missing.length > 0) return skipping(...missing);
  return (title, run, ...args) =>
    test(title, (t) => {
      for (const name of programs) t.teardown(putOnPath(name));
      return run(t, ...args);
    });
}

/** Like {@link testWith}, for what only root can do. */
export function testAsRootWith(...programs) {
  return process.getuid() === 0 ? testWith(...programs) : skipping("root");
}

/** For tests of permissions. Root may read everything, until `setpriv` takes that right away. */
export const testOfPermissions = process.getuid() === 0 ? testWith("setpriv") : test;

/** Like {@link testWith}, for what only Linux can do. */
export function testOnLinuxWith(...programs) {
  return process.platform === "linux" ? testWith(...programs) : skipping("Linux");
}

/** Outside data sets that are not part of this repository; see CONTRIBUTING.md. */
export const DATA_DIR =
  process.env.FLEETMETA_TEST_DATA ??
  fileURLToPath(new URL("../../../shared/data", import.meta.url));

/** `test`, or a visibly skipped one where the data set is absent. */
export function testWithData(name) {
  return existsSync(join(DATA_DIR, name)) ? test : skipping(`the ${name} data set`);
}

/** Declares tests that are skipped for want of these things, which `npm test` sums up at its end. */
export function skipping(...needs) {
  return (title) => {
    test.skip(`${title} (needs ${needs.join(", ")})`, () => {});
    const file = process.env.FLEETMETA_TEST_SKIPS;
    if (file) appendFileSync(file, `${JSON.stringify(needs)}\n`);
  };
}
