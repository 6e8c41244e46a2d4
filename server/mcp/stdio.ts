import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";
import type { App } from "../app/app.js";
import { cancelledBy } from "./cancellation.js";
import { Channel } from "./channel.js";
import { LineTransport } from "./line-transport.js";

const OPTIONS = { mayManage: true, onlyClient: true };
/** From revision 2026-07-28, every request has this key in its `_meta`. */
const REVISION_KEY = "io.modelcontextprotocol/protocolVersion";

/**
 * Serves one client over a pair of streams, until it closes either or `stopping` aborts. Each message
 * goes to the SDK for its revision, since a client may try the modern one and then fall back.
 */
export async function serveStdio(
  app: App,
  stopping: AbortSignal,
  input: Readable = process.stdin,
  output: Writable = process.stdout,
): Promise<void> {
  const transport = new LineTransport(input, output);
  const legacy = new Channel(transport, async (channel) => {
    const server = (await import("./with-sessions/server.js")).createServer(app, OPTIONS);
    await server.connect(channel);
    return server;
  });
  const modern = new Channel(transport, async (channel) =>
    (await import("./stateless/serve.js")).serveTransport(app, OPTIONS, channel),
  );

  const ended = new Promise<void>((resolve, reject) => {
    transport.onclose = resolve;
    transport.onmessage = (message) => {
      // A cancellation need not say which revision its request was in.
      const receivers =
        cancelledBy(message) === undefined
          ? [isModern(message) ? modern : legacy]
          : [legacy, modern].filter(({ hasServer }) => hasServer);
      for (const channel of receivers) channel.deliver(message).catch(reject);
    };
  });
  await transport.start();
  try {
    if (!stopping.aborted) await Promise.race([ended, once(stopping, "abort")]);
  } finally {
    await Promise.allSettled([legacy.closeServer(), modern.closeServer()]);
    await transport.close();
  }
}

function isModern(message: JSONRPCMessage): boolean {
  return "method" in message && message.params?._meta?.[REVISION_KEY] !== undefined;
}
