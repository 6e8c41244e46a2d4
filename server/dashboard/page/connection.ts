import { PART_NAMES, type Part, type PartEvent } from "../parts.js";
import { events, explain, TokenRefused } from "./request.js";
import { askForToken } from "./token.js";

const RETRY_MS = 2000;
/** The title and notifications need these parts, so they are followed even in a hidden tab. */
const ESSENTIAL: Part[] = ["status", "verdict"];
/** These cost processes after every edit, so they are followed only while someone can see them. */
const COSTLY: Part[] = ["change", "listed"];

type ConnectionState = "connecting" | "live" | "lost" | "locked";

/** Follows the parts of the list, and reconnects when a stream drops or falls silent. */
export class Connection {
  state: ConnectionState = "connecting";
  /** While the state is `lost`, what to tell the reader. */
  notice?: string;
  /** The parts that have had a snapshot on a stream that is still open. */
  private readonly current = new Set<Part>();
  private lostAt?: string;
  private costlyStream?: AbortController;

  constructor(
    private readonly onEvent: (event: PartEvent) => void,
    /** Called after every event, and whenever the state changes. */
    private readonly onChange: () => void,
  ) {}

  /** The parts whose rows may be out of date. */
  get behind(): Part[] {
    return PART_NAMES.filter((part) => !this.current.has(part));
  }

  async run(): Promise<never> {
    document.addEventListener("visibilitychange", () => this.changed());
    for (;;) {
      const error = await this.follow(ESSENTIAL, new AbortController().signal);
      if (this.state === "live") this.lostAt = new Date().toLocaleTimeString();
      if (error instanceof TokenRefused) {
        this.enter("locked");
        await askForToken();
        this.enter("connecting");
      } else {
        const since = this.lostAt
          ? `Connection lost at ${this.lostAt}; what you see may be out of date. `
          : "";
        this.enter("lost", `${since}${explain(error)}. Trying again…`);
        await pause();
      }
    }
  }

  /** Resolves when the stream ends, to the error if there was one. */
  private async follow(parts: Part[], signal: AbortSignal): Promise<unknown> {
    try {
      const query = { parts: parts.join() };
      for await (const event of events<PartEvent>("dashboard/events", query, signal)) {
        this.onEvent(event);
        this.current.add(event.data.part);
        if (ESSENTIAL.every((part) => this.current.has(part))) this.enter("live");
        else if (this.lostAt) this.enter("lost", "Connected again. Catching up…");
        else this.enter("connecting");
      }
      return undefined;
    } catch (error) {
      return error;
    } finally {
      for (const part of parts) this.current.delete(part);
    }
  }

  private enter(state: ConnectionState, notice?: string): void {
    this.state = state;
    this.notice = notice;
    this.changed();
  }

  private changed(): void {
    if (this.state !== "live" || document.hidden) {
      this.costlyStream?.abort();
      this.costlyStream = undefined;
    } else if (!this.costlyStream) {
      this.costlyStream = new AbortController();
      void this.followCostly(this.costlyStream.signal);
    }
    this.onChange();
  }

  private async followCostly(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.follow(COSTLY, signal);
      this.onChange();
      await pause();
    }
  }
}

const pause = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS));
