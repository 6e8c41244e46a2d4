import { startCoder } from "../../support/coder/index.js";
import { fieldsPlugin, namedSource, served } from "../../support/doors.js";
import { overHttp } from "../../support/mcp.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const MISSING = { message: /^Missing parameter: workspace or agent_name/ };

test("a workspace is named by agent_name or workspace, or is the caller's own", async (t) => {
  const box = sandbox(t);
  const plugins = [fieldsPlugin({ own: ({ name }) => name })];
  box.write("guides/who", { "a.md.mustache": "{{metadata.own}}" });
  const content = { root: "guides", categories: { who: { dir: "who", patterns: ["*.md"] } } };
  const paths = [box.write("a", {}), box.write("b", {})];
  const url = await served(t, box, { paths, plugins, config: { content } });
  const { call } = await overHttp(t, url, { roots: [box.path("a")] });

  const cases = [
    [{}, "a"],
    [{ agent_name: "b" }, "b"],
    [{ workspace: "a" }, "a"],
    [{ workspace: "b" }, "b"],
    [{ agent_name: "b", workspace: "b" }, "b"],
  ];
  for (const [named, name] of cases) {
    const answers = [
      (await call("report_status", { ...named, status: "busy", message: name })).agent_name,
      (await call("show_agent", named)).agent.name,
      (await call("get_metadata", named)).data.own.value,
      (await call("show_agent_task_history", named)).tasks[0].message,
      (await call("get_content", { ...named, expression: "who" })).content,
    ];
    t.deepEqual(new Set(answers), new Set([name]));
  }
  await t.throwsAsync(call("show_agent", { agent_name: "a", workspace: "b" }), {
    message: /differ/,
  });
});

test("a client that works elsewhere can read the only workspace, but must name it to report", async (t) => {
  const box = sandbox(t);
  const url = await served(t, box, { paths: [box.write("a", {})] });
  const elsewhere = await overHttp(t, url, { roots: [box.write("notes", {})] });
  t.like(await elsewhere.call("show_agent"), { agent: { name: "a" } });
  await t.throwsAsync(elsewhere.call("report_status", { status: "idle" }), MISSING);
  const rootless = await overHttp(t, url);
  t.like(await rootless.call("report_status", { status: "idle" }), { agent_name: "a" });
});

test("every tool takes both names and describes its defaults, and none that manages has a default", async (t) => {
  const coder = await startCoder(t);
  const box = sandbox(t);
  const config = { workspaces: [box.write("own", {}), { ...coder.entry, manage: true }] };
  const token = "a-token-for-the-test";
  const url = await served(t, box, { config, env: { ...coder.env, FLEETMETA_TOKEN: token } });
  const { call, tools } = await overHttp(t, url, { token, roots: [box.path("own")] });
  for (const { name, inputSchema } of tools) {
    const { properties } = inputSchema;
    t.is("agent_name" in properties, "workspace" in properties, name);
    for (const { default: value = "", description } of Object.values(properties)) {
      t.true(description.includes(String(value)), description);
    }
  }
  for (const tool of ["start_agent", "stop_agent", "restart_agent", "delete_agent"]) {
    await t.throwsAsync(call(tool), MISSING);
    await t.throwsAsync(call(tool, { workspace: "nobody" }), { message: /'nobody' not found/ });
  }
});

test("with fields, show_agent and wait_for_agents answer in a few hundred bytes", async (t) => {
  const box = sandbox(t);
  const { call } = await overHttp(t, await served(t, box, { paths: [box.repository("app")] }));
  await call("report_status", { status: "waiting", message: "Which provider?" });
  const fields = "attention,attention_reason";

  const shown = await call("show_agent", { fields });
  t.deepEqual(shown.agent.metadata.data, {
    attention: { value: "needs_input" },
    attention_reason: { value: "Which provider?" },
  });
  const first = await call("wait_for_agents", { fields });
  t.deepEqual(first.agents[0].metadata, {
    attention: "needs_input",
    attention_reason: "Which provider?",
  });
  for (const answer of [shown, first]) t.true(JSON.stringify(answer).length < 800);
  t.like(await call("wait_for_agents", { since: first.cursor, timeout_seconds: 0 }), {
    total_count: 0,
    timed_out: true,
  });
  await t.throwsAsync(call("show_agent", { fields: "atention" }), { message: /did you mean/ });
});

test("with fields, show_agent reads no other, keeps a failure, and leaves out the specification", async (t) => {
  const box = sandbox(t);
  let reads = 0;
  const plugins = [
    namedSource(box.dir, { details: () => ({ spec: "A long prompt" }) }),
    fieldsPlugin({ failed: () => Promise.reject(new Error("no luck")), other: () => ++reads }),
  ];
  const config = { workspaces: [{ named: ["a"] }] };
  const { call } = await overHttp(t, await served(t, box, { plugins, config }));
  const { agent } = await call("show_agent", { fields: "failed" });
  t.deepEqual(agent.metadata.data, { failed: { value: null, error: "no luck" } });
  t.deepEqual([reads, "spec" in agent], [0, false]);
  t.is((await call("show_agent")).agent.spec, "A long prompt");
});
