#!/usr/bin/env node
// Runs the bundled program from V8's compiled code, which the first run of each command leaves in
// the cache folder. Compiling it on every run would double the time of a short command.
import {
  closeSync,
  openSync,
  readFileSync,
  mkdirSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { userInfo } from "node:os";
import { join, dirname, isAbsolute } from "node:path";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";
import { leaveCoresToGit, limitGarbage } from "./v8-flags.js";

interface Bundle {
  file: string;
  /** Open from the start, since an MCP relay may need its host after a newer build is installed. */
  descriptor: number;
  cacheName: string;
  exports?: object;
}

type BundleCode = (
  exports: object,
  load: typeof requireFromBundle,
  file: string,
  folder: string,
) => void;

const CACHE_VERSION = 2;

const serves = process.argv.includes("serve") || process.argv.includes("mcp");
if (serves) limitGarbage();
const command = /^[a-z-]{1,10}$/.exec(process.argv[2] ?? "")?.[0] ?? "list";
const runsOn = serves || process.argv.includes("wait") || process.argv.includes("--watch");
const listsOnce = command === "list" && !runsOn;

const commandBundle = open("command.js", command);
const bundles = new Map([
  ["bundle:command", commandBundle],
  // The two hosts differ only in that the larger holds the servers' libraries too.
  ["bundle:host", open(serves ? "server-host.js" : "host.js", `${command}.host`)],
]);
let savesCode = false;
evaluate(commandBundle);

function open(name: string, cacheName: string): Bundle {
  const file = join(import.meta.dirname, name);
  return { file, descriptor: openSync(file, "r"), cacheName };
}

function requireFromBundle(id: string): unknown {
  const bundle = bundles.get(id);
  return bundle ? (bundle.exports ?? evaluate(bundle)) : module.require(id);
}

function evaluate(bundle: Bundle): object {
  const { file, descriptor, cacheName } = bundle;
  // A bundle is ASCII, and its first line is a digest of the rest.
  const source = readFileSync(descriptor, "latin1");
  closeSync(descriptor);
  const digest = source.slice("// ".length, source.indexOf("\n"));

  const script = new Script(source, { filename: file, cachedData: loadCode(cacheName, digest) });
  if (script.cachedDataRejected !== false) {
    savesCode = true;
    // V8 compiles lazily, so only at exit does the code include every function that the command ran.
    process.once("exit", (exitCode) => {
      if (exitCode === 0) saveCode(cacheName, digest, script);
    });
  }
  // Compiled code, even Node's own, holds only under the same flags. So they change after start-up.
  if (bundle !== commandBundle && listsOnce && !savesCode) setImmediate(leaveCoresToGit);
  const run = script.runInThisContext() as BundleCode;
  run((bundle.exports = {}), requireFromBundle, file, import.meta.dirname);
  return bundle.exports;
}

/** Throws when the user has no cache folder. A relative one could be a checkout's, and hold any code. */
function fileOf(name: string): string {
  const { XDG_CACHE_HOME = "", HOME = "" } = process.env;
  const folder = isAbsolute(XDG_CACHE_HOME)
    ? XDG_CACHE_HOME
    : join(HOME || userInfo().homedir, ".cache");
  if (!isAbsolute(folder)) throw new Error("there is no cache folder");
  return join(folder, "fleetmeta/code", `${name}.bin`);
}

/**
 * V8 checks its own version, but of the source only the length, and it crashes on damaged data. So
 * each stored file starts with a header that covers both.
 */
function headerOf(digest: string, code: Buffer): string {
  return `${CACHE_VERSION} ${digest} ${crc32(code)}\n`;
}

/** The code stored under this name, if it is intact and came from the source with this digest. */
function loadCode(name: string, digest: string): Buffer | undefined {
  try {
    const file = fileOf(name);
    // Reading a FIFO would block for ever.
    if (!statSync(file).isFile()) return undefined;
    const bytes = readFileSync(file);
    const start = bytes.indexOf("\n") + 1;
    const code = bytes.subarray(start);
    return bytes.toString("latin1", 0, start) === headerOf(digest, code) ? code : undefined;
  } catch {
    return undefined;
  }
}

/** Never throws: without the cache, the program only starts more slowly. */
function saveCode(name: string, digest: string, script: Script): void {
  try {
    const file = fileOf(name);
    const temporary = `${file}.${process.pid}`;
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    // A rename replaces anything but a folder.
    if (statSync(file, { throwIfNoEntry: false })?.isDirectory()) rmSync(file, { recursive: true });
    const code = script.createCachedData();
    try {
      writeFileSync(temporary, Buffer.concat([Buffer.from(headerOf(digest, code)), code]));
      renameSync(temporary, file);
    } finally {
      // A full disk would otherwise gain a partial file from every run.
      rmSync(temporary, { force: true });
    }
  } catch {
    // The next run tries again.
  }
}
