import type { BatchOptions } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { toError } from "../base/errors.js";
import type { Timeout } from "../base/promises.js";
import type { Job } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Timeouts } from "../engine/timeouts.js";
import { PluginCalls } from "./plugin-calls.js";

/** One key that a job has asked a batch for. */
interface Lookup<K, V> {
  key: K;
  job: Job;
  /** Takes the job out of the queue, so that time counts against its timeout again. */
  start(): void;
  settle(answer: V | Error): void;
}

interface QueueOptions<K, V> {
  /** The plugin's own object, whose `maxSize` it may lower at any time. */
  limits: BatchOptions;
  load(lookups: Lookup<K, V>[]): Promise<(V | Error)[]>;
  othersMayJoin(): boolean;
  /** How long to wait for the next key, so that a workspace that hangs holds up no other. */
  maxWaitMs: number;
}

/** The look-ups that wait for one plugin's `loadMany`. */
class BatchQueue<K, V> {
  private readonly pending: Lookup<K, V>[] = [];
  private loading = 0;
  private scheduled = false;
  private waitTimer?: NodeJS.Timeout;

  constructor(private readonly options: QueueOptions<K, V>) {}

  add(lookup: Lookup<K, V>): void {
    this.pending.push(lookup);
    clearTimeout(this.waitTimer);
    this.waitTimer = setTimeout(() => {
      this.waitTimer = undefined;
      this.flushSoon();
    }, this.options.maxWaitMs).unref();
    this.flushSoon();
  }

  /** Loads the batches that are due, after the jobs that can advance in this tick have done so. */
  flushSoon(): void {
    if (this.scheduled || this.pending.length === 0) return;
    this.scheduled = true;
    setImmediate(() => {
      this.scheduled = false;
      while (this.isDue()) void this.load(this.pending.splice(0, this.options.limits.maxSize));
    });
  }

  private isDue(): boolean {
    const { maxSize, concurrency = 1 } = this.options.limits;
    if (this.pending.length === 0 || this.loading >= concurrency) return false;
    return this.pending.length >= maxSize || !this.waitTimer || !this.options.othersMayJoin();
  }

  private async load(lookups: Lookup<K, V>[]): Promise<void> {
    this.loading++;
    for (const lookup of lookups) lookup.start();
    try {
      const answers = await this.options.load(lookups);
      lookups.forEach((lookup, index) => lookup.settle(answers[index] as V | Error));
    } catch (thrown) {
      for (const lookup of lookups) lookup.settle(toError(thrown));
    }
    this.loading--;
    this.flushSoon();
  }
}

/** Implements `host.batch`: gathers look-ups from many workspaces into one call of the plugin. */
@service()
export class Batches {
  private readonly waiting = new Set<{ job: Job }>();

  constructor(
    @inject(Runner) private readonly runner: Runner,
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(Timeouts) private readonly timeouts: Timeouts,
  ) {}

  create<K, V>(
    plugin: string,
    loadMany: (keys: K[]) => Promise<(V | Error)[]>,
    limits: BatchOptions,
  ): (key: K) => Promise<V> {
    if (!(limits.maxSize >= 1)) throw new Error("a batch's maxSize must be at least 1");
    const queue = new BatchQueue<K, V>({
      limits,
      load: (lookups) => this.load(plugin, loadMany, lookups),
      othersMayJoin: () => this.othersMayJoin(plugin),
      maxWaitMs: this.timeouts.field.milliseconds / 2,
    });
    this.runner.onJobEnded(() => queue.flushSoon());

    return async (key) => {
      const job = this.runner.currentJob();
      const waiter = { job };
      this.waiting.add(waiter);
      const enqueue = () =>
        new Promise<V | Error>((settle) => queue.add({ key, job, start: job.queue(), settle }));
      const answer = await job.call(enqueue).finally(() => this.waiting.delete(waiter));
      if (answer instanceof Error) throw answer;
      return answer;
    };
  }

  /** The values go back to the plugin's own fields, which are where secrets are removed. */
  private load<K, V>(
    plugin: string,
    loadMany: (keys: K[]) => Promise<(V | Error)[]>,
    lookups: Lookup<K, V>[],
  ): Promise<(V | Error)[]> {
    return this.calls.run({
      plugin,
      timeout: this.timeoutFor(lookups.map(({ job }) => job)),
      invoke: () => loadMany(lookups.map(({ key }) => key)),
      check(answers) {
        if (Array.isArray(answers) && answers.length === lookups.length) {
          return answers as (V | Error)[];
        }
        throw new Error("loadMany must answer every key");
      },
    });
  }

  /** As long as the caller with the most time left may wait. It keeps a load that never ends from blocking the next. */
  private timeoutFor(callers: Job[]): Timeout {
    const longest = Math.max(...callers.map((job) => job.timeLeft()).filter(Number.isFinite));
    const { collection } = this.timeouts;
    return longest > collection.milliseconds ? this.timeouts.ofField(longest / 1000) : collection;
  }

  /** Whether a workspace that is in no batch yet is still discovering fields or running this plugin. */
  private othersMayJoin(plugin: string): boolean {
    const joined = new Set([...this.waiting].map(({ job }) => job.work.scope));
    for (const { work } of this.runner.jobs) {
      const mayAddKey = work.holdsBatches ?? (work.plugin === plugin && work.scope !== undefined);
      if (mayAddKey && !joined.has(work.scope)) return true;
    }
    return false;
  }
}
