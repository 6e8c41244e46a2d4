import * as z from "zod";
import { Paused } from "./errors.js";
import type { Connection, Reply } from "./request.js";
import type { Store } from "./store.js";

const MINUTE = 60_000;
/** GitHub's longest window. A pause that ends later comes from a wrong clock. */
const LONGEST_PAUSE = 61 * MINUTE;

const pause = z.object({
  until: z.number(),
  reason: z.string(),
  /** How many refusals in a row led to it. */
  strikes: z.number(),
});

/** Keeps every process away from a host for as long as a token's rate limit or reserve demands. */
export class Quota {
  /** `reserve` is the percentage of the quota to leave unspent. */
  constructor(
    private readonly store: Store,
    private readonly reserve: number,
  ) {}

  /** Throws while the host is paused. */
  enforce(connection: Connection): void {
    const { until = 0, reason = "" } = this.store.read(keyOf(connection), pause) ?? {};
    const left = until - Date.now();
    if (left > 0 && left <= LONGEST_PAUSE) throw paused(reason, until);
  }

  /** Starts the pause that a reply calls for, and throws if the reply was a refusal. */
  async obey(reply: Reply, connection: Connection): Promise<void> {
    const key = keyOf(connection);
    const { name } = connection.github;
    const now = Date.now();
    const { limit, remaining, reset } = quotaOf(reply);
    const earlier = this.store.read(key, pause);
    const start = async (wanted: number, reason: string, strikes: number) => {
      const until = Math.min(wanted, now + LONGEST_PAUSE);
      await this.store.write(key, { until, reason, strikes });
      return paused(reason, until);
    };

    if (isRefusal(reply)) {
      const strikes = earlier?.strikes ?? 0;
      const signals = [retryTime(reply, now), remaining === 0 ? reset : NaN];
      const until = signals.find((time) => time > now) ?? now + MINUTE * 2 ** strikes;
      throw await start(until, `the rate limit of ${name} is reached`, strikes + 1);
    }
    if (remaining <= (limit * this.reserve) / 100 || remaining === 0) {
      await start(reset, `the rate limit of ${name} is near, and the rest is left for agents`, 0);
    } else if (earlier?.strikes && earlier.until <= now) {
      await start(0, "", 0);
    }
  }
}

/** The quota's state, with NaN for what the reply does not say. `reset` is in milliseconds. */
export function quotaOf({ headers }: Reply): Record<"limit" | "remaining" | "reset", number> {
  const read = (name: string) => Number.parseInt(headers.get(`x-ratelimit-${name}`) ?? "");
  return { limit: read("limit"), remaining: read("remaining"), reset: read("reset") * 1000 };
}

/** Each token has a quota of its own. The store keeps only a digest of the key. */
const keyOf = ({ github, token }: Connection) => ["pause", github.apiUrl, token.secret];

const paused = (reason: string, until: number) =>
  new Paused(`${reason}; asking again after ${new Date(until || 0).toISOString()}`);

function isRefusal(reply: Reply): boolean {
  const { status, headers, data, errors, message = "" } = reply;
  const words = [message, ...errors.map(({ type = "", message }) => `${type} ${message}`)];
  if (status === 429 || words.some((text) => /RATE_LIMIT|rate limit/.test(text))) return true;
  return !data && (headers.has("retry-after") || quotaOf(reply).remaining === 0);
}

/** `retry-after` holds seconds or a date. */
function retryTime({ headers }: Reply, now: number): number {
  const text = headers.get("retry-after") ?? "";
  return /^\d+$/.test(text) ? now + Math.max(1, Number(text)) * 1000 : Date.parse(text);
}
