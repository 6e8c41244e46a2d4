// Asks Codex's daemon, which runs the turns of its terminals, whether a thread waits for the user.
import { on, once } from "node:events";
import { connect } from "node:net";
import { parseRecords } from "fleetmeta/plugin";
import { WebSocket } from "ws";
import * as z from "zod";

const TIMEOUT_MS = 1500;
const MAX_MESSAGE_BYTES = 1024 * 1024;

const response = z.object({
  id: z.number(),
  method: z.never().optional(),
  result: z.unknown().optional(),
});
const activeThread = z.object({
  thread: z.object({
    status: z.object({
      type: z.literal("active"),
      activeFlags: z.array(z.enum(["waitingOnApproval", "waitingOnUserInput"])),
    }),
  }),
});

/**
 * Has an entry for each thread whose turn the daemon is running. It only connects and reads, so it
 * starts no daemon and loads no thread.
 */
export async function askWhichWait(folder: string, ids: string[]): Promise<Map<string, boolean>> {
  const path = `${folder}/app-server-control/app-server-control.sock`;
  const socket = new WebSocket("ws://localhost", {
    createConnection: () => connect(path),
    perMessageDeflate: false,
    maxPayload: MAX_MESSAGE_BYTES,
  }).on("error", () => {});
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  let lastId = 0;

  async function request(method: string, params: object): Promise<unknown> {
    const id = ++lastId;
    const messages = on(socket, "message", { signal });
    socket.send(JSON.stringify({ id, method, params }));
    for await (const [message] of messages) {
      const [reply] = parseRecords([String(message)], response);
      if (reply?.id === id) return reply.result;
    }
  }

  const waiting = new Map<string, boolean>();
  try {
    await once(socket, "open", { signal });
    await request("initialize", { clientInfo: { name: "fleetmeta", version: "1" } });
    for (const threadId of ids) {
      const { data } = activeThread.safeParse(await request("thread/read", { threadId }));
      if (data) waiting.set(threadId, data.thread.status.activeFlags.length > 0);
    }
  } catch {
    // There need be no daemon. The rollouts then say what they can.
  } finally {
    socket.terminate();
  }
  return waiting;
}
