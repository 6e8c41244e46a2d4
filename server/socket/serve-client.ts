// Admits a client, and answers its one call or its MCP session.
import { once } from "node:events";
import type { Socket } from "node:net";
import { PassThrough, Writable } from "node:stream";
import { messageOf } from "../../core/base/errors.js";
import { LineSplitter, MAX_LINE_LENGTH } from "../../core/base/lines.js";
import type { Admission, ClientApp, LocalApp, Secret } from "../app/app.js";
import { runCall, toLine, type Call, type Hello, type Reply } from "./protocol.js";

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

/** Only this much of a secret is looked for, since a long message may have been truncated within it. */
const SECRET_PREFIX_LENGTH = 16;

/** The server's side of one connection. */
class Session {
  private readonly ending = new AbortController();
  /** Aborts when the client has left, or has been declined. */
  readonly ended: AbortSignal = this.ending.signal;
  /** The client's secrets that the server would not redact. No line with one is sent. */
  secrets: readonly Secret[] = [];
  private readonly lines = new PassThrough({ objectMode: true });
  private readonly incoming = this.lines[Symbol.asyncIterator]();

  constructor(private readonly socket: Socket) {
    const splitter = new LineSplitter((line) => this.lines.write(line), MAX_LINE_LENGTH);
    socket.setEncoding("utf8").on("data", (chunk: string) => {
      if (this.ended.aborted) return;
      socket.write("\n");
      splitter.push(chunk);
    });
    socket.on("end", () => this.lines.end());
    socket.on("error", () => undefined).on("close", () => this.ending.abort());
  }

  /** Undefined once the client has sent its last line. */
  async nextLine(): Promise<string | undefined> {
    return (await this.incoming.next()).value as string | undefined;
  }

  write(line: string): void {
    if (this.mayPass(line)) this.socket.write(line);
  }

  /** Resolves when the client has read it, so that a slow one gets fewer changes, not a backlog. */
  async send(reply: Reply): Promise<void> {
    this.write(toLine(reply));
    if (this.socket.writableNeedDrain) await once(this.socket, "drain", { signal: this.ended });
  }

  /** Tells the client to work alone, and why. */
  decline(reason: string): void {
    const secret = this.findSecret(JSON.stringify(reason));
    this.end({ declined: secret ? cannotRedact(secret) : reason });
  }

  /** Nothing is sent after this, not even an answer that is ready. */
  end(last?: Reply): void {
    if (last && !this.ended.aborted) this.socket.write(toLine(last));
    this.ending.abort();
    this.lines.end();
    // The client closes the socket. If it were closed here, a ping would fail before the answer is read.
    this.socket.end();
  }

  /** Declines the client if the line holds one of its secrets, and tells whether the session goes on. */
  mayPass(line: string): boolean {
    const secret = this.findSecret(line);
    if (secret) this.end({ declined: cannotRedact(secret) });
    return !this.ended.aborted;
  }

  private findSecret(json: string): Secret | undefined {
    return this.secrets.find(({ value }) =>
      json.includes(JSON.stringify(value.slice(0, SECRET_PREFIX_LENGTH)).slice(1, -1)),
    );
  }
}

const cannotRedact = ({ name }: Secret) => `the server would not redact the value of ${name}`;

/** How many unused apps are kept for their next command, with their cached lists. */
const MAX_IDLE = 16;

interface Shared {
  opening: Promise<ClientApp>;
  users: number;
}

/** The apps that a server has opened for clients. Commands with the same fleet and folder share one. */
export class ClientApps {
  /** Least recently used first. */
  private readonly shared = new Map<string, Shared>();

  constructor(readonly server: LocalApp) {}

  /** Calls `use` with the admitted client's app. */
  async withShared(admission: Admission, use: (app: ClientApp) => Promise<void>): Promise<void> {
    const { key } = admission;
    const shared = this.shared.get(key) ?? { opening: admission.open(), users: 0 };
    this.shared.delete(key);
    this.shared.set(key, shared);
    shared.users++;
    let app: ClientApp | undefined;
    try {
      await use((app = await shared.opening));
    } finally {
      shared.users--;
      // One that has declined does so for good, though the next command may ask for something else.
      if ((!app || app.declined.aborted) && this.shared.get(key) === shared)
        this.shared.delete(key);
      if (shared.users === 0 && this.shared.get(key) !== shared) await app?.dispose();
      await this.trim();
    }
  }

  private async trim(): Promise<void> {
    const surplus = [...this.shared].filter(([, { users }]) => users === 0).slice(0, -MAX_IDLE);
    for (const [key] of surplus) this.shared.delete(key);
    for (const [, { opening }] of surplus) await (await opening).dispose();
  }
}
