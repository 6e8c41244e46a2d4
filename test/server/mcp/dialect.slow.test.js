import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import { registerTools } from "fleetmeta";
import { startCoder } from "../../support/coder/index.js";
import { connect, overStdio } from "../../support/mcp.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

/** Strict mode refuses any other dialect, an unknown keyword and a reference that leads nowhere. */
const compile = (schema) => new Ajv2020({ strict: true, allowUnionTypes: true }).compile(schema);

function checkSchemas(t, tools) {
  for (const { name, inputSchema, outputSchema } of tools) {
    for (const schema of [inputSchema, outputSchema]) {
      t.notRegex(JSON.stringify(schema), /"\$schema"|"definitions"|draft-07/, name);
      t.notThrows(() => compile(schema), name);
    }
  }
}

test("the tools' schemas are JSON Schema 2020-12, and real calls fit them", async (t) => {
  const box = sandbox(t);
  const { tools, call } = await overStdio(t, box, { args: [box.repository("app")] });
  checkSchemas(t, tools);

  const calls = {
    report_status: { agent_name: "app", status: "busy", message: "Testing" },
    list_agents: { where: "status=busy" },
    show_agent: { agent_name: "app" },
    get_metadata: { fields: "git_branch" },
    show_agent_task_history: { agent_name: "app", page: 1 },
    wait_for_agents: { where: "status=busy" },
    list_content: {},
  };
  for (const [name, input] of Object.entries(calls)) {
    const { inputSchema, outputSchema } = tools.find((tool) => tool.name === name);
    const [acceptsInput, acceptsResult] = [inputSchema, outputSchema].map(compile);
    t.true(acceptsInput(input), name);
    t.false(acceptsInput({ ...input, misspelt: 1 }), name);
    t.true(acceptsResult(await call(name, input)), name);
    t.false(acceptsResult({}), name);
  }
});

test("registerTools declares the same dialect, for the management tools too", async (t) => {
  const coder = await startCoder(t);
  const config = { workspaces: [{ ...coder.entry, manage: true }] };
  const host = await sandbox(t).host({ config, env: coder.env });
  const server = new McpServer({ name: "theirs", version: "1" });
  registerTools(server, host, { manage: true });
  const [near, far] = InMemoryTransport.createLinkedPair();
  await server.connect(far);
  const { tools } = await connect(t, near);
  t.true(tools.some(({ name }) => name === "create_agent"));
  checkSchemas(t, tools);
});
