import type { Socket } from "node:net";
import type { Caller, StreamTransport } from "../../api/index.js";
import type { Environment } from "../../base/environment.js";
import { hasCode } from "../../base/errors.js";
import { withTimeout } from "../../base/promises.js";
import { explainSpawnError, type ProcessGroup, type Processes } from "../local/processes.js";
import {
  failureOf,
  noAnswer,
  PendingRequest,
  silenceTimeout,
  type Channel,
  type ChannelOptions,
  type Failure,
  type Request,
  type SilenceTimeout,
} from "./channel.js";
import {
  Frames,
  newMark,
  splitMark,
  FLUSH,
  invoke,
  prelude,
  REDIRECTIONS,
  SHELL_NAME,
  underSh,
  type Reply,
} from "./protocol.js";

const TICK_MS = 100;
/** How long a connection may be silent before it is pinged. */
const PING_AFTER_MS = 300;
const MIN_PING_TIMEOUT_MS = 4000;
/** Enforcing limits remotely costs several processes, and most brief commands end sooner than this. */
const BRIEF_LIMIT_DELAY_MS = 400;
/** How much longer than the collection timeout a command survives a lost connection. */
const LEASE_MARGIN_MS = 1000;
const RENEWALS_PER_LEASE = 3;
/** How long to wait for the remote shell to clean up and exit. */
const CLOSE_TIMEOUT_MS = 1000;
/** How long to wait for the last output of a program that has exited. */
const DRAIN_MS = 100;
/** How much of the output that is not a reply is kept, to explain a failure. */
const STRAY_OUTPUT_BYTES = 4096;

/** One connection to a shell that reads requests from its input and answers them in any order. */
export class StreamChannel implements Channel {
  failure?: Failure;
  private readonly greeting = newMark();
  private readonly group: ProcessGroup;
  private readonly exited: Promise<unknown>;
  private readonly ticker: NodeJS.Timeout;
  /** Includes requests that were sent and then aborted, since they get a reply too. */
  private readonly pending = new Map<number, PendingRequest>();
  /** Set once the shell has printed the greeting. */
  private frames?: Frames;
  private strayOutput = { stdout: "", stderr: "" };
  private silentFor = 0;
  private lastTick = performance.now();
  private lastId = 0;

