import * as z from "zod";
import type { ForgeBatchOptions, BatchOptions, PluginHost, Store } from "fleetmeta/plugin";
import { openCache, timingOf, type Context } from "./context.js";
import { failureOf, isTooLarge, toError } from "./errors.js";

interface BatcherOptions<K, V> extends ForgeBatchOptions<K> {
  /** The same in every process. */
  id: unknown;
  loadMany(keys: K[]): Promise<(V | Error)[]>;
}

interface Query<K> {
  key: K;
  costly: boolean;
  queuedAt: number;
}

const FIRST_COSTLY_BATCH = 6;
/** The answer for a query that has to go into a later batch. */
const AGAIN = Symbol("again");

/** Sends the queries of all workspaces in batches that the server can answer, one at a time. */
export class Batcher<K, V> {
  private readonly enqueue: (query: Query<K>) => Promise<V | typeof AGAIN>;
  private readonly size: BatchSize;
  private readonly paces: Record<"cheap" | "costly", Pace>;
  /** The latest failure of a whole batch. Queries queued before `until` fail with it, unsent. */
  private outage?: { error: Error; until: number };

  constructor(
    private readonly context: Context,
    private readonly options: BatcherOptions<K, V>,
  ) {
    const target = timingOf(context.host).batch;
    const pace = (kind: string, initial: number) =>
      new Pace(context.host, { key: JSON.stringify([options.id, kind]), initial, target });
    this.paces = {
      cheap: pace("cheap", options.maxSize),
      costly: pace("costly", FIRST_COSTLY_BATCH),
    };
    this.size = new BatchSize(options.maxSize);
    this.enqueue = context.host.batch((queries: Query<K>[]) => this.load(queries), this.size);
  }

  async get(key: K): Promise<V> {
    const costly = this.options.isCostly?.(key) ?? false;
    const query = { key, costly, queuedAt: performance.now() };
    for (;;) {
      const answer = await this.enqueue(query);
      if (answer !== AGAIN) return answer;
    }
  }

  /** Lets the queries that are queued from now on be sent, although the server has just timed out. */
  endOutage(): void {
    if (this.outage) this.outage.until = Math.min(this.outage.until, performance.now());
  }

  private async load(queries: Query<K>[]): Promise<(V | Error | typeof AGAIN)[]> {
    const { outage, paces } = this;
    if (outage && queries.every(({ queuedAt }) => queuedAt <= outage.until)) throw outage.error;

    const cheap = queries.filter((query) => !query.costly).slice(0, paces.cheap.limit);
    const costly = queries.filter((query) => query.costly).slice(0, paces.costly.limit);
    const sent = [...cheap, ...costly];
    const send = () => this.options.loadMany(sent.map(({ key }) => key));
    try {
      const answers = await (costly.length > 0
        ? paces.costly.measure(costly.length, send)
        : paces.cheap.measure(cheap.length, send));
      if (answers.length !== sent.length) throw new Error("loadMany must answer every key");
      this.size.succeeded(sent.length);
      return queries.map((query) =>
        sent.includes(query) ? (answers[sent.indexOf(query)] as V | Error) : AGAIN,
      );
    } catch (thrown) {
      const error = toError(thrown);
      if (isTooLarge(error)) {
        this.size.wasTooLarge(sent.length);
        if (sent.length > 1) return queries.map(() => AGAIN);
      }
      this.startOutage(error);
      throw error;
    }
  }

  /** After a timeout, the next queries fail at once, so that each does not wait for its own. */
  private startOutage(error: Error): void {
    const length = failureOf(error).code === "timeout" ? timingOf(this.context.host).request : 0;
    this.outage = { error, until: performance.now() + length };
  }
}

const SUCCESSES_TO_GROW = 8;

/** How many queries a server accepts in one request. It halves on refusal, and doubles on success. */
class BatchSize implements BatchOptions {
  maxSize: number;
  private successes = 0;

  constructor(private readonly largest: number) {
    this.maxSize = largest;
  }

  succeeded(size: number): void {
    if (size < this.maxSize || ++this.successes < SUCCESSES_TO_GROW) return;
    this.set(Math.min(2 * size, this.largest));
  }

  /** If a single query is too large, the size was not the cause, and is reset. */
  wasTooLarge(size: number): void {
    this.set(size > 1 ? size >> 1 : this.largest);
  }

  private set(size: number): void {
    this.maxSize = size;
    this.successes = 0;
  }
}

const STORED_FOR_MS = 3_600_000;

const stored = z.object({ limit: z.int().min(1), until: z.number() });

interface PaceOptions {
  key: string;
  /** The limit until a request has been timed. */
  initial: number;
  /** How many milliseconds a request should take. */
  target: number;
}

/**
 * How many queries of one kind a server can answer in good time. A limit below the initial one is
 * stored, because a short-lived process may end before it can send a smaller batch.
 */
class Pace {
  limit: number;
  private readonly store: Store<z.infer<typeof stored>>;

  constructor(
    host: PluginHost,
    private readonly options: PaceOptions,
  ) {
    this.store = openCache(host, "paces", stored);
    const earlier = this.store.read(options.key);
    this.limit = earlier && Date.now() < earlier.until ? earlier.limit : options.initial;
  }

  /** Runs a request of `size` such queries, and sets the limit from how long it takes. */
  async measure<T>(size: number, request: () => Promise<T>): Promise<T> {
    const { target } = this.options;
    const startedAt = performance.now();
    const overdue = setTimeout(() => void this.set(size / 2), target);
    const result = await request().finally(() => clearTimeout(overdue));
    const fitting = (size * target) / Math.max(1, performance.now() - startedAt);
    // A small batch is mostly latency, so one that was in time never lowers the limit.
    await this.set(fitting < size ? fitting : Math.max(fitting, this.limit));
    return result;
  }

  private async set(size: number): Promise<void> {
    const { key, initial } = this.options;
    const before = Math.min(this.limit, initial);
    this.limit = Math.max(1, Math.floor(size));
    const limit = Math.min(this.limit, initial);
    if (limit !== before) await this.store.write(key, { limit, until: Date.now() + STORED_FOR_MS });
  }
}
