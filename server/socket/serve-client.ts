// Admits a client, and answers its one call or its MCP session.
import type { Socket } from "node:net";
import { PassThrough, Writable } from "node:stream";
import { messageOf } from "../../core/base/errors.js";
import type { ClientApp } from "../app/app.js";
import type { ClientApps } from "./client-apps.js";
import { runCall, toLine, type Call, type Hello } from "./protocol.js";
import { Session } from "./session.js";

/** A fleet of hundreds would otherwise send a message for each workspace. */
const PROGRESS_MS = 100;

/** Never rejects. Whatever goes wrong, the client is declined and works alone, with its own errors. */
export async function serveClient(socket: Socket, clients: ClientApps): Promise<void> {
  const session = new Session(socket);
  const { server } = clients;
  const decline = (reason: unknown) => session.decline(server.redact(messageOf(reason)));
  const serve = (work: (session: Session, app: ClientApp) => Promise<void>) => (app: ClientApp) => {
    app.declined.throwIfAborted();
    const untilEnded = { signal: session.ended };
    app.declined.addEventListener("abort", () => decline(app.declined.reason), untilEnded);
    void session.send({ ready: { pid: process.pid } });
    return work(session, app);
  };
  // After a reload, the client can connect again, to the new app.
  server.disposed.addEventListener("abort", () => session.end(), { signal: session.ended });

  try {
    const { client, mcp } = JSON.parse((await session.nextLine()) ?? "") as Hello;
    const admission = await server.admit(client);
    session.secrets = admission.secrets;
    if (mcp) {
      // Its roots may become its fleet, so it shares its app with no other client.
      const app = await admission.open();
      await serve(serveMcp)(app).finally(() => app.dispose());
    } else {
      await clients.withShared(admission, serve(serveCall));
    }
    session.end();
  } catch (error) {
    decline(error);
  }
}

async function serveCall(session: Session, { operations }: ClientApp): Promise<void> {
  const call = JSON.parse((await session.nextLine()) ?? "") as Call;
  // A command sends nothing more but pings, so the end of its input means that it has left.
  void session.nextLine().then(() => session.end());

  let lastProgress = performance.now();
  const onProgress = (done: number, total: number) => {
    if (performance.now() - lastProgress < PROGRESS_MS) return;
    lastProgress = performance.now();
    session.write(toLine({ progress: [done, total] }));
  };
  const caller = { signal: session.ended, onProgress, oneShot: true };
  for await (const value of runCall(operations, call, caller)) await session.send({ value });
  session.end({ done: true });
}

async function serveMcp(session: Session, app: ClientApp): Promise<void> {
  const input = new PassThrough();
  const output = new Writable({
    decodeStrings: false,
    write(line: string, _, written) {
      session.write(line);
      written();
    },
  });
  const forward = async () => {
    for (let line; (line = await session.nextLine()) !== undefined;) {
      // The `report` command redacts its own message, but an MCP client's would be stored as it is.
      if (session.mayPass(line)) input.write(`${line}\n`);
    }
    input.end();
  };
  void forward();
  const { serveStdio } = await import("../mcp/stdio.js");
  await serveStdio(app, session.ended, input, output);
}
