import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import { stale } from "fleetmeta/plugin";
import { fieldsPlugin, namedSource, served } from "../../support/doors.js";
import { overHttp, overStdio } from "../../support/mcp.js";
import { sandbox, valuesOf } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const namesOf = ({ agents }) => agents.map(({ name }) => name);
const connected = async (t, box, options) => overHttp(t, await served(t, box, options));

const transports = {
  stdio: (t, box) => overStdio(t, box, { args: ["app"] }),
  HTTP: (t, box) => connected(t, box, { paths: ["app"] }),
};

for (const [transport, connect] of Object.entries(transports)) {
  test(`over ${transport}, the three tools report on a real repository`, async (t) => {
    const box = sandbox(t);
    box.git(box.repository("app"), "worktree", "add", "-b", "fix-login", "../fix-login");
    const { call, client } = await connect(t, box);

    t.deepEqual(namesOf(await call("list_agents")), ["app", "fix-login"]);
    box.write("fix-login", { "new.txt": "" });
    t.like(await call("list_agents", { where: "git_dirty=true", fields: "git_untracked" }), {
      agents: [{ name: "fix-login", metadata: { git_untracked: 1 } }],
      total_count: 1,
    });
    t.like(await call("show_agent", { agent_name: "app" }), {
      agent: { name: "app", spec: null, metadata: { data: { git_branch: { value: "main" } } } },
    });
    const input = { workspace: "fix-login", fields: "git_branch" };
    const result = await client.callTool({ name: "get_metadata", arguments: input });
    t.deepEqual(valuesOf(result.structuredContent), { git_branch: "fix-login" });
    t.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
  });
}

test("every tool has flat, described parameters, an output schema and hints", async (t) => {
  const { tools, client } = await connected(t, sandbox(t));
  for (const { name, description, inputSchema, outputSchema, annotations } of tools) {
    t.truthy(description && outputSchema, name);
    t.is(typeof annotations.readOnlyHint, "boolean");
    for (const [parameter, schema] of Object.entries(inputSchema.properties)) {
      t.true(["string", "boolean", "number", "integer"].includes(schema.type), parameter);
      t.truthy(schema.description, `${name}: ${parameter}`);
    }
  }
  const parameters = Object.fromEntries(
    tools.map(({ name, inputSchema }) => [name, Object.keys(inputSchema.properties).join()]),
  );
  t.like(parameters, {
    get_metadata: "agent_name,workspace,fields,force_refresh",
    list_agents: "fields,where,force_refresh,status_filter,project_filter",
    show_agent: "agent_name,workspace,fields,force_refresh",
  });
  const mentioned = client.getInstructions().match(/\b(get|list|show|wait|report)_\w+/g);
  t.deepEqual(
    mentioned.filter((name) => !(name in parameters)),
    [],
  );
});

test("the filters combine with where, and a project's name stays one value", async (t) => {
  const box = sandbox(t);
  const paths = ["a,b|c", "null", "other"].map((name) => box.repository(name));
  const { call } = await connected(t, box, { paths: [...paths, box.write("plain", {})] });
  const list = async (input) => namesOf(await call("list_agents", input));
  t.deepEqual(await list({ project_filter: "a,b|c" }), ["a,b|c"]);
  t.deepEqual(await list({ project_filter: "null" }), ["null"]);
  t.deepEqual(await list({ status_filter: "busy" }), []);
  t.deepEqual(await list({ status_filter: "unknown", where: "name=other|plain" }), [
    "other",
    "plain",
  ]);
  t.deepEqual(await list({ project_filter: "other", where: "name!=other" }), []);
});

test("a wrong request is an error result that names its cause", async (t) => {
  const box = sandbox(t);
  const { call } = await connected(t, box, { paths: [box.write("a", {})] });
  const cases = [
    ["list_agents", { status_filter: "sleepy" }, /busy.*status_filter/s],
    ["list_agents", { status: "busy" }, /Unrecognized key.*status/],
    ["list_agents", { where: "status" }, /Cannot read the condition/],
    ["list_agents", { force_refresh: "no" }, /force_refresh/],
    ["show_agent", { agent_name: "" }, /agent_name/],
    ["show_agent", { agent_name: "nobody" }, /^Workspace 'nobody' not found$/],
    ["get_metadata", { workspace: box.path("a") }, /not found$/],
    ["get_metadata", { workspace: { path: "." } }, /workspace/],
  ];
  for (const [tool, input, message] of cases) await t.throwsAsync(call(tool, input), { message });
});

test("an unexpected failure reaches the client without secrets", async (t) => {
  const box = sandbox(t);
  const history = () => Promise.reject(new Error("refused hunter2hunter2"));
  const { call } = await connected(t, box, {
    plugins: [namedSource(box.dir, { history })],
    config: { workspaces: [{ named: ["a"] }] },
    env: { SOME_TOKEN: "hunter2hunter2" },
  });
  await t.throwsAsync(call("show_agent_task_history", { agent_name: "a" }), {
    message: "refused [secret]",
  });
});

test("force_refresh bypasses the cache in every tool", async (t) => {
  const box = sandbox(t);
  let reads = 0;
  const plugins = [fieldsPlugin({ count: () => ++reads }, { ttl: 600 })];
  const { call } = await connected(t, box, { paths: [box.write("a", {})], plugins });
  const inputs = { list_agents: {}, show_agent: { agent_name: "a" }, get_metadata: {} };
  for (const [tool, input] of Object.entries(inputs)) {
    await call(tool, input);
    await call(tool, { ...input, force_refresh: true });
  }
  t.is(reads, 4);
});

test("a list reports its progress to a client that asks", async (t) => {
  const box = sandbox(t);
  const { call } = await connected(t, box, { paths: [box.write("a", {}), box.write("b", {})] });
  const seen = [];
  await call("list_agents", {}, { onprogress: (step) => seen.push(step) });
  t.like(seen[0], { progress: 1, total: 2 });
});

test("output schemas take failed and stale values and later keys, but no wrong type", async (t) => {
  const box = sandbox(t);
  const plugins = [
    fieldsPlugin({
      nested: () => ({ list: [1, null] }),
      failed: () => Promise.reject(new Error("no luck")),
      old: () => stale(1, new Date(0), "offline"),
    }),
  ];
  const { call, tools } = await connected(t, box, { paths: [box.repository("app")], plugins });
  await call("report_status", { agent_name: "app", status: "waiting", message: "Which one?" });
  const { agent } = await call("show_agent", { agent_name: "app" });
  const { old, failed, attention } = agent.metadata.data;
  t.truthy(agent.status_since && old.stale_since && failed.error && attention.schema.values);

  const { outputSchema } = tools.find(({ name }) => name === "show_agent");
  const check = new AjvJsonSchemaValidator().getValidator(outputSchema);
  t.true(check({ agent: { ...agent, added_later: 1 }, added_later: 1 }).valid);
  t.false(check({ agent: { ...agent, name: 1 } }).valid);
  t.false(check({}).valid);
  t.notRegex(
    JSON.stringify(tools.map((tool) => tool.outputSchema)),
    /"additionalProperties":false/,
  );
});
