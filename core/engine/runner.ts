import { AsyncLocalStorage } from "node:async_hooks";
import { isDeepStrictEqual } from "node:util";
import type { Awaitable } from "../api/index.js";
import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { toError } from "../base/errors.js";
import { promised, timeoutError } from "../base/promises.js";
import { CacheSlot } from "./cache.js";
import { judgeFreshness, type Freshness } from "./freshness.js";
import {
  Job,
  unwrap,
  type ComparedValue,
  type JobResult,
  type Receiver,
  type Request,
  type ValueOrError,
  type Work,
} from "./job.js";

/** One ticker serves every timeout, which is far cheaper than pausing a timer for each job. */
const TICK_MS = 25;
/** Some writes raise no file event, such as those through `mmap`, so every result expires. */
const MAX_AGE_MS = 5 * 60_000;
/** A longer chain of fields that read each other goes on with an empty stack. */
const MAX_DEPTH = 64;
const FINISHED = new Error("the work that made this call has already ended");

/** Runs each piece of work once for all the jobs that need it, within its timeout. */
@service()
export class Runner {
  private readonly running = new Map<Job, CacheSlot<unknown>>();
  private readonly current = new AsyncLocalStorage<Job>();
  private readonly listeners = new Set<() => void>();
  private ticker?: NodeJS.Timeout;
  private lastTick = 0;
  /** How many jobs are starting one inside another. */
  private depth = 0;

  constructor(@inject(Clock) private readonly clock: Clock) {}

  get jobs(): Iterable<Job> {
    return this.running.keys();
  }

  /** The job whose plugin code is running, if it has not ended. */
  findCurrentJob(): Job | undefined {
    const job = this.current.getStore();
    return job && this.running.has(job) ? job : undefined;
  }

  /** Like {@link findCurrentJob}, but throws when there is none. */
  currentJob(): Job {
    const job = this.findCurrentJob();
    if (!job) throw this.current.getStore()?.stopped ?? FINISHED;
    return job;
  }

  /** Calls the listener whenever a job ends. */
  onJobEnded(listener: () => void): void {
    this.listeners.add(listener);
  }

  /**
   * Runs `answer` as the root job of a request. When it ends or `signal` aborts, the jobs that no
   * other request waits for are stopped.
   */
  async root<T>(request: Request, answer: (job: Job) => Promise<T>, signal?: AbortSignal) {
    signal?.throwIfAborted();
    const root = new Job({ cacheable: false, run: answer }, request, this.clock);
    const cancel = () => root.stop(toError(signal?.reason));
    signal?.addEventListener("abort", cancel);
    try {
      return await answer(root);
    } finally {
      signal?.removeEventListener("abort", cancel);
      if (root.busy) root.stop(FINISHED);
    }
  }

  /** The slot's result if it is fresh for the job's request. The job then depends on it. */
  cached<T>(job: Job, slot: CacheSlot<T>): JobResult<T> | undefined {
    const { result } = slot;
    const fresh = result && judgeFreshness(result, job.request) === "fresh";
    return fresh ? dependOn(job, result) : undefined;
  }

  /**
   * Gives the receiver a result that is fresh for the job's request: the cached one, the one in
   * flight, or a new one. If the run in flight turns out stale, its waiters share one more run.
   */
  obtain<T, U>(
    job: Job,
    slot: CacheSlot<T>,
    work: Work<T>,
    receiver: Receiver<T, U>,
  ): Awaitable<U> {
    return this.obtainFresh(job, slot, work, {
      onResult: (result) => receiver.onResult(dependOn(job, result)),
      onInterrupt: receiver.onInterrupt,
    });
  }

  /** Like {@link obtain}, as a promise of the result. */
  result<T>(job: Job, slot: CacheSlot<T>, work: Work<T>): Promise<JobResult<T>> {
    return promised(() => this.obtain(job, slot, work, asResult()));
  }

