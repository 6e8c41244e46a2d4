import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import * as z from "zod";
import { hasStatus, quote, type Deployment } from "./deployment.js";

const ENDPOINT = "/api/experimental/mcp/http";
const TOOL = "coder_workspace_bash";

/** Coder ends any call after five minutes. */
const CALL_LIMIT_MS = 5 * 60_000;

const resultShape = z.object({
  isError: z.boolean().optional(),
  content: z.tuple([z.object({ text: z.string() })], z.unknown()),
});
const outputShape = z.object({ output: z.string() });

/**
 * Coder's `coder_workspace_bash`. One MCP session serves every workspace, because the endpoint has
 * one rate limit for them all. The session holds no connection, to Coder or to a workspace.
 */
export class BashTool {
  private session?: Promise<Client>;
  private readonly clients = new Set<Client>();

  constructor(
    private readonly deployment: Deployment,
    private readonly version: string,
  ) {}

  /** Gives the command's output, with both streams merged. It starts a workspace that is stopped. */
  async run(
    workspace: string,
    command: string,
    { signal, timeout }: { signal: AbortSignal; timeout: number },
  ): Promise<string> {
    const timeout_ms = Math.ceil(Math.min(timeout, CALL_LIMIT_MS));
    const call = { name: TOOL, arguments: { workspace, command, timeout_ms } };
    const result = await this.use((client) =>
      client.callTool(call, undefined, { signal, timeout: CALL_LIMIT_MS }),
    );
    const { isError, content } = resultShape.parse(result);
    if (isError) throw new Error(`${TOOL} failed: ${quote(content[0].text)}`);
    return outputShape.parse(JSON.parse(content[0].text)).output;
  }

  /** For `fleetmeta doctor`: returns a message if the tool is available, and rejects otherwise. */
  async probe(signal: AbortSignal): Promise<string> {
    const { tools } = await this.use((client) => client.listTools(undefined, { signal }));
    if (tools.some(({ name }) => name === TOOL)) return `${TOOL} is on offer`;
    throw new Error(`Coder's MCP endpoint does not offer ${TOOL}; use transport: ssh`);
  }

  async dispose(): Promise<void> {
    await Promise.all([...this.clients].map((client) => client.close()));
  }

  /**
   * Runs `act` in the session. A 404 means that it expired and nothing ran, so one retry is safe.
   */
  private async use<T>(act: (client: Client) => Promise<T>, retry = true): Promise<T> {
    const session = (this.session ??= this.connect());
    const client = await session;
    try {
      return await act(client);
    } catch (error) {
      if (!retry || !hasStatus(error, 404)) throw error;
      if (this.session === session) this.session = undefined;
      return this.use(act, false);
    }
  }

  private async connect(): Promise<Client> {
    const { deployment } = this;
    const client = new Client({ name: "fleetmeta", version: this.version });
    const transport = new StreamableHTTPClientTransport(new URL(deployment.url + ENDPOINT), {
      // Refuse the client's GET, which would open a long-lived notification stream.
      fetch: async (_url, init = {}) =>
        init.method === "GET"
          ? new Response(null, { status: 405 })
          : deployment.send(ENDPOINT, init),
    });
    this.clients.add(client);
    try {
      await client.connect(transport);
      return client;
    } catch (error) {
      this.session = undefined;
      this.clients.delete(client);
      if (!hasStatus(error, 403, 404)) throw error;
      throw new Error(
        "Coder's MCP endpoint is off; enable the mcp-server-http experiment and the OAuth2 provider, or use transport: ssh",
        { cause: error },
      );
    }
  }
}
