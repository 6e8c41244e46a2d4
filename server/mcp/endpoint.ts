import type { IncomingMessage, ServerResponse } from "node:http";
import type { App } from "../app/app.js";
import type { ConnectionOptions } from "./connection.js";
import type { SessionLimits } from "./with-sessions/sessions.js";

const FIRST_STATELESS_REVISION = "2026-07-28";

interface Handler {
  /** Pass `body` if a body parser has already read the request. */
  handle(request: IncomingMessage, response: ServerResponse, body?: unknown): Promise<void>;
}

/** Streamable HTTP in every revision. The SDKs are large, so each loads with its first client. */
export class McpEndpoint implements Handler {
  private withSessions?: Promise<Handler>;
  private stateless?: Promise<Handler>;

  constructor(
    private readonly app: App,
    private readonly options: ConnectionOptions & SessionLimits,
  ) {}

  async handle(request: IncomingMessage, response: ServerResponse, body?: unknown): Promise<void> {
    const handler = isStateless(request)
      ? (this.stateless ??= this.loadStateless())
      : (this.withSessions ??= this.loadWithSessions());
    await (await handler).handle(request, response, body);
  }

  private async loadWithSessions(): Promise<Handler> {
    const { Sessions } = await import("./with-sessions/sessions.js");
    return new Sessions(this.app, this.options);
  }

  private async loadStateless(): Promise<Handler> {
    const { httpHandler } = await import("./stateless/server.js");
    return { handle: httpHandler(this.app, this.options) };
  }
}

/**
 * A stateless request must carry its revision and its method in headers, so the body can stay unread.
 * With just one of them, or an unknown revision, SDK 2 gives the error that such a client expects.
 */
function isStateless({ headers }: IncomingMessage): boolean {
  const { "mcp-protocol-version": revision = "", "mcp-method": method } = headers;
  if (String(revision) >= FIRST_STATELESS_REVISION) return true;
  return method !== undefined && method !== "initialize" && !("mcp-session-id" in headers);
}
