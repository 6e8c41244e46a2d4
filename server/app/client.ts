// What a command tells a server about itself. Commands load this file, so it imports little.
import { readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { currentDirectory, type Variables } from "../../core/base/environment.js";
import { PACKAGE_ROOT, VERSION } from "../../core/base/package.js";

/** Everything that could make a command's own answer differ from a server's. */
export interface Client {
  /** The version, with a digest of the code. */
  build: string;
  /** Differs between processes that see different files, as in a container or a sandbox. */
  mounts: string;
  cwd: string;
  env: Variables;
  /** `--config`, `--trust`, `--all` and the folders on its command line. */
  configFile?: string;
  trust?: boolean;
  all?: boolean;
  paths?: readonly string[];
}

const digest = readFileSync(join(PACKAGE_ROOT, "dist/bin/digest"), "utf8");

/** Read as the process starts, since a server runs on while a newer build is installed. */
export const THIS_PROCESS = {
  build: `${VERSION} (${digest.slice(0, 8)})`,
  mounts: mountNamespace(),
};

/** What a command line says about its host. */
export type ClientFlags = Pick<Client, "configFile" | "trust" | "all" | "paths">;

export function describeClient(flags: ClientFlags): Client {
  return { ...THIS_PROCESS, cwd: currentDirectory(), env: process.env, ...flags };
}

function mountNamespace(): string {
  try {
    return readlinkSync("/proc/self/ns/mnt");
  } catch {
    return "unknown";
  }
}
