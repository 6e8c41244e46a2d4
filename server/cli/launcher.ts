#!/usr/bin/env node
// Runs the bundled program from V8's compiled code, which the first run of each command leaves in
// the cache folder. Compiling it anew would take as long as all the rest of a short command.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { Script } from "node:vm";

// The two bundles differ only in that the larger holds the servers' libraries too.
const serves = process.argv.includes("serve") || process.argv.includes("mcp");
// Left alone, V8 lets garbage grow to several times a server's live data on a machine with memory to spare.
if (serves) {
  process.getBuiltinModule("node:v8").setFlagsFromString("--heap-growing-percent=20");
}
const bundle = join(import.meta.dirname, serves ? "server.js" : "command.js");
// The bundle is ASCII, and its first line is a digest of the rest.
const source = readFileSync(bundle, "latin1");
// V8 checks its own version, but of the source only the length.
const label = Buffer.from(source.slice(0, source.indexOf("\n")));

const { XDG_CACHE_HOME = "" } = process.env;
const command = /^[a-z-]{1,10}$/.exec(process.argv[2] ?? "")?.[0] ?? "list";
const cacheHome = isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(homedir(), ".cache");
const cacheFile = join(cacheHome, "fleetmeta/code", `${command}.bin`);

function load(): Buffer | undefined {
  try {
    const kept = readFileSync(cacheFile);
    return kept.subarray(0, label.length).equals(label) ? kept.subarray(label.length) : undefined;
  } catch {
    return undefined;
  }
}

function save(script: Script): void {
  try {
    const draft = `${cacheFile}.${process.pid}`;
    mkdirSync(dirname(cacheFile), { recursive: true, mode: 0o700 });
    writeFileSync(draft, Buffer.concat([label, script.createCachedData()]));
    renameSync(draft, cacheFile);
  } catch {
    // Without a cache folder the program only starts more slowly.
  }
}

const script = new Script(source, { filename: bundle, cachedData: load() });
if (script.cachedDataRejected !== false) {
  // By then the code includes every function that the command ran.
  process.once("exit", (exitCode) => {
    if (exitCode === 0) save(script);
  });
}
type Program = (load: NodeJS.Require, filename: string, folder: string) => void;
(script.runInThisContext() as Program)(require, bundle, import.meta.dirname);
