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
  for (const requires of [">=0.2, <1", "docker", ["git"]]) {
    await t.throwsAsync(runCollector(pluginWith({ requires })), {
      name: "ConfigError",
      message: /plugin own: plugin.requires must be a range of fleetmeta versions/,
    });
  }
});

test("a malformed hook, or a near miss of a hook's name, is refused", async (t) => {
  const [run, folder] = [() => {}, () => "/"];
  for (const [contributions, message] of [
    [{ workers: [{ run }] }, /workers must be an object/],
    [{ statusProviders: { acme: {} } }, /statusProviders.acme.folder must be a function/],
    [{ worker: { one: { run } } }, /worker is unknown; did you mean "workers"/],
    [{ query: {} }, /did you mean "queries"/],
    [{ status_providers: {} }, /did you mean "statusProviders"/],
    [{ statusProviders: { acme: { folder, session: run } } }, /did you mean "sessions"/],
    [{ queries: { q: { description: "", run, paramters: {} } } }, /did you mean "parameters"/],
    [{ collectors: [{ collect: run, wacth: true }] }, /did you mean "watch"/],
  ]) {
    await t.throwsAsync(runCollector(pluginWith({}, contributions)), { message });
  }
  await t.throwsAsync(runCollector(pluginWith({ require: ">=9" })), { message: /"requires"/ });
});

test("a plugin may have keys of its own", async (t) => {
  const contributions = { state: {}, status: 1, commands: [], routes: "", serve: 2, operations: 3 };
  t.deepEqual(await runCollector(pluginWith({ version: "1.0" }, contributions)), { a: 1 });
});
