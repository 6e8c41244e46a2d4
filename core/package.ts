import { createRequire } from "node:module";
import { dirname } from "node:path";

const require = createRequire(import.meta.url);

/** The folder that fleetmeta is installed in. */
export const PACKAGE_ROOT = dirname(require.resolve("fleetmeta/package.json"));

export const VERSION = (require("fleetmeta/package.json") as { version: string }).version;
