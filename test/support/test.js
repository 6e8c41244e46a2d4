import ava from "ava";
import { chmodSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findProgram, MACHINE_PATH } from "./find-program.js";

/** A file's tests run one after another, since they share its process. Files run side by side. */
export const test = ava.serial;

/** What any machine with Node and git has, or else has no use for. */
const STANDARD_PROGRAMS = `
  node npm git sh bash dash [ awk base64 basename cat chmod chown cksum cmp cp cut date dd df diff
  dirname du echo env expr false find getconf grep gzip head hostname id kill ln ls mkdir mkfifo
  mktemp mv nice nohup od paste printenv printf pwd readlink realpath rm rmdir sed seq setsid
  sha256sum shasum sleep sort stat stty tail tar tee test timeout touch tr true tty uname uniq wc
  xargs yes`;

// This folder is the whole PATH, so a test that forgets to ask for a program fails on every machine.
const bin = mkdtempSync(join(tmpdir(), "fleetmeta-path-"));
chmodSync(bin, 0o755);
process.env.PATH = bin;
process.on("exit", () => rmSync(bin, { recursive: true, force: true }));
STANDARD_PROGRAMS.match(/\S+/g).forEach(putOnPath);

/** Puts an installed program on the tests' PATH, and gives a function that takes it off again. */
export function putOnPath(name) {
  const program = findProgram(name, MACHINE_PATH);
  if (!program || findProgram(name)) return () => {};
  symlinkSync(program, join(bin, name));
  return () => rmSync(join(bin, name));
}
