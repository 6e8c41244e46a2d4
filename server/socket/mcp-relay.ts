// Passes an MCP client's messages to a server, so that this process needs no host and no watches.
import { createInterface } from "node:readline";
import { PassThrough, type Readable, type Writable } from "node:stream";
import { LineSplitter, MAX_LINE_LENGTH } from "../../core/base/lines.js";
import { unlessAborted } from "../../core/base/promises.js";
import { isRecord } from "../../core/base/records.js";
import type { App } from "../app/app.js";
import { describeClient, type ClientFlags } from "../app/client.js";
import { WAIT_SECONDS } from "../mcp/connection.js";
import { Connection, DeclinedError } from "./connection.js";
import { findServers } from "./protocol.js";

/**
 * Serves MCP over stdio, through a server for as long as one gives the same answers, and from this
 * process's own host after that. The session also moves to each host that a changed configuration brings.
 */
export async function serveSharedMcp(
  flags: ClientFlags,
  local: () => Promise<App>,
  stopping: AbortSignal,
): Promise<void> {
  const declined = new Set<string>();
  let relay: McpRelay | undefined;
  for (let server; (server = await connect(flags, declined));) {
    const { path, connection } = server;
    const running = (relay ??= new McpRelay(process.stdin, process.stdout)).run(connection);
    const reason = await unlessAborted([stopping], () => running);
    connection.close();
    if (stopping.aborted || relay.finished) return;
    // A server that only hung up may have reloaded its configuration, and can be tried again.
    if (reason instanceof DeclinedError || relay.inputEnded) declined.add(path);
  }

  relay ??= new McpRelay(process.stdin, process.stdout);
  const { serveStdio } = await import("../mcp/stdio.js");
  let app: App;
  do {
    app = await local();
    const [input, output] = [new PassThrough(), new PassThrough()];
    const relaying = relay.run(backendOver(input, output, app.disposed));
    await serveStdio(app, AbortSignal.any([stopping, app.disposed]), input, output);
    output.end();
    await relaying;
  } while (app.disposed.aborted && !stopping.aborted && !relay.finished);
}

/** The first server that admits the client, if any does. */
async function connect(flags: Parameters<typeof describeClient>[0], skipped: ReadonlySet<string>) {
  for (const path of findServers().paths.filter((each) => !skipped.has(each))) {
    const hello = { client: describeClient(flags), mcp: true };
    const connection = await Connection.open(path, hello).catch(() => undefined);
    if (connection) return { path, connection };
  }
  return undefined;
}

function backendOver(input: PassThrough, output: PassThrough, disposed: AbortSignal): Backend {
  const lines = createInterface({ input: output })[Symbol.asyncIterator]();
  return {
    expecting: false,
    send: (line) => input.write(line),
    end: () => input.end(),
    async nextLine() {
      const next = await lines.next();
      // The failures that disposal causes are no answers, and their calls will be repeated.
      if (next.done || disposed.aborted) throw new Error("the session has ended");
      return next.value;
    },
  };
}

/** Where the client's messages go: a server, or a host in this process. */
interface Backend {
  /** Set while the client awaits an answer. */
  expecting: boolean;
  send(line: string): void;
  /** The client's input has ended. */
  end(): void;
  /** Rejects once no more can come. */
  nextLine(): Promise<string>;
}

/** The id of an `initialize` request that is repeated for a new backend. The client never sees its answer. */
const REPEATED_ID = "fleetmeta-relay";
/** Making one of these calls twice could create or stop an agent twice. */
const UNREPEATABLE_TOOLS = /^(create|start|stop|restart|delete)_agent$/;

type Message = Record<string, unknown> & { params?: Record<string, unknown> };

interface PendingRequest {
  line: string;
  message: Message;
  /** A reading of `performance.now`. */
  sentAt: number;
}

