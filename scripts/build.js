// Compiles the sources into dist/, and bundles the program so that it starts quickly.
import { build } from "esbuild";
import { chmod, cp, rm } from "node:fs/promises";
import { existsSync } from "node:fs";

const common = { platform: "node", format: "esm", target: "node20", logLevel: "warning" };

await rm("dist", { recursive: true, force: true });
await rm("tsconfig.tsbuildinfo", { force: true });

await build({
  ...common,
  entryPoints: ["core/**/*.ts", "plugins/**/*.ts", "server/**/*.ts"],
  outbase: ".",
  outdir: "dist",
});

await build({
  ...common,
  entryPoints: { fleetmeta: "dist/server/cli/main.js" },
  outdir: "dist/bin",
  bundle: true,
  splitting: true,
  define: { __filename: "import.meta.filename" },
  // Bundled CommonJS libraries still call require() for Node's own modules.
  banner: {
    js: `import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);`,
  },
});
await chmod("dist/bin/fleetmeta.js", 0o755);

if (existsSync("server/dashboard/public")) {
  await cp("server/dashboard/public", "dist/dashboard", { recursive: true });
}
