import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import type { App } from "../../app/app.js";
import { cancelledBy, type ConnectionOptions } from "../connection.js";
import { createServer } from "./server.js";

export interface SessionLimits {
  maxSessions?: number;
  sessionIdleMs?: number;
}

const MAX_SESSIONS = 1000;
const IDLE_MS = 30 * 60_000;

/** The JSON-RPC codes that the SDK's transport uses for the same errors. */
const REFUSED = -32_000;
const NO_SESSION = -32_001;

interface Session {
  transport: StreamableHTTPServerTransport;
  /** How many of its requests and streams are open. */
  open: number;
}

/**
 * The sessions of Streamable HTTP. Few clients close theirs, so an idle session expires, or is
 * evicted to make room for a new one.
 */
export class Sessions {
  private readonly sessions = new Map<string, Session>();
  /** Each idle session's expiry timer, longest idle first. */
  private readonly idle = new Map<string, NodeJS.Timeout>();

  constructor(
    private readonly app: App,
    private readonly options: ConnectionOptions & SessionLimits,
  ) {
    app.disposed.addEventListener("abort", () => {
      for (const id of this.sessions.keys()) this.end(id);
    });
  }

  /** Pass `body` if a body parser has already read the request. */
  async handle(request: IncomingMessage, response: ServerResponse, body?: unknown): Promise<void> {
    const id = request.headers["mcp-session-id"]?.toString();
    if (id === undefined) return this.initialize(request, response, body);
    const session = this.sessions.get(id);
    if (session) {
      this.keepActive(id, session, response);
      await session.transport.handleRequest(request, response, body);
    } else {
      refuse(response, 404, NO_SESSION, "Session not found; initialize again");
    }
  }

  /**
   * Handles a request without a session id. Only `initialize` is accepted, and creates a session.
   */
  private async initialize(request: IncomingMessage, response: ServerResponse, body: unknown) {
    const { maxSessions = MAX_SESSIONS } = this.options;
    if (this.sessions.size - this.idle.size >= maxSessions) {
      refuse(response, 503, REFUSED, `All ${maxSessions} sessions are in use; try later`);
      return;
    }
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessionclosed: (id) => this.remove(id),
      onsessioninitialized: (id) => {
        const session = { transport, open: 0 };
        this.sessions.set(id, session);
        // Concurrent `initialize` requests may have filled the room since the check above.
        const [oldest = id] = this.idle.keys();
        if (this.sessions.size > maxSessions) this.end(oldest);
        this.keepActive(id, session, response);
      },
    });
    // A cancelled call gets no response, so its stream would otherwise never close.
    transport.onmessage = (message) => {
      const id = cancelledBy(message);
      if (id !== undefined) transport.closeSSEStream(id);
    };
    await createServer(this.app, this.options).connect(transport);
    await transport.handleRequest(request, response, body);
  }

  /** Marks a session as active until the response closes. */
  private keepActive(id: string, session: Session, response: ServerResponse): void {
    this.cancelExpiry(id);
    session.open++;
    const release = () => {
      if (--session.open > 0 || !this.sessions.has(id)) return;
      const { sessionIdleMs = IDLE_MS } = this.options;
      this.idle.set(id, setTimeout(() => this.end(id), sessionIdleMs).unref());
    };
    if (response.closed) release();
    else response.once("close", release);
  }

  private cancelExpiry(id: string): void {
    clearTimeout(this.idle.get(id));
    this.idle.delete(id);
  }

  private remove(id: string): void {
    this.cancelExpiry(id);
    this.sessions.delete(id);
  }

  /** Closing the transport ends its streams and aborts its calls. */
  private end(id: string): void {
    void this.sessions.get(id)?.transport.close();
    this.remove(id);
  }
}

function refuse(response: ServerResponse, status: number, code: number, message: string): void {
  response
    .writeHead(status, { "Content-Type": "application/json" })
    .end(JSON.stringify({ jsonrpc: "2.0", id: null, error: { code, message } }));
}
