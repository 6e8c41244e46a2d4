import { ESSENTIAL_PARTS, PART_NAMES, type Changes, type FeedName, type Update } from "../parts.js";
import { explain, request, ServerError, TokenRefused } from "./request.js";
import { askForToken } from "./token.js";

/** After the page has asked for something new, the pause between requests grows from one to the other. */
const SHORTEST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 500;
const GROWTH = 1.4;
const RETRY_MS = 2000;

type ConnectionState = "connecting" | "live" | "lost" | "locked";

/** Takes the updates of one of the server's feeds. */
export interface Subscriber {
  /** What to send besides the cursor. */
  parameters?(): Record<string, string>;
  /** Called after every answer, with the parameters that were sent for it. */
  receive(update: Update | undefined, sent: Record<string, string>): void;
  /** Without this, a feed that fails counts as a lost connection. */
  fail?(message: string): void;
}

interface Subscription {
  subscriber: Subscriber;
  /** Empty until the first update, and again whenever updates may have been missed. */
  cursor: string;
}

/** Keeps asking the server what has changed, whatever happens to the server or the network. */
export class Connection {
  state: ConnectionState = "connecting";
  /** While the state is `lost`, what to tell the reader. */
  notice?: string;
  private readonly subscriptions = new Map<FeedName, Subscription>();
  private lostAt?: string;
  private pause = SHORTEST_PAUSE_MS;
  private endPause?: () => void;

  /** `onChange` is called after every update, and whenever the state changes. */
  constructor(private readonly onChange: () => void) {}

  /** The parts whose rows may be out of date. */
  get behind(): FeedName[] {
    return PART_NAMES.filter((part) => !this.subscriptions.get(part)?.cursor);
  }

  /** Replaces the feed's subscriber. Without one, the feed is no longer asked for. */
  subscribe(name: FeedName, subscriber?: Subscriber): void {
    if (subscriber) this.subscriptions.set(name, { subscriber, cursor: "" });
    else this.subscriptions.delete(name);
    this.hurry();
  }

  /** Asks at once, and more often for a while. */
  hurry(): void {
    this.pause = SHORTEST_PAUSE_MS;
    this.endPause?.();
  }

  async run(): Promise<never> {
    document.addEventListener("visibilitychange", () => this.hurry());
    for (;;) {
      await this.poll().catch((error: unknown) => this.recover(error));
      await new Promise<void>((resolve) => setTimeout((this.endPause = resolve), this.pause));
      this.pause = Math.min(this.pause * GROWTH, LONGEST_PAUSE_MS);
    }
  }

  private async poll(): Promise<void> {
    const before = String(this.behind);
    const asked = [...this.subscriptions].filter(([name, subscription]) => {
      // The others cost processes after every edit, so they are followed only while they can be seen.
      const isWanted = !document.hidden || ESSENTIAL_PARTS.some((part) => part === name);
      if (!isWanted) subscription.cursor = "";
      return isWanted;
    });
    const sent: Record<string, string> = {};
    for (const [name, { subscriber, cursor }] of asked) {
      Object.assign(sent, { [name]: cursor }, subscriber.parameters?.());
    }
    const changes = await request<Changes>("dashboard/changes", sent);
    for (const [name, subscription] of asked) deliver(subscription, changes[name], sent);

    const isLive = ESSENTIAL_PARTS.every((part) => !this.behind.includes(part));
    const hasNews = Object.keys(changes).length > 0 || String(this.behind) !== before;
    if (!isLive && this.lostAt) this.enter("lost", "Connected again. Catching up…");
    else if (!isLive) this.enter("connecting");
    else if (hasNews) this.enter("live");
  }

  private async recover(error: unknown): Promise<void> {
    if (this.state === "live") this.lostAt = new Date().toLocaleTimeString();
    for (const subscription of this.subscriptions.values()) subscription.cursor = "";
    if (error instanceof TokenRefused) {
      this.enter("locked");
      await askForToken();
      this.enter("connecting");
      this.hurry();
    } else {
      const since = this.lostAt
        ? `Connection lost at ${this.lostAt}; what you see may be out of date. `
        : "";
      this.enter("lost", `${since}${explain(error)}. Trying again…`);
      this.pause = RETRY_MS;
    }
  }

  private enter(state: ConnectionState, notice?: string): void {
    this.state = state;
    this.notice = notice;
    this.onChange();
  }
}

function deliver(
  subscription: Subscription,
  change: Changes[FeedName],
  sent: Record<string, string>,
): void {
  const { subscriber } = subscription;
  if (change && "error" in change) {
    if (!subscriber.fail) throw new ServerError(change.error);
    subscriber.fail(change.error);
  } else {
    subscription.cursor = change?.cursor ?? subscription.cursor;
    subscriber.receive(change, sent);
  }
}
