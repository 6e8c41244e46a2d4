import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  ErrorCode,
  JSONRPCMessageSchema,
  RequestIdSchema,
  type JSONRPCMessage,
  type RequestId,
} from "@modelcontextprotocol/sdk/types.js";
import { formatBytes } from "../../core/base/format.js";
import { LineSplitter, MAX_LINE_LENGTH } from "../../core/base/lines.js";
import type { App } from "../app/app.js";
import { cancelledBy } from "./connection.js";

const OPTIONS = { mayManage: true, onlyClient: true };
/** From revision 2026-07-28, every request has this key in its `_meta`. */
const REVISION_KEY = "io.modelcontextprotocol/protocolVersion";
/** How long pending requests may still run after the input ends. */
const SHUTDOWN_GRACE_MS = 3000;

/**
 * Serves one client over a pair of streams, until it closes either or `stopping` aborts. Each message
 * goes to the SDK for its revision, since a client may try the stateless one and then fall back.
 */
export async function serveStdio(
  app: App,
  stopping: AbortSignal,
  input: Readable,
  output: Writable,
): Promise<void> {
  const transport = new LineTransport(input, output);
  const withSession = new Channel(transport, async (channel) => {
    const server = (await import("./with-sessions/server.js")).createServer(app, OPTIONS);
    await server.connect(channel);
    return server;
  });
  const stateless = new Channel(transport, async (channel) =>
    (await import("./stateless/server.js")).serveTransport(app, OPTIONS, channel),
  );

  const ended = new Promise<void>((resolve, reject) => {
    transport.onclose = resolve;
    transport.onmessage = (message) => {
      // A cancellation need not say which revision its request was in.
      const receivers =
        cancelledBy(message) === undefined
          ? [isStateless(message) ? stateless : withSession]
          : [withSession, stateless].filter(({ hasServer }) => hasServer);
      for (const channel of receivers) channel.deliver(message).catch(reject);
    };
  });
  await transport.start();
  try {
    if (!stopping.aborted) await Promise.race([ended, once(stopping, "abort")]);
  } finally {
    await Promise.allSettled([withSession.closeServer(), stateless.closeServer()]);
    await transport.close();
  }
}

function isStateless(message: JSONRPCMessage): boolean {
  return "method" in message && message.params?._meta?.[REVISION_KEY] !== undefined;
}

interface Server {
  close(): Promise<void>;
}

/** One server's share of a transport. The server is started by the first message for it. */
class Channel implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  private server?: Promise<Server>;

  constructor(
    private readonly shared: Transport,
    private readonly startServer: (channel: Channel) => Promise<Server>,
  ) {}

  get hasServer(): boolean {
    return this.server !== undefined;
  }

  /** Messages reach the server in the order of the calls. */
  async deliver(message: JSONRPCMessage): Promise<void> {
    await (this.server ??= this.startServer(this));
    this.onmessage?.(message);
  }

  async closeServer(): Promise<void> {
    await (await this.server)?.close();
  }

  start(): Promise<void> {
    return Promise.resolve();
  }

  send(message: JSONRPCMessage): Promise<void> {
    return this.shared.send(message);
  }

  close(): Promise<void> {
    this.onclose?.();
    return Promise.resolve();
  }
}

/**
 * MCP's stdio transport. The SDK's own does not respond to a malformed message, stops at an
 * oversized one, and does not notice the end of its input.
 */
class LineTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: () => void;
  private readonly lines = new LineSplitter((line) => this.receive(line), MAX_LINE_LENGTH);
  private readonly pending = new Set<unknown>();
  /** Set once the input has ended. */
  private closeTimer?: NodeJS.Timeout;
  private closed = false;

  constructor(
    private readonly input: Readable,
    private readonly output: Writable,
  ) {}

  start(): Promise<void> {
    const close = () => void this.close();
    this.output.on("error", close);
    this.input.setEncoding("utf8").on("error", close);
    this.input.on("data", (chunk: string) => this.lines.push(chunk));
    this.input.on("end", () => {
      this.lines.push("\n");
      this.closeTimer = setTimeout(close, this.pending.size > 0 ? SHUTDOWN_GRACE_MS : 0);
    });
    return Promise.resolve();
  }

  async send(message: JSONRPCMessage): Promise<void> {
    await this.write(message);
    if (!("method" in message)) this.pending.delete(message.id);
    if (this.closeTimer && this.pending.size === 0) await this.close();
  }

  close(): Promise<void> {
    if (!this.closed) {
      this.closed = true;
      clearTimeout(this.closeTimer);
      this.input.destroy();
      this.onclose?.();
    }
    return Promise.resolve();
  }

  private receive(line: string): void {
    const message = parseLine(line);
    if ("errorResponse" in message) {
      void this.write(message.errorResponse);
      return;
    }
    if ("method" in message && "id" in message) this.pending.add(message.id);
    else this.pending.delete(cancelledBy(message));
    this.onmessage?.(message);
  }

  private write(message: object): Promise<unknown> {
    return new Promise((resolve) => this.output.write(`${JSON.stringify(message)}\n`, resolve));
  }
}

function parseLine(line: string): JSONRPCMessage | { errorResponse: object } {
  const refuse = (code: ErrorCode, message: string, id: RequestId | null = null) => ({
    errorResponse: { jsonrpc: "2.0", id, error: { code, message } },
  });
  if (line.length > MAX_LINE_LENGTH) {
    return refuse(
      ErrorCode.InvalidRequest,
      `Invalid request: longer than ${formatBytes(MAX_LINE_LENGTH)}`,
    );
  }
  let json: unknown;
  try {
    json = JSON.parse(line.trim());
  } catch {
    return refuse(ErrorCode.ParseError, "Parse error: not JSON");
  }
  const { data: message } = JSONRPCMessageSchema.safeParse(json);
  if (message) return message;
  const { data: id } = RequestIdSchema.safeParse((json as { id?: unknown } | null)?.id);
  return refuse(ErrorCode.InvalidRequest, "Invalid request: not a JSON-RPC message", id);
}
