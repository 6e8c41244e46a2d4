import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { PROGRAM } from "./sandbox.js";

/** The first message, for tests that speak the protocol without a client. */
export const INITIALIZE = {
  jsonrpc: "2.0",
  id: 1,
  method: "initialize",
  params: {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "test", version: "1" },
  },
};

/** Starts `fleetmeta mcp` in a sandbox, and connects to it. Also takes the options of `connect`. */
export function overStdio(t, box, { args = [], cwd = ".", env, ...options } = {}) {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [PROGRAM, "mcp", ...args],
    cwd: box.path(cwd),
    env: { ...box.env, ...env },
    stderr: "ignore",
  });
  return connect(t, transport, options);
}

/** Connects to the /mcp of a server's `url`. Also takes the options of `connect`. */
export function overHttp(t, url, { token, ...options } = {}) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const endpoint = new URL(`${url}/mcp`);
  const transport = new StreamableHTTPClientTransport(endpoint, { requestInit: { headers } });
  return connect(t, transport, options);
}

/** The SDK's client, closed with the test. Without `roots`, a list of folders, it offers none. */
export async function connect(t, transport, { name = "test", version = "1.0.0", roots } = {}) {
  const capabilities = roots ? { roots: { listChanged: true } } : {};
  const client = new Client({ name, version }, { capabilities });
  let rootRequests = 0;
  if (roots) {
    client.setRequestHandler(ListRootsRequestSchema, () => {
      rootRequests++;
      return { roots: roots.map((folder) => ({ uri: pathToFileURL(folder).href })) };
    });
  }
  t.teardown(() => client.close());
  await client.connect(transport);
  // Once it has listed the tools, the client checks every result against its output schema.
  const { tools } = await client.listTools();

  return {
    client,
    transport,
    tools,
    /** A tool's structured result; an error result rejects. `options` has `signal` and `onprogress`. */
    async call(tool, input = {}, options = {}) {
      const result = await client.callTool({ name: tool, arguments: input }, undefined, options);
      if (result.isError) throw new Error(result.content[0].text);
      return result.structuredContent;
    },
    /** Changes the roots, and tells the server. */
    setRoots(folders) {
      roots = folders;
      return client.sendRootsListChanged();
    },
    /** How often the server has asked for the roots. */
    rootRequests: () => rootRequests,
  };
}
