// Coder's MCP endpoint, as far as `coder_workspace_bash` goes.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { refuse } from "./rest.js";

const TOOL = "coder_workspace_bash";

/**
 * `state.era` is `old` (sessions; a tool's failure is a JSON-RPC error), `new` (stateless; it is a
 * result) or `off`. `enter` gives the options to spawn with in a workspace.
 */
export function mcpEndpoint(state, enter) {
  const methods = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "Coder", version: "1" },
    }),
    "tools/list": () => ({ tools: [{ name: TOOL, inputSchema: { type: "object" } }] }),
    "tools/call": async ({ arguments: { workspace, command, timeout_ms = 60_000 } }) => {
      state.calls.push(workspace);
      state.commands.push(command);
      return said(JSON.stringify(await run(command, timeout_ms, enter(workspace))));
    },
  };

  return async (ctx) => {
    if (state.era === "off") refuse(403, "MCP server HTTP functionality requires an experiment.");
    if (ctx.method !== "POST") refuse(405, "Method not allowed.");
    const { id, method, params } = ctx.state.body;
    if (state.era === "old" && method === "initialize") {
      state.session = randomUUID();
      ctx.set("Mcp-Session-Id", state.session);
    } else if (state.era === "old" && ctx.get("Mcp-Session-Id") !== state.session) {
      refuse(404, "Session terminated.");
    }
    if (id === undefined) return void (ctx.status = 202);
    try {
      ctx.body = { jsonrpc: "2.0", id, result: await methods[method](params) };
    } catch ({ message }) {
      const failure =
        state.era === "old"
          ? { error: { code: -32603, message } }
          : { result: { ...said(message), isError: true } };
      ctx.body = { jsonrpc: "2.0", id, ...failure };
    }
  };
}

const said = (words) => ({ content: [{ type: "text", text: words }] });

/** No input, merged and trimmed output, and 124 after the time limit. */
async function run(command, timeout, options) {
  const stdio = ["ignore", "pipe", "ignore"];
  const child = spawn("sh", ["-c", `exec 2>&1; ${command}`], { ...options, stdio, timeout });
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, "exit")]);
  if (code !== null) return { output: output.trim(), exit_code: code };
  return { output: `${output.trim()}\nCommand canceled due to timeout`, exit_code: 124 };
}