/** Remembers enough of a session to carry it over to another backend when one is lost. */
class McpRelay {
  inputEnded = false;
  private backend?: Backend;
  private initialize?: Message;
  private initialized?: string;
  /** The client's requests that await an answer, by id. */
  private readonly pending = new Map<unknown, PendingRequest>();
  /** What arrived while there was no backend. */
  private readonly unsent: string[] = [];

  constructor(
    input: Readable,
    private readonly output: Writable,
  ) {
    const lines = new LineSplitter((line) => this.fromClient(line), MAX_LINE_LENGTH);
    const end = () => {
      lines.push("\n");
      this.inputEnded = true;
      this.backend?.end();
    };
    input.setEncoding("utf8").on("data", (chunk: string) => lines.push(chunk));
    input.on("end", end).on("error", end);
  }

  /** Whether the client has left, and awaits nothing. */
  get finished(): boolean {
    return this.inputEnded && this.pending.size + this.unsent.length === 0;
  }

  /** Relays until the backend ends, and gives the reason. */
  async run(backend: Backend): Promise<unknown> {
    this.backend = backend;
    this.resume(backend);
    try {
      for (;;) this.fromBackend(await backend.nextLine());
    } catch (reason) {
      this.backend = undefined;
      return reason;
    }
  }

  private resume(backend: Backend): void {
    if (this.initialize && !this.pending.has(this.initialize.id)) {
      backend.send(`${JSON.stringify({ ...this.initialize, id: REPEATED_ID })}\n`);
    }
    if (this.initialized) backend.send(`${this.initialized}\n`);
    for (const [id, request] of this.pending) {
      if (UNREPEATABLE_TOOLS.test(String(request.message.params?.name))) this.fail(id);
      else backend.send(`${lineToRepeat(request)}\n`);
    }
    for (const line of this.unsent.splice(0)) this.fromClient(line);
    backend.expecting = this.pending.size > 0;
    if (this.inputEnded) backend.end();
  }

  private fromClient(line: string): void {
    if (!this.backend) return void this.unsent.push(line);
    const message = parse(line);
    if (message.method === "initialize") this.initialize = message;
    if (message.method === "notifications/initialized") this.initialized = line;
    if (message.method === "notifications/cancelled")
      this.pending.delete(message.params?.requestId);
    if ("method" in message && "id" in message)
      this.pending.set(message.id, { line, message, sentAt: performance.now() });
    this.backend.expecting = this.pending.size > 0;
    this.backend.send(`${line}\n`);
  }

  private fromBackend(line: string): void {
    const message = parse(line);
    if (!("method" in message)) {
      if (message.id === REPEATED_ID) return;
      this.pending.delete(message.id);
    }
    if (this.backend) this.backend.expecting = this.pending.size > 0;
    this.output.write(`${line}\n`);
  }

  private fail(id: unknown): void {
    const text =
      "fleetmeta stopped or reloaded during this call, which may have begun all the same: check list_agents before trying again";
    this.fromBackend(
      JSON.stringify({
        jsonrpc: "2.0",
        id,
        result: { resultType: "complete", isError: true, content: [{ type: "text", text }] },
      }),
    );
  }
}

/** A wait that starts over keeps its deadline. */
function lineToRepeat({ line, message, sentAt }: PendingRequest): string {
  const { name, arguments: given = {} } = message.params ?? {};
  if (name !== "wait_for_agents" || !isRecord(given)) return line;
  const { timeout_seconds: seconds = WAIT_SECONDS } = given;
  if (typeof seconds !== "number" || seconds <= 0) return line;
  const left = Math.max(seconds - (performance.now() - sentAt) / 1000, 0);
  const params = { ...message.params, arguments: { ...given, timeout_seconds: left } };
  return JSON.stringify({ ...message, params });
}

/** Anything but an object is passed on as it is, for the backend to refuse. */
function parse(line: string): Message {
  try {
    const json: unknown = JSON.parse(line);
    return isRecord(json) ? json : {};
  } catch {
    return {};
  }
}
