// Revision 2026-07-28, which has no handshake and no sessions, over each transport.
import { toNodeHandler } from "@modelcontextprotocol/node";
import {
  createMcpHandler,
  McpServer,
  ProtocolError,
  ProtocolErrorCode,
  ResourceTemplate,
  type Transport,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { NotFoundError } from "../../../core/base/errors.js";
import type { App } from "../../app/app.js";
import { INSTRUCTIONS, SERVER_INFO, toolsOf } from "../catalog.js";
import {
  Connection,
  type ConnectionOptions,
  type Call,
  type ClientRequest,
} from "../connection.js";
import { documents } from "../tools/content.js";
import { senderOf, askingForRoots, Roots } from "./roots.js";

/** Older clients never get here, since SDK 2 would serve them without their sessions and roots. */
const statelessOnly = ({ log }: App) => ({
  legacy: "reject" as const,
  onerror: ({ message }: Error) => log.debug("an MCP message failed", { error: message }),
});

/** Answers each request with a server of its own. Disposing of the app ends those in progress. */
export function httpHandler(app: App, options: ConnectionOptions) {
  const handler = createMcpHandler(serverFactory(app, options), statelessOnly(app));
  app.disposed.addEventListener("abort", () => void handler.close());
  return toNodeHandler(handler);
}

export function serveTransport(
  app: App,
  options: ConnectionOptions,
  transport: Transport,
): { close(): Promise<void> } {
  return serveStdio(serverFactory(app, options), { ...statelessOnly(app), transport });
}

/** The server sends no change notifications, so a client need not hold a stream open for them. */
const CAPABILITIES = { tools: { listChanged: false }, resources: { listChanged: false } };

/** Makes servers of SDK 2: one for a client over stdio, and one for each request over HTTP. */
function serverFactory(app: App, options: ConnectionOptions): () => McpServer {
  const tools = toolsOf(app, options);
  return () => {
    const connection = new Connection(app, options);
    const roots = new Roots(connection);
    const answer = <T>(context: ServerContext, run: (call: Call) => Promise<T>) =>
      askingForRoots(
        connection.answer(
          requestOf(context, () => roots.folders(context)),
          run,
        ),
      );

    const server = new McpServer(SERVER_INFO, {
      instructions: INSTRUCTIONS,
      capabilities: CAPABILITIES,
    });
    for (const { name, config, run } of tools) {
      server.registerTool(name, config, (input, context) =>
        answer(context, (call) => run(input, call)),
      );
    }
    const template = new ResourceTemplate(documents.uriTemplate, {
      // The protocol does not let a list ask for roots.
      list: (context) =>
        connection.answer(
          requestOf(context, () => roots.lastKnown()),
          documents.list,
        ),
    });
    server.registerResource(documents.name, template, documents.config, (uri, variables, context) =>
      answer(context, (call) => documents.read(uri, variables, call)).catch(withNotFoundCode),
    );
    return server;
  };
}

function requestOf(context: ServerContext, folders: ClientRequest["folders"]): ClientRequest {
  const { mcpReq } = context;
  return {
    client: senderOf(context).client,
    signal: mcpReq.signal,
    progressToken: mcpReq._meta?.progressToken,
    notify: mcpReq.notify,
    folders,
  };
}

function withNotFoundCode(error: Error): never {
  if (!(error.cause instanceof NotFoundError)) throw error;
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, error.message);
}