  /** Like {@link result}, but the job stays fresh whatever happens to the result. */
  untracked<T>(job: Job, slot: CacheSlot<T>, work: Work<T>): Promise<JobResult<T>> {
    return promised(() => this.obtainFresh(job, slot, work, asResult()));
  }

  /** Like {@link result}, but gives the value and throws the error. */
  value<T>(job: Job, slot: CacheSlot<T>, work: Work<T>): Promise<T> {
    return promised(() => this.obtain(job, slot, work, { onResult: unwrap, onInterrupt: rethrow }));
  }

  /** Runs work that no other job shares, and that is never cached. */
  once<T>(job: Job, work: Work<T>): Promise<T> {
    return this.value(job, new CacheSlot<T>(), work);
  }

  /** Fails every running job. Plugins can still be called afterwards, to dispose of them. */
  stopAll(): void {
    const error = new Error("fleetmeta is shutting down");
    for (const job of this.running.keys()) this.interrupt(job, error);
  }

  private obtainFresh<T, U>(
    job: Job,
    slot: CacheSlot<T>,
    work: Work<T>,
    receiver: Receiver<T, U>,
  ): Awaitable<U> {
    const isFresh = (result: JobResult<T>) => judgeFreshness(result, job.request) === "fresh";
    if (slot.result && isFresh(slot.result)) return receiver.onResult(slot.result);
    if (job.stopped) return receiver.onInterrupt(job.stopped);
    const inFlight = slot.job;
    if (inFlight && mayWaitLonger(inFlight, job))
      return this.obtainFresh(job, new CacheSlot<T>(), work, receiver);

    const dependency = inFlight ?? this.create(job.request, slot, work);
    const wait = job.waitFor(dependency, {
      onResult: (result) =>
        isFresh(result) ? receiver.onResult(result) : this.obtainFresh(job, slot, work, receiver),
      onInterrupt: receiver.onInterrupt,
    });
    if (!inFlight) this.start(dependency, slot);
    return wait.answer();
  }

  private create<T>(request: Request, slot: CacheSlot<T>, work: Work<T>): Job<T> {
    const job: Job<T> = new Job(work, request, this.clock, (reason) => {
      this.remove(job);
      job.stop(reason);
    });
    slot.job = job;
    this.running.set(job, slot);
    this.ticker ??= this.startTicker();
    return job;
  }

  private start<T>(job: Job<T>, slot: CacheSlot<T>): void {
    if (this.depth >= MAX_DEPTH) {
      queueMicrotask(() => this.start(job, slot));
      return;
    }
    const succeed = (value: T) => this.conclude(job, { value });
    const fail = (thrown: unknown) => this.conclude(job, { error: toError(thrown) });
    this.depth++;
    try {
      const value = job.work.plugin
        ? this.current.run(job, compute, job, slot)
        : compute(job, slot);
      if (isThenable(value)) Promise.resolve(value).then(succeed, fail);
      else succeed(value);
    } catch (thrown) {
      fail(thrown);
    }
    this.depth--;
  }

  private conclude<T>(job: Job<T>, outcome: ValueOrError<T>): void {
    if (this.running.has(job)) this.finish(job, job.work.review?.(outcome, job) ?? outcome);
  }

  private finish(job: Job, { value, error }: ValueOrError<unknown>): void {
    const slot = this.running.get(job);
    if (!slot) return;
    const { work, request, freshness, inputs, startedAt } = job;
    const cacheable = work.cacheable && !error && !job.stopped;
    freshness.expireAt(startedAt + MAX_AGE_MS);
    const finishedAt = this.clock.now();
    if (work.restAfter) freshness.restUntil(finishedAt + work.restAfter(finishedAt - startedAt));
    const result = {
      value,
      error,
      request,
      freshness,
      inputs,
      cacheable,
      survivesRefresh: work.survivesRefresh ?? false,
      compared:
        work.compared && cacheable ? this.toCompared(slot, work, value, freshness) : undefined,
      computedAt: job.computedAt ?? finishedAt,
      startedAt,
      finishedAt,
    } as JobResult<unknown>;
    slot.result = result;
    this.remove(job);
    if (job.busy) job.stop(FINISHED);
    work.onFinish?.(result);
    job.deliver(result);
  }

