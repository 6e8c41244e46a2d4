import { basename } from "node:path";
import { cpSync } from "node:fs";
import { configure, pluginSource, usePlugin } from "../../support/configure.js";
import { sandbox, valuesOf } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const ESM = pluginSource("own", `{ answer: { type: "number", read: () => config.answer ?? 42 } }`);
const CJS = ESM.replace("export default", "module.exports =");
const TRANSPILED = ESM.replace(
  "export default",
  `Object.defineProperty(exports, "__esModule", { value: true }); exports.default =`,
);

const inFolder = (folder, manifest, files) =>
  Object.fromEntries(
    Object.entries({ "package.json": JSON.stringify({ name: "pkg", ...manifest }), ...files }).map(
      ([name, text]) => [`${folder}/${name}`, text],
    ),
  );
const installed = (manifest, files) => inFolder("node_modules/pkg", manifest, files);
const withKeys = (keys) =>
  `export default { apiVersion: 1, name: "own", setup: () => ({}), ${keys} };`;
const answers = async (box) => valuesOf(await (await box.host()).getMetadata(basename(box.dir)));

const LOADABLE = {
  "an ES module file": ["./a.mjs", { "a.mjs": ESM }],
  "a file whose name a URL would misread": ["./a #1%.mjs", { "a #1%.mjs": ESM }],
  "a file below the home folder": ["~/a.mjs", { "../../a.mjs": ESM }],
  "a CommonJS file": ["./a.cjs", { "a.cjs": CJS }],
  "a transpiled default export": ["./a.cjs", { "a.cjs": TRANSPILED }],
  "a package with main": ["pkg", installed({ main: "lib/a" }, { "lib/a.js": CJS })],
  "a scoped package": ["@acme/pkg", inFolder("node_modules/@acme/pkg", {}, { "index.js": CJS })],
  "a package for import alone": [
    "pkg",
    installed({ exports: { import: "./a.mjs" } }, { "a.mjs": ESM }),
  ],
  "a package for require alone": [
    "pkg",
    installed({ exports: { require: "./a.js" } }, { "a.js": CJS }),
  ],
  "a package's subpath": [
    "pkg/own",
    installed({ exports: { "./own": "./a.mjs" } }, { "a.mjs": ESM }),
  ],
  "a package's folder with exports": [
    "./pkg",
    inFolder("pkg", { exports: "./a.mjs" }, { "a.mjs": ESM }),
  ],
  "a package's folder whose manifest has a byte-order mark": [
    "./pkg",
    { "pkg/package.json": '\uFEFF{ "name": "pkg", "exports": "./a.mjs" }', "pkg/a.mjs": ESM },
  ],
  "a package's folder with main": ["./pkg", inFolder("pkg", { main: "a.js" }, { "a.js": CJS })],
};

for (const [title, [specifier, files]] of Object.entries(LOADABLE)) {
  test(`${title} loads`, async (t) => {
    const box = sandbox(t);
    configure(box, { plugins: { [specifier]: {} } }, files);
    t.deepEqual(await answers(box), { answer: 42 });
  });
}

const REFUSED_SOURCES = {
  "another apiVersion": [
    withKeys("apiVersion: 2"),
    /asks for apiVersion 2, .* supports apiVersion 1/,
  ],
  "no apiVersion": [withKeys("apiVersion: undefined"), /gives no apiVersion/],
  "no default export": ["export const plugin = {};", /default export must be an object/],
  "a factory for an export": ["export default () => ({});", /default export must be an object/],
  "no name": [withKeys("name: ''"), /plugin\.name must be text/],
  "no setup": [withKeys("setup: undefined"), /plugin\.setup must be a function/],
  "a plain object for a schema": [withKeys("config: {}"), /config must be a Standard Schema/],
  "a syntax error": ["export default {", /import failed: Unexpected end of input/],
  "a missing dependency": ["import 'absent';", /import failed: Cannot find package 'absent'/],
  "a setup that throws": [
    withKeys("setup() { throw new Error('no luck'); }"),
    /setup failed: no luck/,
  ],
  "a setup that returns nothing": [withKeys("setup() {}"), /setup must return an object/],
  "a misspelt contribution": [withKeys("setup: () => ({ colect() {} })"), /did you mean "collect"/],
  "an unknown layer": [
    withKeys("setup: () => ({ extractors: [{ layer: 'top', extract() {} }] })"),
    /extractors\.0\.layer must be one of system, /,
  ],
  "a ready that throws": [
    withKeys("setup: () => ({ ready() { throw 'not yet'; } })"),
    /ready failed: not yet/,
  ],
};

for (const [title, [source, message]] of Object.entries(REFUSED_SOURCES)) {
  test(`a plugin with ${title} stops start-up, with its name and line`, async (t) => {
    const box = sandbox(t);
    configure(box, "plugins:\n  ./own.mjs:\n", { "own.mjs": source });
    const error = await t.throwsAsync(box.host(), { name: "ConfigError", message });
    t.regex(error.message, /config\.yaml:2: plugins\.\.\/own\.mjs: /);
  });
}

test("a plugin takes the place of its built-in namesake", async (t) => {
  const box = sandbox(t);
  usePlugin(box, pluginSource("git", `{ answer: { type: "number", read: () => 42 } }`));
  const host = await box.host({ paths: [box.repository("app")] });
  t.like(valuesOf(await host.getMetadata("app")), { answer: 42, git_branch: undefined });
});

test("two configured plugins cannot have one name", async (t) => {
  const box = sandbox(t);
  const source = pluginSource("git", "{}");
  configure(box, "plugins:\n  ./a.mjs:\n  ./b.mjs:\n", { "a.mjs": source, "b.mjs": source });
  await t.throwsAsync(box.host(), { message: /config\.yaml:3: .*another plugin is named git/ });
});