  constructor(
    transport: StreamTransport,
    private readonly options: ChannelOptions,
    processes: Processes,
    environment: Environment,
  ) {
    // A forced terminal would echo, convert and cut what passes, so nothing is sent before it is raw.
    const opening = `[ -t 0 ] && stty raw -echo -iexten; echo ${splitMark(this.greeting)}`;
    const { program, args, env, cwd } = transport.connect(
      underSh(`${opening}; exec sh -s ${SHELL_NAME} ${REDIRECTIONS}`),
    );
    this.group = processes.start(program, args, cwd ?? "/", {
      ...environment.connectionChanges,
      ...env,
    });
    this.ticker = setInterval(() => this.tick(), TICK_MS).unref();
    const { child } = this.group;
    this.exited = new Promise((resolve) => child.once("exit", resolve));

    child.stdout.setEncoding("latin1").on("data", (text: string) => this.receive(text));
    child.stderr
      .setEncoding("latin1")
      .on("data", (text: string) => this.keepStrayOutput("stderr", text));
    child.once("error", (error) => {
      const missing = hasCode(error, "ENOENT");
      this.fail(missing ? `${program} is not installed` : explainSpawnError(error).message);
    });
    // A helper that outlives the program may hold its pipes open.
    const ended = () => this.fail(this.exitCause(program));
    child.once("exit", () => setTimeout(() => setImmediate(ended), DRAIN_MS).unref());
    child.once("close", ended);
    // Only the ticker keeps this process alive, and only while a reply is due.
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) {
      (handle as Socket).unref();
    }
  }

  send(request: Request, caller: Caller): Promise<Reply> {
    if (this.failure) return Promise.reject(this.failure.error);
    const id = ++this.lastId;
    const pending = new PendingRequest(id, request, caller, () => {
      if (!this.frames) this.pending.delete(id);
      else if (request.command) this.write(invoke("stop", id, "stopped"));
    });
    this.pending.set(id, pending);
    this.ticker.ref();
    if (this.frames) this.dispatch(pending);
    return pending.reply;
  }

  async close(): Promise<void> {
    if (this.frames && !this.failure) {
      // A terminal does not pass on the end of input.
      this.group.child.stdin.end("exit\n");
      await withTimeout(CLOSE_TIMEOUT_MS, () => this.exited).catch(() => undefined);
    }
    this.fail("the connection was closed");
    await this.group.end();
  }

  /** Once connected it is below the field timeout too, so that fields get their last known values. */
  private get silenceTimeout(): SilenceTimeout {
    const usual = silenceTimeout(this.options);
    const ms = Math.max(MIN_PING_TIMEOUT_MS, Math.ceil(0.8 * this.options.timeouts.field));
    return this.frames && ms < usual.ms ? { ms, setting: "timeouts.field" } : usual;
  }

  private dispatch(pending: PendingRequest): void {
    const { name, words, command } = pending.request;
    pending.start();
    this.write(invoke(name, pending.id, ...words));
    if (command?.brief) setTimeout(() => this.limit(pending), BRIEF_LIMIT_DELAY_MS).unref();
    else this.limit(pending);
  }

  /**
   * A caller that times out stops its command itself. In case the connection is lost, the remote
   * shell gets a timeout too: a lease, which is renewed for as long as the caller has time left.
   */
  private limit(pending: PendingRequest): void {
    const { command } = pending.request;
    if (!command || !this.pending.has(pending.id)) return;
    const leaseMs = this.options.timeouts.collection + LEASE_MARGIN_MS;
    pending.timeoutMs = leaseMs;
    this.write(invoke("limit", pending.id, command.maxOutput, leaseMs / 1000));

    const renewal = setInterval(() => {
      if ((pending.caller.timeLeft?.() ?? 0) <= 0) return;
      pending.timeoutMs += leaseMs / RENEWALS_PER_LEASE;
      this.write(invoke("renew", pending.id));
    }, leaseMs / RENEWALS_PER_LEASE).unref();
    const stop = () => clearInterval(renewal);
    pending.reply.then(stop, stop);
  }

  /** All that is written in one turn of the event loop leaves in one packet. */
  private write(text: string): void {
    const { stdin } = this.group.child;
    if (!stdin.writableCorked) {
      stdin.cork();
      setImmediate(() => {
        if (stdin.writable) stdin.write(FLUSH);
        stdin.uncork();
      });
    }
    stdin.write(text);
  }

  private receive(text: string): void {
    if (!this.frames) {
      this.awaitGreeting(text);
      return;
    }
    this.silentFor = 0;
    for (const reply of this.frames.push(text)) {
      const pending = this.pending.get(reply.id);
      if (!pending) continue;
      this.pending.delete(reply.id);
      pending.settle(reply);
    }
    if (this.pending.size === 0) this.ticker.unref();
  }

  private awaitGreeting(text: string): void {
    const greeted = new RegExp(`${this.greeting}(\r?)\n`).exec(this.strayOutput.stdout + text);
    this.keepStrayOutput("stdout", text);
    if (!greeted) return;
    const mark = newMark();
    const { secrets } = this.options;
    this.frames = new Frames(mark, secrets.hide, greeted[1] === "\r");
    this.strayOutput = { stdout: "", stderr: "" };
    this.silentFor = 0;
    this.write(prelude(mark, secrets.names));
    for (const pending of this.pending.values()) this.dispatch(pending);
  }

  private keepStrayOutput(stream: "stdout" | "stderr", text: string): void {
    this.strayOutput[stream] = (this.strayOutput[stream] + text).slice(-STRAY_OUTPUT_BYTES);
  }

  private tick(): void {
    const now = performance.now();
    // A blocked event loop must not be taken for a silent machine.
    const elapsed = Math.min(now - this.lastTick, 2 * TICK_MS);
    this.lastTick = now;
    if (this.pending.size === 0) {
      this.ticker.unref();
      return;
    }
    const timeout = this.silenceTimeout;
    const before = this.silentFor;
    this.silentFor += elapsed;
    if (this.silentFor >= timeout.ms) {
      this.fail(noAnswer(timeout));
    } else if (this.frames && before < PING_AFTER_MS && this.silentFor >= PING_AFTER_MS) {
      // The reply tells a slow command from a dead machine.
      this.write(invoke("ping", 0));
    }
  }

  /** Why the program ended: its last two lines, since a banner may come first. */
  private exitCause(program: string): string {
    const output = this.strayOutput.stderr.trim() || (this.frames?.rest ?? this.strayOutput.stdout);
    const lines = Buffer.from(output.slice(-STRAY_OUTPUT_BYTES), "latin1").toString().split("\n");
    const printed = lines.map((line) => line.trim()).filter(Boolean);
    if (printed.length > 0) return printed.slice(-2).join(" ");
    const { exitCode, signalCode } = this.group.child;
    return `the connection was lost (${program} ended with ${exitCode ?? signalCode ?? "no code"})`;
  }

  private fail(cause: string): void {
    if (this.failure) return;
    this.failure = failureOf(this.options, cause, this.silentFor);
    clearInterval(this.ticker);
    for (const pending of this.pending.values()) pending.reject(this.failure.error);
    this.pending.clear();
    void this.group.end();
  }
}
