import type { Caller } from "../../api/index.js";
import type { Channel, ChannelOptions, Failure, Request } from "./channel.js";
import type { Reply } from "./protocol.js";

/** How long a request waits for a machine that was slow to fail the last time. */
const RECOVERY_WAIT_MS = 1000;
const BACKGROUND_CALLER: Caller = {
  signal: new AbortController().signal,
  queue: () => () => undefined,
};

/** Decides when a machine's channel opens and closes, and when one that failed is tried again. */
export class Link {
  private channel?: Channel;
  private readonly closing = new Set<Promise<void>>();
  private holds = 0;
  private idle?: NodeJS.Timeout;
  /** The failure of the channel that was last closed, until another is opened. */
  private lastFailure?: Failure;
  /** Set while a new channel is checking whether a silent machine is back. */
  private recovery?: Promise<Error | undefined>;
  private closed = false;

  constructor(
    private readonly open: () => Channel,
    private readonly options: ChannelOptions & { linger: number },
  ) {}

  /** Keeps the channel open until the returned function is called. */
  hold(): () => void {
    // Collections that overlap share one failure, so that none of their commands reconnects.
    const failure = this.channel?.failure;
    const age = failure ? performance.now() - failure.at : 0;
    if (failure && (this.holds === 0 || age > this.options.timeouts.collection)) this.disconnect();
    this.holds++;
    clearTimeout(this.idle);

    let released = false;
    return () => {
      if (released) return;
      released = true;
      if (--this.holds > 0) return;
      this.idle = setTimeout(() => this.disconnect(), this.options.linger).unref();
    };
  }

  /** Call it only between {@link hold} and its release. */
  async send(request: Request, caller: Caller): Promise<Reply> {
    if (this.closed) throw new Error(`the connection to ${this.options.name} is closed`);
    const channel = this.channel ?? this.connect();
    if (this.recovery) {
      const resume = caller.queue();
      const error = await this.recovery;
      resume();
      if (error) throw error;
    }
    caller.signal.throwIfAborted();
    return channel.send(request, caller);
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.idle);
    this.disconnect();
    await Promise.all(this.closing);
  }

  private connect(): Channel {
    const channel = (this.channel = this.open());
    const failure = this.lastFailure;
    const waitMs = Math.min(RECOVERY_WAIT_MS, this.options.timeouts.collection / 2);
    this.lastFailure = undefined;
    if (failure && failure.waitedMs > waitMs) this.recover(channel, failure.error, waitMs);
    return channel;
  }

  /** Pings the machine in the background. After `waitMs`, requests get the earlier error until it ends. */
  private recover(channel: Channel, earlier: Error, waitMs: number): void {
    const release = this.hold();
    this.recovery = new Promise((resolve) => {
      const timer = setTimeout(() => resolve(earlier), waitMs);
      const settled = () => {
        clearTimeout(timer);
        this.recovery = undefined;
        release();
        resolve(undefined);
      };
      channel.send({ name: "ping", words: [] }, BACKGROUND_CALLER).then(settled, settled);
    });
  }

  private disconnect(): void {
    const { channel } = this;
    if (!channel) return;
    this.channel = undefined;
    this.lastFailure = channel.failure;
    const closing = channel.close().finally(() => this.closing.delete(closing));
    this.closing.add(closing);
  }
}
