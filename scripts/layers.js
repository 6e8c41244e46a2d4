// The ESLint rule that keeps the folders in layers. docs/architecture.md says what each one holds.
import { dirname, join, relative } from "node:path";

const ROOT = join(import.meta.dirname, "..");

/** Lowest first. Each may import only those before it, so folders can form no cycle. */
export const CORE_LAYERS = [
  "api",
  "base",
  "shapes",
  "config",
  "templates",
  "machines",
  "watch",
  "storage",
  "engine",
  "plugins",
  "agents",
  "workspaces",
  "status",
  "fields",
  "fleet",
  "features",
  "runtime",
];

/** Lowest first, as above. `index` is the package's main entry point. */
export const SERVER_LAYERS = [
  "app",
  "view",
  "dashboard",
  "mcp",
  "http",
  "socket",
  "embed",
  "cli",
  "testing",
  "index",
];

/** The layers of `core` that hold only types and pure helpers, which the front doors may use. */
const OPEN_TO_DOORS = ["api", "base", "shapes"];

/** The top folder and the layer of a file, as in `["core", "engine"]`. */
const placeOf = (file) => file.replace(/\.[jt]s$/, "").split("/");

/** Why `file` may not import `specifier`, or undefined if it may. Paths start at the project's root. */
export function violation(file, specifier) {
  const [top, layer] = placeOf(file);
  const target = specifier.startsWith(".") ? join(dirname(file), specifier) : undefined;

  if (top === "plugins") {
    const folders = [placeOf(file)[2], "shared"].map((name) => `plugins/${layer}/${name}/`);
    const allowed = target
      ? folders.some((folder) => target.startsWith(folder))
      : !/^(fleetmeta(\/testing)?|tsyringe)$/.test(specifier);
    if (allowed) return undefined;
    return "A plugin imports its own folder, the shared one beside it, libraries and the plugin API.";
  }
  if (!target) {
    if (file === "core/api/schemas.ts" && specifier === "zod") return undefined;
    if (top === "core" && layer === "api") return "The plugin API imports only itself.";
    return specifier.startsWith("fleetmeta") ? "Only plugins import fleetmeta by name." : undefined;
  }

  const [targetTop, targetLayer] = placeOf(target);
  if (targetTop === top) {
    const order = top === "core" ? CORE_LAYERS : SERVER_LAYERS;
    const unlisted = [layer, targetLayer].find((name) => !order.includes(name));
    if (unlisted) return `${top}/${unlisted} is not a layer; add it to scripts/layers.js.`;
    if (order.indexOf(targetLayer) <= order.indexOf(layer)) return undefined;
    return `${top}/${layer} lies below ${top}/${targetLayer}, and so may not import it.`;
  }
  if (top === "core") return "core imports neither plugins nor server.";
  if (layer === "app") return undefined;
  if (targetTop === "plugins") return "Only server/app names a plugin.";
  if (layer === "testing" || OPEN_TO_DOORS.includes(targetLayer)) return undefined;
  return `A front door may not import core/${targetLayer}; add an operation to server/app instead.`;
}

export const layers = {
  meta: { type: "problem", schema: [] },
  create(context) {
    const file = relative(ROOT, context.filename);
    const check = ({ source }) => {
      const specifier = source?.value ?? source?.literal?.value;
      const message = typeof specifier === "string" && violation(file, specifier);
      if (message) context.report({ node: source, message });
    };
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportAllDeclaration: check,
      ExportNamedDeclaration: check,
      TSImportType: check,
    };
  },
};
