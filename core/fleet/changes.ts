import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { toError } from "../base/errors.js";
import { pauseByCost } from "../base/pause.js";
import { unlessAborted } from "../base/promises.js";
import type { AgentList } from "../shapes/fleet.js";
import { Reports } from "../status/reports.js";
import { keyOf, Lists, type ListQuery } from "./lists.js";

const POLL_MS = 200;
/** Skips polls by how long the last ones kept Node busy, so that they are a second apart at most. */
const pollPause = pauseByCost(8, { longest: 1000 - POLL_MS });
const refreshPause = pauseByCost(5, { shortest: 2000, longest: 30_000 });

/**
 * Follows the fleet for every subscriber, in two ways. A full refresh rereads all that has expired,
 * which may cost processes and network calls, so one loop paces it for all subscribers. A quick poll
 * reuses the last full refresh, and rereads only watched files and reports that changed, so it is
 * cheap enough to repeat often, and never waits for a slow host or field.
 */
@service({ perClient: true })
export class Changes {
  /** By query. Subscribers with the same query share one. */
  private readonly feeds = new Map<string, Feed>();
  private readonly disposal = new AbortController();
  private prepared?: Promise<void>;
  private loops?: AbortController;
  private nextPollAt = 0;

  constructor(
    @inject(Lists) private readonly lists: Lists,
    @inject(Reports) private readonly reports: Reports,
    @inject(Clock) private readonly clock: Clock,
  ) {
    setMaxListeners(0, this.disposal.signal);
  }

  /**
   * Yields the list at once and then whenever it differs, and ends when the signal is aborted.
   * Options of the request, such as `forceRefresh`, apply to the first list alone.
   */
  async *follow(query: ListQuery, signal: AbortSignal): AsyncGenerator<AgentList, void> {
    await (this.prepared ??= this.reports.prepare());
    const startedAt = this.clock.now();
    const signals = [signal, this.disposal.signal];
    let list = await unlessAborted(signals, () => this.lists.get({ ...query, background: true }));
    if (!list) return;

    const feed = this.feedFor(query);
    const subscriber = feed.subscribe(startedAt);
    this.loops ??= this.startLoops(startedAt);
    try {
      while (list) {
        yield list;
        const known: AgentList = list;
        list = await unlessAborted(signals, () => subscriber.next(known));
      }
    } finally {
      subscriber.unsubscribe();
      if (feed.isUnused) this.feeds.delete(keyOf(query));
      if (this.feeds.size === 0) this.stopLoops();
    }
  }

  dispose(): void {
    this.disposal.abort();
    this.stopLoops();
  }

  private feedFor(query: ListQuery): Feed {
    let feed = this.feeds.get(keyOf(query));
    if (!feed) this.feeds.set(keyOf(query), (feed = new Feed(this.lists, query)));
    return feed;
  }

  private startLoops(startedAt: number): AbortController {
    const loops = new AbortController();
    const timer = setInterval(() => void this.pollAll(), POLL_MS);
    // Aborting rejects the refresh loop's pause, which is how that loop ends.
    loops.signal.addEventListener("abort", () => clearInterval(timer));
    this.refreshUntil(loops.signal, startedAt).catch(() => undefined);
    return loops;
  }

  private async pollAll(): Promise<void> {
    const startedAt = this.clock.now();
    if (startedAt < this.nextPollAt) return;
    const before = performance.eventLoopUtilization();
    await Promise.all([...this.feeds.values()].map((feed) => feed.poll()));
    const { active } = performance.eventLoopUtilization(before);
    this.nextPollAt = startedAt + pollPause(active);
  }

  private stopLoops(): void {
    this.loops?.abort();
    this.loops = undefined;
  }

  /** Requests that arrive in the same tick share their work, so all feeds refresh together. */
  private async refreshUntil(signal: AbortSignal, startedAt: number): Promise<never> {
    for (;;) {
      await sleep(refreshPause(this.clock.now() - startedAt), null, { signal });
      startedAt = this.clock.now();
      await Promise.all([...this.feeds.values()].map((feed) => feed.refresh(startedAt)));
    }
  }
}

interface Subscriber {
  /** Resolves when a later poll finds a list that differs from `known`. */
  next(known: AgentList): Promise<AgentList>;
  unsubscribe(): void;
}

/** A subscriber that is waiting for the list to change. */
interface Waiter {
  known: AgentList;
  resolve(list: AgentList): void;
  reject(error: Error): void;
}

/** Keeps one query current for all of its subscribers. While nothing changes, they cost nothing. */
class Feed {
  private readonly query: ListQuery;
  private readonly waiters = new Map<Subscriber, Waiter>();
  private subscribers = 0;
  /** When the latest finished full refresh began, as a reading of the clock. */
  private asOf = -Infinity;
  private polling = false;

  constructor(
    private readonly lists: Lists,
    { fields, extraFields, tracked, where, only, withRuledOut }: ListQuery,
  ) {
    const chosen = { fields, extraFields, tracked, where, only, withRuledOut };
    this.query = { ...chosen, background: true, repeated: true };
  }

  get isUnused(): boolean {
    return this.subscribers === 0;
  }

  /** The subscriber's own first list, begun at `listedAt`, counts as a full refresh. */
  subscribe(listedAt: number): Subscriber {
    this.subscribers++;
    this.asOf = Math.max(this.asOf, listedAt);
    const subscriber: Subscriber = {
      next: (known) =>
        new Promise((resolve, reject) => this.waiters.set(subscriber, { known, resolve, reject })),
      unsubscribe: () => {
        this.subscribers--;
        this.waiters.delete(subscriber);
      },
    };
    return subscriber;
  }

  /** Never rejects: a failure reaches the subscribers through the next poll. */
  async refresh(startedAt: number): Promise<void> {
    await this.lists.get(this.query).catch(() => undefined);
    this.asOf = Math.max(this.asOf, startedAt);
  }

  /** Never rejects. Does nothing while the previous poll is under way. */
  async poll(): Promise<void> {
    if (this.polling) return;
    this.polling = true;
    // One that starts to wait during this poll may already know a newer list.
    const waiting = [...this.waiters];
    try {
      const list = await this.lists.get({ ...this.query, asOf: this.asOf });
      const isSame = new Map([[list, true]]);
      for (const [subscriber, waiter] of waiting) {
        if (!isSame.has(waiter.known))
          isSame.set(waiter.known, isDeepStrictEqual(waiter.known, list));
        if (isSame.get(waiter.known)) waiter.known = list;
        else if (this.waiters.delete(subscriber)) waiter.resolve(list);
      }
    } catch (error) {
      for (const [subscriber, waiter] of waiting) {
        if (this.waiters.delete(subscriber)) waiter.reject(toError(error));
      }
    }
    this.polling = false;
  }
}
