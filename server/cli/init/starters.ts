import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { shellQuote } from "../../../core/api/index.js";
import type { Environment } from "../../../core/base/environment.js";
import { hasCode, UsageError } from "../../../core/base/errors.js";
import { isInside } from "../../../core/base/files.js";
import { PACKAGE_ROOT, VERSION } from "../../../core/base/package.js";
import { loadBuiltIns } from "../../app/built-ins.js";

const PREFIX = "fleetmeta-plugin-";
const PLUGIN_NAME = /^(@[a-z0-9][a-z0-9._-]*\/)?([a-z][a-z0-9]*(?:-[a-z0-9]+)*)$/;

/**
 * Each file's name in `starters/`, by the path to write. Some are stored under another name,
 * because npm would omit or interpret them when it packs fleetmeta.
 */
const PLUGIN_FILES = {
  "package.json": "manifest.json",
  "tsconfig.json": "compiler.json",
  ".gitignore": "ignore.txt",
  "README.md": "README.md",
  "src/index.ts": "index.ts",
  "test/index.test.js": "test.js",
};

/** A file that `init` writes. */
export interface Starter {
  path: string;
  text: string;
}

export function configStarter(environment: Environment, named?: string): Starter {
  const usual =
    environment.variables.FLEETMETA_CONFIG || join(environment.configDir, "config.yaml");
  return yamlStarter("config", environment.resolvePath(named ?? usual));
}

export function workspaceStarter(folder: string): Starter {
  return yamlStarter("workspace", join(folder, ".fleetmeta.yaml"));
}

/**
 * The files of a plugin package in a new folder of `parent`, and the command line that installs and
 * tests it. The package depends on a tarball of the running fleetmeta, so it contains no absolute
 * path.
 */
export async function pluginStarter(
  typed: string,
  parent: string,
): Promise<{ files: Starter[]; next: string }> {
  const [, scope = "", folder] = PLUGIN_NAME.exec(typed) ?? [];
  if (folder === undefined) {
    throw new UsageError(
      `'${typed}' cannot name a package; start with a letter, and join lower-case words by hyphens`,
    );
  }
  const dir = join(parent, folder);
  const found = statSync(dir, { throwIfNoEntry: false });
  if (found && (!found.isDirectory() || readdirSync(dir).length > 0)) {
    throw new Error(`${dir} exists and is not an empty folder`);
  }

  const name = folder.startsWith(PREFIX) ? folder.slice(PREFIX.length) : folder;
  if ((await loadBuiltIns()).some((builtIn) => builtIn.name === name)) {
    throw new UsageError(`A built-in plugin is named '${name}'; choose another name`);
  }
  const values = {
    PACKAGE: scope + PREFIX + name,
    NAME: name,
    FIELD: name.replaceAll("-", "_"),
    VERSION,
  };
  const files = Object.entries(PLUGIN_FILES).map(([path, source]) => ({
    path: join(dir, path),
    text: fill(join("plugin", source), values),
  }));
  const pack = `npm pack --silent ${shellQuote(PACKAGE_ROOT)}`;
  return { files, next: `cd ${folder} && ${pack} && npm install && npm test` };
}

/** Returns false, and writes nothing, if the file exists. */
export function writeStarter({ path, text }: Starter): boolean {
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(path, text, { flag: "wx" });
    return true;
  } catch (error) {
    if (hasCode(error, "EEXIST")) return false;
    throw error;
  }
}

/**
 * Refers to the schema by a relative path, which works in every clone, if fleetmeta is installed
 * below the file's folder.
 */
function yamlStarter(kind: string, path: string): Starter {
  const schema = join(PACKAGE_ROOT, "schemas", `${kind}.schema.json`);
  const dir = dirname(path);
  const reference = isInside(dir, schema)
    ? `./${relative(dir, schema)}`
    : pathToFileURL(schema).href;
  return { path, text: fill(`${kind}.yaml`, { SCHEMA: reference }) };
}

function fill(source: string, values: Record<string, string>): string {
  const text = readFileSync(join(PACKAGE_ROOT, "starters", source), "utf8");
  return text.replace(/__([A-Z]+)__/g, (placeholder, key: string) => values[key] ?? placeholder);
}