test("a plugin can have the top-level key of a built-in one that is masked", async (t) => {
  let channel;
  const chat = {
    apiVersion: 1,
    name: "chat",
    settings: { notify: { "~standard": { validate: (value) => ({ value }) } } },
    setup: (_, host) => ((channel = host.settings("notify")[0].value), {}),
  };
  const config = { notify: "#agents", plugins: { notify: false } };
  await sandbox(t).host({ plugins: [chat], config });
  t.is(channel, "#agents");
});

const REFUSED_ENTRIES = {
  "a missing package": [
    "'@acme/pkg/sub': {}",
    /run: npm install --prefix '.*fleetmeta' @acme\/pkg$/,
  ],
  "a missing file": ["./absent.mjs: {}", /there is no such file: .*absent\.mjs/],
  "a file without ./": ["own.mjs: {}", /write \.\/own\.mjs/],
  "a misspelt built-in plugin": ["github-p: {}", /did you mean "github-pr"/],
  "a mask by a file's inner name": ["{ ./own.mjs: {}, own: false }", /the key that loads it/],
  "a misspelt mask": ["taskfle: false", /did you mean "taskfile"/],
  "options for a plugin without a schema": ["./own.mjs: { a: 1 }", /takes no options/],
};

for (const [title, [entry, message]] of Object.entries(REFUSED_ENTRIES)) {
  test(`${title} is refused with the fix`, async (t) => {
    const box = sandbox(t);
    configure(box, `plugins:\n  ${entry}\n`, { "own.mjs": ESM });
    await t.throwsAsync(box.host(), { name: "ConfigError", message });
  });
}

const LINK = `run: npm install --prefix '[^']*/fleetmeta' '${process.cwd()}'$`;
const INCOMPLETE = {
  "a file that imports fleetmeta": ["./a.mjs", { "a.mjs": "import 'fleetmeta/plugin';" }, LINK],
  "a package that requires fleetmeta": [
    "pkg",
    installed({}, { "index.js": "require('fleetmeta/plugin');" }),
    LINK,
  ],
  "a folder that imports a library": [
    "./pkg",
    inFolder("pkg", { main: "a.mjs" }, { "a.mjs": "import '@acme/absent/sub';" }),
    "run: npm install --prefix '[^']*/pkg' @acme/absent$",
  ],
  "a package that is not built": [
    "./pkg",
    inFolder("pkg", { exports: "./dist/index.js" }, {}),
    "pkg has no entry file; build the package",
  ],
};

for (const [title, [specifier, files, message]] of Object.entries(INCOMPLETE)) {
  test(`${title} is told how to get what it lacks`, async (t) => {
    const box = sandbox(t);
    configure(box, { plugins: { [specifier]: {} } }, files);
    await t.throwsAsync(box.host(), { name: "ConfigError", message: new RegExp(message) });
  });
}

test("an embedded plugin of the wrong shape is refused by name", async (t) => {
  const plugins = [{ apiVersion: 1, name: "own" }];
  await t.throwsAsync(sandbox(t).host({ plugins }), {
    name: "ConfigError",
    message: /^plugin own: /,
  });
});

test("options are validated by a schema from the plugin's own copy of zod", async (t) => {
  const box = sandbox(t);
  const schema = "config: z.strictObject({ answer: z.number() }), apiVersion";
  const files = { "own.mjs": `import * as z from "zod"; ${ESM.replace("apiVersion", schema)}` };
  const folder = configure(box, "plugins:\n  ./own.mjs:\n    answer: 7\n", files);
  cpSync("node_modules/zod", `${folder}/node_modules/zod`, { recursive: true });
  t.deepEqual(await answers(box), { answer: 7 });

  configure(box, "plugins:\n  ./own.mjs:\n    anwser: 7\n");
  await t.throwsAsync(box.host(), { message: /:3: .*own\.mjs\.anwser: .*did you mean "answer"/ });
});

test("a higher file masks a plugin, which is then not even imported", async (t) => {
  const box = sandbox(t);
  configure(box, { plugins: { absent: {} } });
  box.write(".", { "more.yaml": "plugins: { absent: false }" });
  await t.notThrowsAsync(box.host({ configFile: "more.yaml" }));
});

test("neither a workspace's file nor its node_modules can supply a plugin", async (t) => {
  const box = sandbox(t);
  const files = installed({}, { "index.js": CJS });
  const cwd = box.write("app", { ...files, ".fleetmeta.yaml": "plugins: { pkg: {} }" });
  const { data, meta } = await (await box.host({ cwd, trust: true })).getMetadata("app");
  t.deepEqual(data, {});
  t.regex(meta.errors[0].message, /plugins/);

  configure(box, { plugins: { pkg: {} } });
  await t.throwsAsync(box.host({ cwd }), { message: /is not installed/ });
});

test("an import or a setup that hangs ends the program with exit 2", async (t) => {
  const hang = "new Promise(() => setInterval(() => {}, 100))";
  const sources = { import: `await ${hang};`, setup: withKeys(`setup: () => ${hang}`) };
  await Promise.all(
    Object.entries(sources).map(async ([stage, source]) => {
      const box = sandbox(t);
      usePlugin(box, source, { timeouts: { collection: 1 } });
      const { stderr, exitCode } = await box.cli(["list"]);
      t.regex(stderr, new RegExp(`plugin\\.mjs: ${stage} failed: timed out after 5 s`));
      t.is(exitCode, 2);
    }),
  );
});
