// An MCP server over stdio, with fleetmeta's tools and one of its own: node mcp.js [PATH...]
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { createHost, registerTools } from "fleetmeta";

const host = await createHost({ paths: process.argv.slice(2) });

const server = new McpServer({ name: "team-tools", version: "1.0.0" });
registerTools(server, host);
server.registerTool("stand_up", { description: "One line for each agent" }, async () => {
  const { agents } = await host.listAgents();
  const lines = agents.map(
    ({ name, status, current_task }) => `${name}: ${current_task ?? status}`,
  );
  return { content: [{ type: "text", text: lines.join("\n") }] };
});

await server.connect(new StdioServerTransport());
process.stdin.once("end", () => host.dispose());
