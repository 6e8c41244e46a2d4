import { existsSync, readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { isAbsolute, join } from "node:path";
import { pathToFileURL } from "node:url";
import { moduleResolve } from "import-meta-resolve";
import { shellQuote } from "../api/index.js";
import { childOf } from "../config/located.js";
import { hasCode } from "../errors.js";
import { PACKAGE_ROOT } from "../package.js";
import { didYouMean } from "../suggest.js";
import { Refusal } from "./check-plugin.js";
import { importUrl } from "./import-url.js";

/**
 * Imports the default export of a file or package folder, given by its absolute path, or of a
 * package found from `dir` or else from fleetmeta's own folder. The current directory is never
 * searched, since it may be a workspace.
 */
export async function importPlugin(
  specifier: string,
  dir: string,
  builtIn: readonly string[],
): Promise<unknown> {
  const url = isAbsolute(specifier)
    ? resolvePath(specifier)
    : resolvePackage(specifier, dir, builtIn);
  const { default: exported } = (await importUrl(url)) as { default?: unknown };
  // CommonJS that was compiled from `export default` holds the plugin one level down.
  return childOf(exported, "default") ?? exported;
}

function resolvePath(path: string): URL {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found) throw new Refusal(`there is no such file: ${path}`);
  if (!found.isDirectory()) return pathToFileURL(path);

  const manifest = join(path, "package.json");
  const parsed: unknown = existsSync(manifest) ? JSON.parse(readFileSync(manifest, "utf8")) : {};
  const name = childOf(parsed, "name");
  // Only a package's own name leads through its `exports`.
  return typeof name === "string" && childOf(parsed, "exports")
    ? resolveFrom(name, path)
    : pathToFileURL(createRequire(manifest).resolve("./"));
}

function resolvePackage(specifier: string, dir: string, builtIn: readonly string[]): URL {
  const name = specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
  const home = [dir, PACKAGE_ROOT].find((folder) => isInstalled(name, folder));
  if (home !== undefined) return resolveFrom(specifier, home);

  if (existsSync(join(dir, specifier))) {
    throw new Refusal(`is not an installed package; for the local file, write ./${specifier}`);
  }
  const install = `npm install --prefix ${shellQuote(dir)} ${name}`;
  throw new Refusal(`is not installed; run: ${install}${didYouMean(specifier, builtIn)}`);
}

function isInstalled(name: string, folder: string): boolean {
  const searched = createRequire(join(folder, "/")).resolve.paths(name) ?? [];
  return searched.some((modules) => existsSync(join(modules, name)));
}

/** As `import` would find it, or else as `require` would, which some `exports` maps alone allow. */
function resolveFrom(specifier: string, folder: string): URL {
  const parent = pathToFileURL(join(folder, "/"));
  try {
    return moduleResolve(specifier, parent, new Set(["node", "import"]));
  } catch (error) {
    if (!hasCode(error, "ERR_PACKAGE_PATH_NOT_EXPORTED", "ERR_MODULE_NOT_FOUND")) throw error;
    return pathToFileURL(createRequire(parent).resolve(specifier));
  }
}
