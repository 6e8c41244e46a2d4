import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { registerTools } from "fleetmeta";
import { startCoder } from "../../support/coder/index.js";
import { connect } from "../../support/mcp.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

async function clientOf(t, host, toolOptions, clientOptions) {
  const server = new McpServer({ name: "theirs", version: "1" });
  registerTools(server, host, toolOptions);
  const [near, far] = InMemoryTransport.createLinkedPair();
  await server.connect(far);
  return connect(t, near, clientOptions);
}

test("the tools that manage agents are left out unless asked for", async (t) => {
  const coder = await startCoder(t);
  const config = { workspaces: [{ ...coder.entry, manage: true }] };
  const host = await sandbox(t).host({ config, env: coder.env });
  const offersDelete = ({ tools }) => tools.some(({ name }) => name === "delete_agent");
  t.false(offersDelete(await clientOf(t, host)));
  t.true(offersDelete(await clientOf(t, host, { manage: true })));
});

test("a client's roots leave an embedded host's fleet as it is", async (t) => {
  const box = sandbox(t);
  const host = await box.host({ cwd: box.repository("a") });
  const { call } = await clientOf(t, host, {}, { roots: [box.write("b", {})] });
  await call("get_metadata");
  t.like(await call("list_agents"), { agents: [{ name: "a" }], total_count: 1 });
});

test("a server that outlives its host says so", async (t) => {
  const host = await sandbox(t).host();
  const { call } = await clientOf(t, host);
  await host.dispose();
  await t.throwsAsync(call("list_agents"), { message: "fleetmeta has shut down" });
});
