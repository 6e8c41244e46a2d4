// The list and its changes, as server-sent events.
import { once } from "node:events";
import type { Context } from "koa";
import { difference } from "../../../core/shapes/difference.js";
import { listChangeShape, type AgentList } from "../../../core/shapes/fleet.js";
import { operationRoute } from "../route.js";

const EVENT_STREAM = "text/event-stream";
/** Keeps proxies from closing an idle stream, and lets a client detect a dead connection. */
const HEARTBEAT_MS = 10_000;

export const eventsRoute = operationRoute("follow", {
  path: "/events",
  methods: ["GET"],
  id: "followAgents",
  summary: "A `snapshot` event with every agent, then `change` events with those that changed",
  type: EVENT_STREAM,
  output: listChangeShape,
  async handle({ app, input, ctx }) {
    // The headers go out with the first list, so that a bad query can still get a 400.
    const stream = new EventStream(ctx, app.disposed);
    let sent: AgentList | undefined;
    for await (const list of app.operations.follow(input, { signal: stream.signal })) {
      if (sent) stream.send("change", difference(sent, list));
      else stream.send("snapshot", list);
      sent = list;
      await stream.drained();
    }
    stream.end();
  },
});

/** A response of server-sent events. */
class EventStream {
  private readonly ending = new AbortController();
  /** Aborts when the stream ends, the client disconnects or the app is disposed of. */
  readonly signal: AbortSignal = this.ending.signal;
  private readonly response: Context["res"];

  constructor(ctx: Context, disposed: AbortSignal) {
    ctx.respond = false;
    this.response = ctx.res;
    const abort = () => this.ending.abort();
    this.response.once("close", abort);
    disposed.addEventListener("abort", abort, { signal: this.signal });
    if (this.response.closed || disposed.aborted) abort();
  }

  /** Sends the headers and starts the heartbeat, unless that has been done. */
  private open(): void {
    if (this.response.headersSent || this.signal.aborted) return;
    this.response.writeHead(200, {
      "Content-Type": EVENT_STREAM,
      "Cache-Control": "no-store, no-transform",
      "X-Accel-Buffering": "no",
    });
    this.response.flushHeaders();
    const heartbeat = setInterval(() => this.response.write(":\n\n"), HEARTBEAT_MS);
    this.signal.addEventListener("abort", () => clearInterval(heartbeat));
  }

  send(name: string, data: object): void {
    if (this.signal.aborted) return;
    this.open();
    this.response.write(`event: ${name}\ndata: ${JSON.stringify(data)}\n\n`);
  }

  /** Waits for a slow reader, which then gets fewer, larger changes, so that no buffer grows. */
  async drained(): Promise<void> {
    if (!this.response.writableNeedDrain) return;
    await once(this.response, "drain", { signal: this.signal }).catch(() => undefined);
  }

  end(): void {
    this.ending.abort();
    if (this.response.headersSent) this.response.end();
    else this.response.destroy();
  }
}
