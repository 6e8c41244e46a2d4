// Installs the pinned agent programs, and runs this folder's tests in isolation. Arguments go to AVA,
// but for a leading --without-proc, which hides /proc from fleetmeta.
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { INSTALL_FOLDER, NODE_FOLDER } from "./support/programs.js";

/** A whole run repeats these tests in that way. */
const ALSO_WITHOUT_PROC = [
  "every event shows*",
  "pi: every event shows*",
  "every way of stopping shows, with hooks",
  "the trust*",
];

const here = import.meta.dirname;

function install() {
  const manifest = join(here, "package.json");
  const installed = join(INSTALL_FOLDER, "installed.json");
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(manifest))) return;

  mkdirSync(INSTALL_FOLDER, { recursive: true });
  copyFileSync(manifest, join(INSTALL_FOLDER, "package.json"));
  execFileSync("npm", ["install", "--prefix", ".", "--ignore-scripts", "--no-audit", "--no-fund"], {
    cwd: INSTALL_FOLDER,
    env: { ...process.env, PATH: `${NODE_FOLDER}:${process.env.PATH}` },
    stdio: ["ignore", process.stderr, process.stderr],
  });
  // ccusage's launcher makes its program executable, and the tests run that directly.
  execFileSync(join(INSTALL_FOLDER, "node_modules/.bin/ccusage"), ["--version"]);
  copyFileSync(manifest, installed);
}

function passes(args, variables) {
  const ava = [process.execPath, join(here, "../../node_modules/.bin/ava"), ...args];
  const options = { cwd: here, stdio: "inherit", env: { ...process.env, ...variables } };
  return spawnSync("bash", ["support/isolate.sh", ...ava], options).status === 0;
}

function passesWithoutProc(args) {
  const wrappers = mkdtempSync(join(tmpdir(), "fleetmeta-"));
  const passed = passes(args, { FLEETMETA_TEST_WITHOUT_PROC: wrappers });
  rmSync(wrappers, { recursive: true });
  return passed;
}

install();
const args = process.argv.slice(2);
const results = args[0] === "--without-proc" ? [passesWithoutProc(args.slice(1))] : [passes(args)];
if (args.every((arg) => arg === "--tap")) {
  const matches = ALSO_WITHOUT_PROC.map((title) => `--match=${title}`);
  results.push(passesWithoutProc([...args, ...matches]));
}
process.exitCode = results.includes(false) ? 1 : 0;
