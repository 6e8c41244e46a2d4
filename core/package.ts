import { readFileSync } from "node:fs";
import { join } from "node:path";

/** The folder that fleetmeta is installed in. Both this module and the bundle are two levels down. */
export const PACKAGE_ROOT = join(import.meta.dirname, "../..");

export const VERSION = (
  JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8")) as { version: string }
).version;