  private toCompared<T>(
    slot: CacheSlot<T>,
    work: Work<T>,
    value: T,
    freshness: Freshness,
  ): ComparedValue {
    return { value, freshness, read: (job) => this.value(job, slot, work) };
  }

  private interrupt(job: Job, error: Error): void {
    job.stop(error);
    this.finish(job, { error });
  }

  private remove(job: Job): void {
    const slot = this.running.get(job);
    if (!slot) return;
    slot.job = undefined;
    this.running.delete(job);
    for (const listener of this.listeners) listener();
    if (this.running.size > 0) return;
    clearInterval(this.ticker);
    this.ticker = undefined;
    // Tracking async context slows every promise in the process, so it is off while no job runs.
    this.current.disable();
  }

  private startTicker(): NodeJS.Timeout {
    this.lastTick = this.clock.now();
    return setInterval(() => this.enforceTimeouts(), TICK_MS);
  }

  private enforceTimeouts(): void {
    const now = this.clock.now();
    // Time with the event loop blocked or the machine asleep does not count: no job could advance.
    const elapsed = Math.min(now - this.lastTick, 4 * TICK_MS);
    this.lastTick = now;
    for (const job of this.running.keys()) {
      const { timeout, partialOnTimeout } = job.work;
      if (!timeout || job.stopped || job.isPaused()) continue;
      job.spent += Math.min(elapsed, now - job.startedAt);
      if (job.spent < timeout.milliseconds) continue;
      if (partialOnTimeout) job.stop(timeoutError(timeout, "the workspace's collection"));
      else this.interrupt(job, timeoutError(timeout));
    }
  }
}

export function rethrow(reason: Error): never {
  throw reason;
}

export function asResult<T>(): Receiver<T, JobResult<T>> {
  return { onResult: (result) => result, onInterrupt: rethrow };
}

const isThenable = <T>(value: Awaitable<T>): value is Promise<T> =>
  typeof (value as Partial<Promise<T>> | undefined)?.then === "function";

/** Runs the job's work, unless only compared values put the slot's earlier value in doubt. */
function compute<T>(job: Job<T>, { result: earlier }: CacheSlot<T>): Awaitable<T> {
  const mayHold = earlier && judgeFreshness(earlier, job.request) === "compare";
  return mayHold ? keepIfSame(job, earlier) : job.work.run(job);
}

/** The earlier value if each of its compared values comes out the same, or else a new one. */
async function keepIfSame<T>(job: Job<T>, earlier: JobResult<T>): Promise<T> {
  // In the order of first use, since a later value may be read only because of an earlier one.
  for (const compared of earlier.freshness.compared ?? []) {
    const same = await compared.read(job).then(
      (value) => isDeepStrictEqual(value, compared.value),
      () => false,
    );
    if (job.stopped) throw job.stopped;
    if (!same) return job.work.run(job);
  }
  job.freshness.includeOwn(earlier.freshness);
  job.inputs.push(...earlier.inputs);
  job.computedAt = earlier.computedAt;
  return unwrap(earlier);
}

/**
 * A one-shot request waits for background fields, so other requests assemble their own rows and
 * lists instead of joining its. They still share its calls to plugins.
 */
function mayWaitLonger({ request, work }: Job, other: Job): boolean {
  return request.oneShot === true && !other.request.oneShot && !work.plugin;
}

/** Makes the job's own result expire with the one that it uses. */
function dependOn<T>(job: Job, result: JobResult<T>): JobResult<T> {
  // A root's result is never cached, and a list's thousands of tokens would take long to copy.
  if (job.isRoot) return result;
  if (result.compared) job.freshness.includeCompared(result.compared);
  else job.freshness.include(result.freshness);
  if (!result.cacheable) job.freshness.expireAt(result.finishedAt);
  return result;
}
