import { ResourceTemplate, type McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import type { RequestHandlerExtra } from "@modelcontextprotocol/sdk/shared/protocol.js";
import type { ServerNotification, ServerRequest } from "@modelcontextprotocol/sdk/types.js";
import type { App } from "../../app/app.js";
import { toolsOf } from "../catalog.js";
import { Connection, type ClientRequest, type ConnectionOptions } from "../connection.js";
import { documents } from "../tools/content.js";
import { Roots } from "./roots.js";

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
