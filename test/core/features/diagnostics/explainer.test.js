import { configure, offering } from "../../../support/configure.js";
import { internalsOf } from "../../../support/internals.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const redefining = (word) => `data:\n  git_branch:\n    cmd: echo ${word}\n    type: string\n`;

async function explain(box, field, options) {
  const host = await box.host(options);
  return internalsOf(host).explainer.explain(field, { path: "app" });
}

test("a redefined field shows its file, line and command, what it hides and its cache", async (t) => {
  const box = sandbox(t);
  box.repository("app", { ".fleetmeta.yaml": redefining("theirs") });
  configure(box, redefining("ours"));
  const { stdout } = await box.cli(["explain", "git_branch", "--trust"], { cwd: "app" });
  t.regex(stdout, /^value +theirs$/m);
  t.regex(
    stdout,
    /^defined by +yaml plugin, workspace layer, at .*\.fleetmeta\.yaml:3\n +\$ echo theirs$/m,
  );
  t.regex(stdout, /^hides +yaml plugin, operator layer, at .*config\.yaml:3\n +\$ echo ours$/m);
  t.regex(stdout, /^hides +git plugin, built-in layer\ntime +\d+ ms$/m);
  t.regex(
    stdout,
    /^in a server +time to live: kept for 60 s, unless the branch, the commit, workspace_files or/m,
  );
});

test("an untrusted definition is shown as ignored, with the way to trust it", async (t) => {
  const box = sandbox(t);
  box.repository("app", { ".fleetmeta.yaml": redefining("theirs") });
  const { reading, definitions } = await explain(box, "git_branch");
  t.is(reading.value, "main");
  t.like(definitions, [
    { effect: "ignored", layer: "workspace" },
    { effect: "defines", plugin: "git" },
  ]);
  t.regex(definitions[0].awaits, /fleetmeta trust/);
});

test("a time to live names the fields that cut it short", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  const size = { type: "number", ttl: 60, dependsOn: ["git_dirty"], read: () => 1 };
  const { cache } = await explain(box, "size", { plugins: [offering("own", { size })] });
  t.regex(cache.reason, /unless the branch, the commit, git_dirty or /);
});

test("an agent's status is not called missing", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  await t.throwsAsync(explain(box, "status"), { message: /see fleetmeta list --fields status$/ });
});

test("a masked field says what masks it, and is not read", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  t.like(await explain(box, "git_sha", { plugins: [offering("own", { git_sha: false })] }), {
    definitions: [
      { effect: "masks", plugin: "own", layer: "plugin" },
      { effect: "hidden", plugin: "git" },
    ],
    reading: null,
    cache: null,
  });
});

test("it tells whether a server would watch files or ask each time, and why", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  const { stdout } = await box.cli(["explain", "git_dirty", "--json"], { cwd: "app" });
  t.is(JSON.parse(stdout).cache.mode, process.platform === "linux" ? "watch" : "always");
  t.deepEqual((await explain(box, "git_dirty", { config: { watch: false } })).cache, {
    mode: "always",
    reason: "no file watching: the watch setting is false",
  });
});

test("a plain field and a failed one are asked each time", async (t) => {
  const box = sandbox(t);
  box.write("app", {});
  const fields = {
    plain: { type: "number", read: () => 1 },
    broken: { type: "number", ttl: 60, read: () => "one" },
  };
  const options = { plugins: [offering("own", fields)] };
  t.regex((await explain(box, "plain", options)).cache.reason, /neither ttl nor watch/);
  t.regex((await explain(box, "broken", options)).cache.reason, /never kept/);
});

test("an unknown field is bad usage, unless a failed collector might have offered it", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  await t.throwsAsync(explain(box, "git_brnch"), { name: "UsageError", message: /"git_branch"/ });
  box.write("app", { ".fleetmeta.yaml": "data: [" });
  await t.throwsAsync(explain(box, "own"), { name: "Error", message: /\.fleetmeta\.yaml:1/ });
});
