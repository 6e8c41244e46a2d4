// Runs the tests, and ends by saying what was skipped and what to install. Arguments go to AVA.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { OPTIONAL_PROGRAMS } from "../test/support/find-program.js";

/** A test often waits for a timer or another program, and its core can meanwhile run another file. */
const FILES_PER_CORE = 2;
const INSTALL = { apt: "apt-get install", conda: "micromamba install -c conda-forge" };

const scratch = mkdtempSync(join(tmpdir(), "fleetmeta-skips-"));
const skipsFile = join(scratch, "skips");
writeFileSync(skipsFile, "");

const concurrency = `--concurrency=${availableParallelism() * FILES_PER_CORE}`;
const { status } = spawnSync("node_modules/.bin/ava", [concurrency, ...process.argv.slice(2)], {
  env: { ...process.env, FLEETMETA_TEST_SKIPS: skipsFile },
  stdio: "inherit",
});
const skips = readFileSync(skipsFile, "utf8").split("\n").filter(Boolean).map(JSON.parse);
rmSync(scratch, { recursive: true });
if (skips.length > 0) console.error(summarise(skips.flat()));
process.exitCode = status ?? 1;

function summarise(needs) {
  const distinct = [...new Set(needs)].sort();
  const counted = distinct.map(
    (need) => `  ${need}: ${needs.filter((each) => each === need).length}`,
  );
  const packages = distinct.flatMap((need) => OPTIONAL_PROGRAMS.get(need) ?? []);
  const commands = Object.entries(INSTALL).flatMap(([source, command]) => {
    const names = new Set(packages.filter(({ from }) => from === source).map(({ name }) => name));
    return names.size > 0 ? `  ${command} ${[...names].join(" ")}` : [];
  });
  return [
    "\nTests were skipped for want of:",
    ...counted,
    ...(commands.length > 0 ? ["To run them, install the programs, for example with:"] : []),
    ...commands,
  ].join("\n");
}
