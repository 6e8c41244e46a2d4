import * as fleetmeta from "fleetmeta";
import { fieldsPlugin } from "../../support/doors.js";
import { sandbox, valuesOf } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

test("the entry point exports three functions, and a host only its methods", async (t) => {
  t.deepEqual(Object.keys(fleetmeta), ["createHost", "koaMiddleware", "registerTools"]);
  const host = await sandbox(t).host();
  t.is(Object.getPrototypeOf(host), Object.prototype);
  t.true(Reflect.ownKeys(host).every((key) => typeof host[key] === "function"));
});

test("a host lists, shows and gives metadata", async (t) => {
  const box = sandbox(t);
  const host = await box.host({ paths: [box.repository("app")] });
  t.like(await host.listAgents({ where: "git_dirty=false" }), { agents: [{ name: "app" }] });
  t.like(await host.showAgent("app"), { metadata: { data: { git_branch: { value: "main" } } } });
  const metadata = await host.getMetadata("app", { fields: ["git_branch"] });
  t.deepEqual(valuesOf(metadata), { git_branch: "main" });
});

test("a host takes a report, wakes who waits for it, and keeps its history", async (t) => {
  const box = sandbox(t);
  const host = await box.host({ paths: [box.write("a", {})] });
  t.like(await host.waitForAgents("status=waiting", { timeoutMs: 0 }), { timed_out: true });
  const waiting = host.waitForAgents("status=waiting");
  await host.reportStatus("a", "waiting", "Which database?");
  t.like(await waiting, { agents: [{ name: "a" }], timed_out: false });
  t.like(await host.showTaskHistory("a", { pageSize: 1 }), {
    tasks: [{ message: "Which database?" }],
    page_size: 1,
  });
  await t.throwsAsync(host.reportStatus("a", "asleep"), { name: "UsageError" });
  await t.throwsAsync(host.showTaskHistory("a", { page: 1.5 }), { name: "UsageError" });
});

test("a wait rejects when its signal aborts or its host is disposed of", async (t) => {
  const host = await sandbox(t).host();
  await t.throwsAsync(host.waitForAgents("status=busy", { signal: AbortSignal.timeout(50) }));
  await Promise.all([t.throwsAsync(host.waitForAgents("status=busy")), host.dispose()]);
});

test("a host renders guidance for a workspace and a client", async (t) => {
  const box = sandbox(t);
  box.write("guides/rules", { "a.md.mustache": "{{agent.name}} is on {{metadata.git_branch}}" });
  const content = { root: "guides", categories: { rules: { dir: "rules", patterns: ["*.md"] } } };
  const host = await box.host({ paths: [box.repository("app")], config: { content } });
  t.like(await host.listContent(), { files: [{ name: "rules/a.md" }] });
  const options = { workspace: "app", client: { name: "bot", version: "1" } };
  t.like(await host.getContent("rules", options), { content: "bot is on main" });
  t.like(await host.getContent("rules", { ...options, pattern: "b*" }), { content: "" });
});

test("changing an answer does not change the next one", async (t) => {
  const box = sandbox(t);
  const host = await box.host({ paths: [box.repository("app")] });
  (await host.listAgents()).agents.pop();
  t.is((await host.listAgents()).agents.length, 1);
});

test("errors are told apart by name", async (t) => {
  const box = sandbox(t);
  await t.throwsAsync(box.host({ config: { version: 2 } }), { name: "ConfigError" });
  const host = await box.host();
  await t.throwsAsync(host.showAgent("nobody"), { name: "NotFoundError" });
  await t.throwsAsync(host.getMetadata({ path: box.dir }), { name: "UsageError" });
  await host.dispose();
  await t.throwsAsync(host.listAgents(), { name: "UsageError", message: /disposed of/ });
});

test("two hosts share no plugin, cache or environment, and outlive each other", async (t) => {
  const box = sandbox(t);
  const paths = [box.write("a", {})];
  const colour = async (workspace) => (await workspace.exec("printenv", ["COLOUR"])).stdout.trim();
  const plugins = [fieldsPlugin({ colour }, { ttl: 600 })];
  const red = await box.host({ paths, plugins, env: { COLOUR: "red" } });
  const blue = await box.host({ paths, plugins, env: { COLOUR: "blue" } });
  const bare = await box.host({ paths });
  const answers = await Promise.all([red, blue, bare].map((host) => host.getMetadata("a")));
  t.deepEqual(answers.map(valuesOf), [{ colour: "red" }, { colour: "blue" }, {}]);

  await red.dispose();
  t.deepEqual(valuesOf(await blue.getMetadata("a", { forceRefresh: true })), { colour: "blue" });
});

test("a wrong or misspelt argument is refused by name, and never ignored", async (t) => {
  const box = sandbox(t);
  const host = await box.host({ paths: [box.write("a", {})] });
  const cases = [
    [() => box.host({ paths: "a" }), /array.*paths/s],
    [() => box.host({ trust: "false" }), /boolean.*trust/s],
    [() => host.listAgents({ filter: "status=busy" }), /filter/],
    [() => host.listAgents({ fields: "git_branch" }), /array.*fields/s],
    [() => host.waitForAgents(""), /needs a condition/],
    [() => host.waitForAgents("status=busy", { timeout: 1 }), /timeout/],
    [() => host.reportStatus("a", "busy", 5), /message/],
    [() => host.getContent(), /expression/],
    [() => host.listContent({ workspace: { path: box.dir } }), /name or id/],
  ];
  for (const [call, message] of cases) await t.throwsAsync(call, { name: "UsageError", message });
});

test("an environment need not be a plain object, as process.env is not", async (t) => {
  const box = sandbox(t);
  const env = Object.assign(new (class Variables {})(), box.env);
  const host = await fleetmeta.createHost({ env, cwd: box.dir, paths: [box.write("a", {})] });
  t.teardown(() => host.dispose());
  t.like(await host.listAgents(), { total_count: 1 });
});
