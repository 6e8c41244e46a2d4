import { existsSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, isAbsolute, join } from "node:path";
import { pathToFileURL, fileURLToPath } from "node:url";
import { moduleResolve } from "import-meta-resolve";
import { shellQuote } from "../api/index.js";
import { hasCode, messageOf } from "../base/errors.js";
import { PACKAGE_ROOT } from "../base/package.js";
import { childOf } from "../base/records.js";
import { didYouMean } from "../base/format.js";
import { importUrl } from "../base/import-url.js";
import { InvalidPluginError } from "./results.js";

/** Errors of `import` resolution after which `require` may succeed, as with a byte-order mark in package.json. */
const FOR_REQUIRE = [
  "ERR_PACKAGE_PATH_NOT_EXPORTED",
  "ERR_MODULE_NOT_FOUND",
  "ERR_INVALID_PACKAGE_CONFIG",
];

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
  recordImport(url);
  const { default: exported } = (await importUrl(url).catch((error: unknown) => {
    throw withRemedy(error, specifier, dir);
  })) as { default?: unknown };
  // CommonJS that was compiled from `export default` holds the plugin one level down.
  return childOf(exported, "default") ?? exported;
}

/** Adds the install command to a missing-package error. A plugin cannot import from a global or npx fleetmeta. */
function withRemedy(error: unknown, specifier: string, dir: string): unknown {
  const [cause, missing] =
    /^Cannot find (?:package|module) '([^./#][^']*)'.*/.exec(messageOf(error)) ?? [];
  if (missing === undefined) return error;

  const name = packageOf(missing);
  const local = isAbsolute(specifier);
  // If an installed plugin lacks any other package, its author must declare that dependency.
  if (!local && name !== "fleetmeta") return error;
  const folder = !local ? dir : statSync(specifier).isDirectory() ? specifier : dirname(specifier);
  const install = installCommand(name === "fleetmeta" ? shellQuote(PACKAGE_ROOT) : name, folder);
  return new InvalidPluginError(`import failed: ${cause}; run: ${install}`);
}

const packageOf = (specifier: string) =>
  specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");

const installCommand = (what: string, folder: string) =>
  `npm install --prefix ${shellQuote(folder)} ${what}`;

function resolvePath(path: string): URL {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found) throw new InvalidPluginError(`there is no such file: ${path}`);
  if (!found.isDirectory()) return pathToFileURL(path);

  const manifest = join(path, "package.json");
  const require = createRequire(manifest);
  const parsed: unknown = existsSync(manifest) ? require(manifest) : {};
  const name = childOf(parsed, "name");
  try {
    // An `exports` map applies only when the package is resolved by its name.
    return typeof name === "string" && childOf(parsed, "exports")
      ? resolveFrom(name, path)
      : pathToFileURL(require.resolve("./"));
  } catch (error) {
    if (!hasCode(error, "MODULE_NOT_FOUND")) throw error;
    throw new InvalidPluginError(
      `${path} has no entry file; build the package, or name the plugin's file`,
    );
  }
}

function resolvePackage(specifier: string, dir: string, builtIn: readonly string[]): URL {
  const name = packageOf(specifier);
  const home = [dir, PACKAGE_ROOT].find((folder) => isInstalled(name, folder));
  if (home !== undefined) return resolveFrom(specifier, home);

  if (existsSync(join(dir, specifier))) {
    throw new InvalidPluginError(
      `is not an installed package; for the local file, write ./${specifier}`,
    );
  }
  const install = installCommand(name, dir);
  throw new InvalidPluginError(
    `is not installed; run: ${install}${didYouMean(specifier, builtIn)}`,
  );
}

function isInstalled(name: string, folder: string): boolean {
  const searched = createRequire(join(folder, "/")).resolve.paths(name) ?? [];
  return searched.some((modules) => existsSync(join(modules, name)));
}

/** Resolves as `import` would, or else as `require` would: some `exports` maps allow only that. */
function resolveFrom(specifier: string, folder: string): URL {
  const parent = pathToFileURL(join(folder, "/"));
  try {
    return moduleResolve(specifier, parent, new Set(["node", "import"]));
  } catch (error) {
    if (!hasCode(error, ...FOR_REQUIRE)) throw error;
    return pathToFileURL(createRequire(parent).resolve(specifier));
  }
}

/** By entry file. Node imports a module once for the whole process, so this is the process's too. */
const changedAt = new Map<string, number | undefined>();

const changeTimeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.ctimeMs;

function recordImport(url: URL): void {
  const path = fileURLToPath(url);
  if (!changedAt.has(path)) changedAt.set(path, changeTimeOf(path));
}

/** A plugin's entry file that has been edited or installed again since it was imported, if any. */
export function findChangedPlugin(): string | undefined {
  return [...changedAt].find(([path, time]) => changeTimeOf(path) !== time)?.[0];
}
