import { readFileSync } from "node:fs";
import { runCollector } from "fleetmeta/testing";
import { pluginSource, usePlugin } from "../../support/configure.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const { version } = JSON.parse(readFileSync(new URL("../../../package.json", import.meta.url)));

const pluginWith = (keys, contributions) => ({
  apiVersion: 1,
  name: "own",
  ...keys,
  setup: () => ({ collect: () => ({ a: { type: "number", read: () => 1 } }), ...contributions }),
});

test("a plugin loads in a host that is inside its range", async (t) => {
  for (const requires of [">=0.2", `^${version}`, ">= 0.1 <99", "0.1 || >=0.2", "*"]) {
    t.deepEqual(await runCollector(pluginWith({ requires })), { a: 1 }, requires);
  }
});

test("a host outside the range stops at start-up, and names both", async (t) => {
  const box = sandbox(t);
  usePlugin(box, pluginSource("own", "{}").replace("name:", 'requires: ">=99", name:'));
  const { exitCode, stderr } = await box.cli(["list"]);
  t.is(exitCode, 2);
  t.true(stderr.includes(`plugin.mjs: requires fleetmeta >=99, and this is fleetmeta ${version}`));
});

test("a range that cannot be read is refused", async (t) => {
  await t.throwsAsync(runCollector(pluginWith({ requires: ">=0.2, <1" })), {
    name: "ConfigError",
    message: /plugin own: plugin.requires must be a range of fleetmeta versions/,
  });
});

test("a plugin that already uses a newer key, or one near it, for its own ends still loads", async (t) => {
  const ownKeys = [
    { requires: ["git"] },
    { requires: "docker" },
    { requires: "7z" },
    { require: 1, required: true },
  ];
  for (const keys of ownKeys) t.deepEqual(await runCollector(pluginWith(keys)), { a: 1 });
  const contributions = { state: {}, status: 1, commands: [], routes: "", serve: 2, operations: 3 };
  t.deepEqual(await runCollector(pluginWith({}, contributions)), { a: 1 });
});
