import { existsSync, readFileSync } from "node:fs";
import claudeCode from "../../../dist/plugins/agents/claude-code/index.js";
import { sandbox, valuesOf } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const CONFIG = "home/.config/fleetmeta/config.yaml";
const read = (box, path) => readFileSync(box.path(path), "utf8");

test("both starter files load as they are, and name schemas that exist", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  t.is((await box.cli(["init"], { cwd: "app" })).exitCode, 0);
  for (const file of [CONFIG, "app/.fleetmeta.yaml"]) {
    const [, schema] = /^# yaml-language-server: \$schema=(.+)/.exec(read(box, file));
    t.true(existsSync(new URL(schema)), schema);
  }
  const host = await box.host({ paths: ["app"] });
  t.is((await host.getMetadata("app")).meta.errors, undefined);
});

test("every local example in the starter files works once it is uncommented", async (t) => {
  // These name machines that no test may contact. The test of the schemas checks them.
  const remoteEntries = /^ {2}- (ssh|docker|coder):.*\n( {4}.*\n)*/gm;
  const box = sandbox(t);
  const app = box.repository("home/code/app", { a: "", b: "" });
  await box.cli(["init"], { cwd: app });
  for (const file of [CONFIG, `${app}/.fleetmeta.yaml`]) {
    const uncommented = read(box, file).replace(/^# (?!yaml-language)/gm, "");
    box.write(".", { [file]: uncommented.replace(remoteEntries, "") });
  }
  const host = await box.host({ trust: true });
  t.like(valuesOf(await host.getMetadata("app")), { last_author: "test", tracked_files: 2 });
});

test("an existing file is never overwritten", async (t) => {
  const box = sandbox(t);
  box.write(".", { "own.yaml": "mine", "todo/package.json": "mine" });
  const both = await box.cli(["init", "--config", "own.yaml"]);
  t.regex(both.stdout, /^Kept .*own\.yaml, which exists\nWrote .*\.fleetmeta\.yaml\n$/);

  const refused = await Promise.all([
    box.cli(["init", "config", "--config", "own.yaml"]),
    box.cli(["init", "workspace"]),
    box.cli(["init", "plugin", "todo"]),
  ]);
  for (const result of refused) t.like(result, { stdout: "", exitCode: 1 });
  t.deepEqual([read(box, "own.yaml"), read(box, "todo/package.json")], ["mine", "mine"]);
  t.false(existsSync(box.path("todo/src")));
});

test("init plugin writes a package with the keyword and the peer dependency", async (t) => {
  const box = sandbox(t);
  const { stdout } = await box.cli(["init", "plugin", "@acme/fleetmeta-plugin-open-items"]);
  const { stdout: version } = await box.cli(["--version"]);
  t.regex(stdout, /cd fleetmeta-plugin-open-items && npm pack .* && npm install && npm test/);
  t.like(JSON.parse(read(box, "fleetmeta-plugin-open-items/package.json")), {
    name: "@acme/fleetmeta-plugin-open-items",
    keywords: ["fleetmeta-plugin"],
    peerDependencies: { fleetmeta: `>=${version.trim()}` },
    devDependencies: { fleetmeta: `file:fleetmeta-${version.trim()}.tgz` },
  });
  t.regex(
    read(box, "fleetmeta-plugin-open-items/src/index.ts"),
    /name: "open-items".*open_items_open:/s,
  );
});

test("a scaffold commits the fleetmeta that it tests with, and no path of this machine", async (t) => {
  const box = sandbox(t);
  await box.cli(["init", "plugin", "todo"]);
  const tarball = JSON.parse(read(box, "todo/package.json")).devDependencies.fleetmeta.slice(5);
  box.repository("todo", { [tarball]: "", "fleetmeta-plugin-todo-0.1.0.tgz": "" });
  t.is(box.git("todo", "ls-files", "*.tgz"), tarball);
  for (const file of box.git("todo", "ls-files").split("\n")) {
    t.false(read(box, `todo/${file}`).includes(process.cwd()), file);
  }
});

test("a file in the place of a plugin's folder is named as the obstacle", async (t) => {
  const box = sandbox(t);
  box.write(".", { todo: "mine" });
  t.regex((await box.cli(["init", "plugin", "todo"])).stderr, /todo exists and is not an empty/);
});

test("a name that is no package's, a built-in plugin's or an unknown starter is bad usage", async (t) => {
  const box = sandbox(t);
  const lines = [
    ["plugin", "../up"],
    ["plugin", "My Plugin"],
    ["plugin", "git"],
    ["plugin"],
    ["hoks"],
  ];
  for (const result of await Promise.all(lines.map((args) => box.cli(["init", ...args])))) {
    t.like(result, { stdout: "", exitCode: 2 });
  }
  t.false(existsSync(box.path(CONFIG)));
});

test("init hooks prints the settings and writes nothing", async (t) => {
  const box = sandbox(t);
  t.like(await box.cli(["init", "hooks"]), {
    stdout: `${JSON.stringify(claudeCode.setup().statusProviders.claude.hooks.content, undefined, 2)}\n`,
    exitCode: 0,
  });
  t.false(existsSync(box.path(CONFIG)));
});
