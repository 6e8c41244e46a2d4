import * as z from "zod";
import type { ForgeResponse, ForgeServer, ForgeToken, Store } from "fleetmeta/plugin";
import { openCache, type AnyForge, type Context } from "./context.js";
import { PausedError } from "./errors.js";

const DEFAULT_RESERVE = 10;
const MINUTE = 60_000;
/** Rate limits last an hour at most. A pause that ends later comes from a wrong clock. */
const MAX_PAUSE = 61 * MINUTE;
/** A refusal this soon after a pause means that the pause was too short. */
const BACKOFF_WINDOW = 5 * MINUTE;

const pause = z.object({
  until: z.number(),
  /** The percentage of the quota that is left; 0 after a refusal. */
  left: z.number(),
  /** How many refusals in a row led to it. Each doubles a pause whose end the server does not give. */
  strikes: z.int().min(0),
});

/** Pauses every process's requests to a server while a token's rate limit or reserve requires it. */
export class Quota {
  private readonly reserve: number;
  private readonly forge: AnyForge;
  private readonly store: Store<z.infer<typeof pause>>;

  constructor(
    { forge, host }: Context,
    private readonly server: ForgeServer,
    /** Names a part of the API that may have a limit of its own. */
    private readonly part = "",
  ) {
    this.forge = forge;
    this.store = openCache(host, "pauses", pause);
    this.reserve = forge.reserve ?? DEFAULT_RESERVE;
  }

  /** Throws while the server is paused. */
  enforce(token: ForgeToken): void {
    const { until = 0, left = 0 } = this.store.read(this.keyOf(token)) ?? {};
    const wait = until - Date.now();
    if (wait <= 0 || wait > MAX_PAUSE || left > this.reserve) return;
    const state = left > 0 ? "is near, and the rest is left for agents" : "is reached";
    const time = new Date(until).toISOString();
    throw new PausedError(
      `the rate limit of ${this.server.name} ${state}; asking again after ${time}`,
    );
  }

  /** Starts the pause that a response calls for, and throws if the response was a refusal. */
  async obey(response: ForgeResponse, token: ForgeToken): Promise<void> {
    const key = this.keyOf(token);
    const now = Date.now();
    const { limit, remaining, reset } = quotaOf(response);
    const start = (until: number, left: number, strikes: number) =>
      this.store.write(key, { until: Math.min(until, now + MAX_PAUSE), left, strikes });

    if (isRefusal(response) || this.forge.isRateLimited?.(response)) {
      const earlier = this.store.read(key);
      const strikes = earlier && now < earlier.until + BACKOFF_WINDOW ? earlier.strikes : 0;
      const endTimes = [retryTime(response, now), remaining === 0 ? reset : NaN];
      const until = endTimes.find((time) => time > now) ?? now + MINUTE * 2 ** strikes;
      await start(until, 0, strikes + 1);
      this.enforce(token);
    } else {
      const left = remaining === 0 ? 0 : (100 * remaining) / limit;
      if (left <= this.reserve && reset > now) await start(reset, left, 0);
    }
  }

  /** Each token has a quota of its own. The store keeps only a digest of the key. */
  private keyOf({ secret }: ForgeToken): string {
    return `${this.server.apiUrl}${this.part} ${secret}`;
  }
}

/** The quota's state, with NaN for what the response does not say. `reset` is in milliseconds. */
function quotaOf({ headers }: ForgeResponse): Record<"limit" | "remaining" | "reset", number> {
  const read = (name: string) =>
    Number.parseInt(headers.get(`x-ratelimit-${name}`) ?? headers.get(`ratelimit-${name}`) ?? "");
  return { limit: read("limit"), remaining: read("remaining"), reset: read("reset") * 1000 };
}

function isRefusal(response: ForgeResponse): boolean {
  const { status, headers } = response;
  if (status < 400) return false;
  return status === 429 || headers.has("retry-after") || quotaOf(response).remaining === 0;
}

/** `retry-after` holds seconds or a date. */
function retryTime({ headers }: ForgeResponse, now: number): number {
  const text = headers.get("retry-after") ?? "";
  return /^\d+$/.test(text) ? now + Math.max(1, Number(text)) * 1000 : Date.parse(text);
}
