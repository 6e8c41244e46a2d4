import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { moduleResolve } from "import-meta-resolve";
import type { Environment } from "../environment.js";
import { PACKAGE_ROOT } from "../package.js";

/** Imports the default export of a file, or of a package found from `dir` or else beside fleetmeta. */
export async function importPlugin(
  specifier: string,
  dir: string,
  environment: Environment,
): Promise<unknown> {
  const url = /^[./~]/.test(specifier)
    ? pathToFileURL(environment.resolvePath(specifier, dir))
    : resolvePackage(specifier, [dir, PACKAGE_ROOT]);
  const module = (await import(url.href)) as { default?: unknown };
  return module.default;
}

function resolvePackage(specifier: string, folders: string[]): URL {
  for (const folder of folders) {
    try {
      return moduleResolve(
        specifier,
        pathToFileURL(join(folder, "/")),
        new Set(["node", "import"]),
      );
    } catch {
      continue;
    }
  }
  throw new Error(`is not installed; run npm install ${specifier}`);
}
