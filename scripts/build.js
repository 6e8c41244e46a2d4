// Compiles the sources into dist/, and bundles the program so that it starts quickly.
import { build } from "esbuild";
import { createHash } from "node:crypto";
import { chmod, cp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { resolve } from "node:path";

const common = { platform: "node", target: "node20", logLevel: "warning" };
/** CommonJS, because Node loads it sooner and V8 can cache its code. */
const program = {
  ...common,
  format: "cjs",
  define: { "import.meta.dirname": "__dirname" },
  outdir: "dist/bin",
};

/** What `command.js` takes from a host's bundle, which a command that a server answers never loads. */
const FROM_HOST = [
  "server/cli/local-host.js",
  "server/cli/server.js",
  "server/cli/init/starters.js",
  "server/mcp/stdio.js",
];
/** What a host takes from `command.js`, because a process must have only one copy of it. */
const FROM_COMMAND = ["core/base/errors.js", "server/app/client.js"];
const SERVER_LIBRARIES = ["koa", "@koa/router", "@modelcontextprotocol/*", "pino"];
/** In no bundle, so that only the runs that use them read them. */
const RARE_LIBRARIES = ["undici", "prom-client", "jsonc-parser", "@pydantic/genai-prices"];
/** Node's modules that take long to load, and that many runs import but never call. */
const LAZY_MODULES = /^node:(child_process|fs\/promises)$/;
/** The code that a browser runs. */
const DASHBOARD_PAGE = "server/dashboard/page";

await rm("dist", { recursive: true, force: true });
await rm("tsconfig.tsbuildinfo", { force: true });

await build({
  ...common,
  format: "esm",
  entryPoints: (await Promise.all(["core", "plugins", "server"].map(sourcesIn))).flat(),
  // A shell script becomes a module whose default export is its text.
  loader: { ".sh": "text" },
  outbase: ".",
  outdir: "dist",
});
await cp("server/dashboard/public", "dist/dashboard", { recursive: true });
await build({
  entryPoints: [`${DASHBOARD_PAGE}/main.ts`],
  bundle: true,
  format: "esm",
  // The server generates this module.
  external: ["./attention-order.js"],
  outdir: "dist/dashboard",
  logLevel: "warning",
});

await build({
  ...program,
  entryPoints: { fleetmeta: "server/cli/launcher.ts", "import-url": "core/base/import-url.ts" },
  bundle: true,
});
await chmod("dist/bin/fleetmeta.js", 0o755);
await writeFile("dist/bin/package.json", '{ "type": "commonjs" }\n');

const host = { exported: FROM_HOST, imported: FROM_COMMAND, from: "command" };
const bundles = await Promise.all([
  bundle("command", {
    main: "server/cli/main.js",
    exported: FROM_COMMAND,
    imported: FROM_HOST,
    from: "host",
  }),
  bundle("host", { ...host, librariesLeftOut: SERVER_LIBRARIES }),
  bundle("server-host", host),
]);
// A command and a server compare this, to know that they run the same code.
await writeFile("dist/bin/digest", digestOf(bundles.map(({ digest }) => digest).join()));
await writeFile("dist/bin/LICENSES.txt", await licencesOf(bundles.flatMap(({ inputs }) => inputs)));

/** The TypeScript files and shell scripts below a folder that Node runs. */
async function sourcesIn(folder) {
  const files = await readdir(folder, { recursive: true });
  return files
    .filter((file) => /(?<!\.d)\.(ts|sh)$/.test(file))
    .map((file) => `${folder}/${file}`)
    .filter((file) => !file.startsWith(DASHBOARD_PAGE));
}

/**
 * Writes a part of the program as one function for the launcher, which exports a getter for each
 * `exported` module. A module behind `await import()` is still evaluated only when it is needed.
 */
async function bundle(name, { main, exported, imported, from, librariesLeftOut = [] }) {
  const entry = exported.map((file) => `exports["${file}"] = () => require("./${file}");`);
  if (main) entry.push(`require("./${main}");`);
  const { outputFiles, metafile } = await build({
    ...program,
    stdin: { contents: entry.join("\n"), resolveDir: "dist" },
    bundle: true,
    external: [`bundle:${from}`, ...RARE_LIBRARIES, ...librariesLeftOut],
    plugins: [
      importFromBundle(from, imported),
      besideBundle("import-url.js"),
      loadOnUse(LAZY_MODULES),
    ],
    supported: { "dynamic-import": false },
    // Short names make the source and its compiled code smaller, and so a tenth quicker to load.
    minify: true,
    lineLimit: 500,
    legalComments: "none",
    metafile: true,
    write: false,
  });
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const code = outputFiles[0].text.replace(/[\x80-\uffff]/g, escape);
  const digest = digestOf(code);
  const wrapped = `// ${digest}\n(function (exports, require, __filename, __dirname) {\n${code}\n})\n`;
  await writeFile(`dist/bin/${name}.js`, wrapped);
  return { digest, inputs: Object.keys(metafile.inputs) };
}

/** An esbuild plugin that leaves a module out, to be loaded from the bundle's own folder. */
function besideBundle(file) {
  const filter = new RegExp(`/${file}$`);
  const setup = ({ onResolve }) =>
    onResolve({ filter }, () => ({ path: `./${file}`, external: true }));
  return { name: "beside-bundle", setup };
}

/** An esbuild plugin that loads one of Node's modules only when one of its exports is read. */
function loadOnUse(filter) {
  const namespace = "load-on-use";
  const setup = ({ onResolve, onLoad }) => {
    onResolve({ filter, namespace: "file" }, ({ path }) => ({ path, namespace }));
    onLoad({ filter, namespace }, ({ path }) => {
      const getter = (name) => `get ${name}() { return require("${path}").${name}; }`;
      const getters = Object.keys(process.getBuiltinModule(path)).map(getter);
      return { contents: `module.exports = { ${getters.join()} };` };
    });
  };
  return { name: namespace, setup };
}

/** An esbuild plugin that replaces each of these modules with its getter in another bundle. */
function importFromBundle(name, files) {
  const setup = ({ onLoad }) =>
    onLoad({ filter: /\/dist\/(core|server)\// }, async ({ path }) => {
      const file = files.find((each) => resolve("dist", each) === path);
      if (!file) return undefined;
      const names = (await exportsOf(path)).join(", ");
      return { contents: `export const { ${names} } = require("bundle:${name}")["${file}"]();` };
    });
  return { name: "import-from-bundle", setup };
}

async function exportsOf(path) {
  const { metafile } = await build({
    entryPoints: [path],
    format: "esm",
    metafile: true,
    write: false,
  });
  return Object.values(metafile.outputs)[0].exports;
}

function digestOf(text) {
  return createHash("sha256").update(text).digest("hex");
}

/** The licence of every package in the bundle. */
async function licencesOf(files) {
  const folders = new Set(
    files.flatMap((file) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []),
  );
  const notices = [...folders].sort().map(async (folder) => {
    const { name, license } = JSON.parse(await readFile(`${folder}/package.json`, "utf8"));
    const file = (await readdir(folder)).find((each) => /^licen[cs]e/i.test(each));
    return `${name} (${license})\n\n${file ? await readFile(`${folder}/${file}`, "utf8") : ""}`;
  });
  return (await Promise.all(notices)).join(`\n${"-".repeat(80)}\n`);
}
