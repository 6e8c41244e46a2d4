import { connect, type Socket } from "node:net";
import { hasCode } from "../../core/base/errors.js";
import { LineSplitter } from "../../core/base/lines.js";
import { NO_SERVER, toLine, type Hello, type Reply } from "./protocol.js";

const PING_MS = 500;
/** How many pings a server may leave unanswered: few at first, when nothing is lost by giving up. */
const MISSES_FOR_HELLO = 1;
const MISSES_AT_WORK = 5;

/** The server runs, but cannot give this client's own answer. */
export class DeclinedError extends Error {}

/** A client's connection to one server. It fails when the server dies, freezes or declines. */
export class Connection {
  /** The server's process id, once it has admitted the client. */
  pid?: number;
  /** Whether an answer is due. Only then is the server pinged, and given up if it stays silent. */
  expecting = true;
  private readonly lines: string[] = [];
  private failure?: Error;
  private misses = 0;
  private wake?: () => void;
  private readonly pinger = setInterval(() => this.ping(), PING_MS);

  private constructor(private readonly socket: Socket) {
    const splitter = new LineSplitter((line) => this.lines.push(line));
    socket.setEncoding("utf8").on("data", (chunk: string) => {
      this.misses = 0;
      splitter.push(chunk);
      this.wake?.();
    });
    socket.on("error", (error) => {
      // A server that was killed leaves its socket behind.
      if (hasCode(error, "ECONNREFUSED", "ENOENT")) this.close(new Error(NO_SERVER));
    });
    socket.on("close", () => this.close());
  }

  /** Resolves once the server at this socket has admitted the client. */
  static async open(path: string, hello: Hello): Promise<Connection> {
    const connection = new Connection(connect(path));
    try {
      connection.send(toLine(hello));
      const reply = JSON.parse(await connection.nextLine()) as Reply;
      if (!("ready" in reply)) throw new Error("the server speaks another protocol");
      connection.pid = reply.ready.pid;
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  send(line: string): void {
    this.socket.write(line);
  }

  /** Tells the server that nothing more will be sent. It can no longer be pinged then. */
  end(): void {
    this.socket.end();
  }

  /** The next line from the server. Rejects, with the reason, once no more can come. */
  async nextLine(): Promise<string> {
    for (;;) {
      const line = this.lines.shift();
      if (line?.startsWith('{"declined":'))
        throw new DeclinedError((JSON.parse(line) as { declined: string }).declined);
      if (line !== undefined) return line;
      if (this.failure) throw this.failure;
      await new Promise<void>((resolve) => (this.wake = resolve));
    }
  }

  close(reason = new Error("the server stopped")): void {
    this.failure ??= reason;
    clearInterval(this.pinger);
    this.socket.destroy();
    this.wake?.();
  }

  /** Counts pings rather than time, so that a client that was suspended does not blame the server. */
  private ping(): void {
    if (!this.expecting) return;
    if (++this.misses > (this.pid === undefined ? MISSES_FOR_HELLO : MISSES_AT_WORK)) {
      this.close(new Error("the server does not answer"));
    } else if (this.socket.writable) {
      this.send("\n");
    }
  }
}
