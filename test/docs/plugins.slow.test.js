import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { overStdio } from "../support/mcp.js";
import { configure } from "../support/configure.js";
import { sandbox, valuesOf } from "../support/sandbox.js";
import { test } from "../support/test.js";

const TSC = resolve("node_modules/typescript/bin/tsc");
const GUIDE = readFileSync("docs/plugins.md", "utf8");
const block = (language) => GUIDE.split(`\`\`\`${language}\n`)[1].split("```")[0];

/** Stands in for `npm install`, which needs the network; scripts/smoke.sh runs the real one. */
function install(folder, ...names) {
  mkdirSync(`${folder}/node_modules`, { recursive: true });
  for (const name of names) {
    symlinkSync(
      resolve(name === "fleetmeta" ? "." : `node_modules/${name}`),
      `${folder}/node_modules/${name}`,
    );
  }
}

/** A plugin compiles against the API's type declarations, which the quick build leaves out. */
async function emitDeclarations() {
  if (existsSync("dist/core/api/index.d.ts")) return;
  const flags = "--ignoreConfig --noCheck --declaration --emitDeclarationOnly --target es2023";
  const args = [TSC, ...flags.split(" "), "--outDir", "dist/core/api", "core/api/index.ts"];
  await promisify(execFile)(process.execPath, args);
}

test("following the guide from an empty folder gives a tested plugin that works", async (t) => {
  await emitDeclarations();
  const box = sandbox(t);
  await box.cli(["init", "plugin", "node-package"], { cwd: "home" });
  const cwd = box.path("home/node-package");
  install(cwd, "fleetmeta", "zod", "@types");
  const node = (...args) => promisify(execFile)(process.execPath, args, { cwd, env: box.env });
  const buildAndTest = async () => {
    await node(TSC);
    return (await node("--test", "--test-reporter=tap")).stdout;
  };
  t.regex(await buildAndTest(), /^# pass 2$/m);

  box.write(cwd, { "src/index.ts": block("ts"), "test/index.test.js": block("js") });
  t.regex(await buildAndTest(), /^# pass 4$/m);

  configure(box, block("yaml"));
  const { stdout } = await box.cli(["show", "--fields", "package_version,node_version"], { cwd });
  t.regex(stdout, /^package_version +0\.1\.0\nnode_version +v\d+/);
});

const PLAIN_OBJECT = `import { z } from "zod";
export default {
  apiVersion: 1,
  name: "node-package",
  description: "Facts from package.json",
  config: z.strictObject({ manifest: z.string().default("package.json") }),
  setup(config, host) {
    return {
      async collect(workspace) {
        const text = await workspace.readFile(config.manifest);
        if (text === undefined) return undefined;
        return {
          package_version: { type: "string", description: "The manifest's version", includeInList: true,
            read: () => JSON.parse(text).version },
          node_version: { type: "string", description: "Node.js on the PATH", ttl: 60,
            read: async () => (await workspace.exec("node", ["--version"])).stdout.trim() },
        };
      },
      extractors: [{ layer: "project", extract: (request) => ({ team: "payments" }) }],
      dispose() {},
    };
  },
};`;

test("a package that imports nothing from fleetmeta works in the CLI, HTTP, MCP and templates", async (t) => {
  const box = sandbox(t);
  box.write("app", { "package.json": '{ "version": "1.2.3" }' });
  const settings = {
    workspaces: [box.path("app")],
    plugins: { "fleetmeta-plugin-node-package": {} },
    content: { categories: { rules: {} } },
  };
  const folder = configure(box, settings, {
    "node_modules/fleetmeta-plugin-node-package/package.json":
      '{ "type": "module", "exports": "./index.js" }',
    "node_modules/fleetmeta-plugin-node-package/index.js": PLAIN_OBJECT,
    "rules/team.md.mustache": "{{team}} ships {{metadata.package_version}}",
  });
  install(folder, "zod");

  const [table, rendered, server, mcp] = await Promise.all([
    box.cli([]),
    box.cli(["render", "rules", "--workspace", "app"]),
    box.serve(),
    overStdio(t, box),
  ]);
  t.is(table.stdout, "NAME  PACKAGE_VERSION\napp   1.2.3\n");
  t.regex(rendered.stdout, /payments ships 1\.2\.3/);

  const served = valuesOf(await (await fetch(`${server.url}/metadata?workspace=app`)).json());
  t.is(served.package_version, "1.2.3");
  t.regex(served.node_version, /^v\d+\.\d+\.\d+$/);
  t.deepEqual(valuesOf(await mcp.call("get_metadata", { workspace: "app" })), served);
});
