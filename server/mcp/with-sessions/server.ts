import { McpServer, ResourceTemplate } from "@modelcontextprotocol/sdk/server/mcp.js";
import type { RequestHandlerExtra } from "@modelcontextprotocol/sdk/shared/protocol.js";
import {
  RootsListChangedNotificationSchema,
  type ServerNotification,
  type ServerRequest,
  type RequestId,
} from "@modelcontextprotocol/sdk/types.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import { messageOf } from "../../../core/base/errors.js";
import type { App } from "../../app/app.js";
import { INSTRUCTIONS, SERVER_INFO, toolsOf } from "../catalog.js";
import { Connection, type ConnectionOptions, type ClientRequest } from "../connection.js";
import { documents } from "../tools/content.js";

/** Shared: the SDK would build one for each connection, and that is most of a connection's memory. */
const jsonSchemaValidator = new AjvJsonSchemaValidator();

/** A server for one client of revision 2025-11-25 or earlier, which opens with `initialize`. */
export function createServer(app: App, options: ConnectionOptions): McpServer {
  const server = new McpServer(SERVER_INFO, { instructions: INSTRUCTIONS, jsonSchemaValidator });
  const { log } = app;
  server.server.onerror = ({ message }) => log.debug("an MCP message failed", { error: message });
  registerAll(app, server, options);
  return server;
}

type Extra = RequestHandlerExtra<ServerRequest, ServerNotification>;

/** Adds every tool and resource to a server of SDK 1 that has not connected yet. */
export function registerAll(app: App, server: McpServer, options: ConnectionOptions): void {
  const connection = new Connection(app, options);
  const roots = new Roots(connection, server);
  const requestOf = (extra: Extra): ClientRequest => ({
    client: server.server.getClientVersion(),
    signal: extra.signal,
    progressToken: extra._meta?.progressToken,
    notify: extra.sendNotification,
    folders: () => roots.folders(extra.requestId),
  });

  for (const { name, config, run } of toolsOf(app, options)) {
    server.registerTool(name, config, (input, extra) =>
      connection.answer(requestOf(extra), (call) => run(input, call)),
    );
  }
  const template = new ResourceTemplate(documents.uriTemplate, {
    list: (extra) => connection.answer(requestOf(extra), documents.list),
  });
  server.registerResource(documents.name, template, documents.config, (uri, variables, extra) =>
    connection.answer(requestOf(extra), (call) => documents.read(uri, variables, call)),
  );
}

const LIST_ROOTS_TIMEOUT_MS = 5000;

/** The folders that one client works in. They are requested on first use, and after they change. */
class Roots {
  private loading?: Promise<string[]>;

  constructor(
    private readonly connection: Connection,
    private readonly server: McpServer,
  ) {
    server.server.setNotificationHandler(RootsListChangedNotificationSchema, async () => {
      const earlier = this.loading;
      // If the roots are the fleet, reload them now, since running waits depend on them. Queue
      // behind any earlier load, so that an older response cannot overwrite a newer one.
      this.loading = connection.rootsAreFleet
        ? Promise.allSettled([earlier]).then(() => this.load())
        : undefined;
      await this.loading;
    });
  }

  folders(relatedRequestId: RequestId): Promise<string[]> {
    return (this.loading ??= this.load(relatedRequestId));
  }

  private async load(relatedRequestId?: RequestId): Promise<string[]> {
    return this.connection.useRoots(await this.request(relatedRequestId));
  }

  /** Over HTTP this is sent on the stream of the related request, which is known to be open. */
  private async request(relatedRequestId?: RequestId): Promise<{ uri: string }[]> {
    const { server } = this.server;
    if (!server.getClientCapabilities()?.roots) return [];
    try {
      const options = { relatedRequestId, timeout: LIST_ROOTS_TIMEOUT_MS };
      return (await server.listRoots(undefined, options)).roots;
    } catch (error) {
      const { log } = this.connection.app;
      log.warn("the client did not list its roots", { error: messageOf(error) });
      return [];
    }
  }
}
