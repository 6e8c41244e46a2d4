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

/** The `negotiation` of a client that speaks only revision 2026-07-28. */
export const PINNED = { pin: "2026-07-28" };

/** A request in that revision, for tests that speak it without a client. */
export function statelessRequest(id, method, params = {}, revision = PINNED.pin) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": revision,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  return { jsonrpc: "2.0", id, method, params: { ...params, _meta } };
}

/** SDK 2 for a client with a `negotiation` mode, and otherwise SDK 1. */
async function sdkFor(negotiation) {
  if (!negotiation) return { Client, StdioClientTransport, StreamableHTTPClientTransport };
  return {
    ...(await import("@modelcontextprotocol/client")),
    ...(await import("@modelcontextprotocol/client/stdio")),
  };
}

/** Starts `fleetmeta mcp` in a sandbox, and connects to it. Also takes the options of `connect`. */
export async function overStdio(t, box, { args = [], cwd = ".", env, ...options } = {}) {
  const sdk = await sdkFor(options.negotiation);
  const transport = new sdk.StdioClientTransport({
    command: process.execPath,
    args: [PROGRAM, "mcp", ...args],
    cwd: box.path(cwd),
    env: { ...box.env, ...env },
    stderr: "ignore",
  });
  return connect(t, transport, options);
}

/** Connects to the /mcp of a server's `url`. Also takes the options of `connect`. */
export async function overHttp(t, url, { token, ...options } = {}) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const endpoint = new URL(`${url}/mcp`);
  const sdk = await sdkFor(options.negotiation);
  const transport = new sdk.StreamableHTTPClientTransport(endpoint, { requestInit: { headers } });
  return connect(t, transport, options);
}

/** The SDK's client, closed with the test. Without `roots`, a list of folders, it offers none. */
export async function connect(t, transport, options = {}) {
  const { name = "test", version = "1.0.0", negotiation } = options;
  let { roots } = options;
  const sdk = await sdkFor(negotiation);
  const capabilities = roots ? { roots: { listChanged: true } } : {};
  const client = new sdk.Client(
    { name, version },
    { capabilities, versionNegotiation: { mode: negotiation } },
  );
  let rootRequests = 0;
  if (roots) {
    client.setRequestHandler(negotiation ? "roots/list" : ListRootsRequestSchema, () => {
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
      const params = { name: tool, arguments: input };
      const result = await (negotiation
        ? client.callTool(params, options)
        : client.callTool(params, undefined, options));
      if (result.isError) throw new Error(result.content[0].text);
      return result.structuredContent;
    },
    /** Changes the roots, and tells the server where the revision can. */
    setRoots(folders) {
      roots = folders;
      return negotiation === PINNED ? undefined : client.sendRootsListChanged();
    },
    /** How often the server has asked for the roots. */
    rootRequests: () => rootRequests,
  };
}
