// The engine's plain data: a request, the work that it needs, and the result of running that work.
import { setMaxListeners } from "node:events";
import type { Awaitable, Json, Caller } from "../api/index.js";
import type { Clock } from "../base/clock.js";
import type { Timeout } from "../base/promises.js";
import { toError } from "../base/errors.js";
import { Freshness } from "./freshness.js";

/** One request to the host. Its times are readings of the clock. */
export interface Request {
  /** Taken after every pending file event was handled. */
  receivedAt: number;
  /**
   * Accept results that had not expired at this time, unless a watched file changed. It equals
   * `receivedAt`, except in a quick poll.
   */
  asOf: number;
  forceRefresh: boolean;
  /** Whether a refresh loop sent it, rather than a caller. */
  background: boolean;
  /** Whether it must get the answer that a new process would work out. */
  oneShot?: boolean;
  /** Whether a listener will ask again, so that it may learn of a change a little late. */
  repeated?: boolean;
}

/** A file or field that a job read, with the text or value that it saw. */
export type Input = FileInput | FieldInput | PeersInput;

/** Stands for all that a job read in other workspaces, which is too much to compare again. */
export interface PeersInput {
  kind: "peers";
  name: "";
  seen: "";
}

export interface FileInput {
  kind: "file";
  name: string;
  seen: string;
}

export interface FieldInput {
  kind: "field";
  name: string;
  /** The plugin whose own definition was asked for, if one was. */
  from: string | undefined;
  seen: Json;
}

/** A shared value that a job used, and the way to get it again. */
export interface ComparedValue {
  value: unknown;
  /** What the value was made from. */
  freshness: Freshness;
  /** Gets the present value, and makes the job depend on it. */
  read(job: Job): Promise<unknown>;
}

/** Something to run as a job, and the rules that it runs under. */
export interface Work<T> {
  run(job: Job): Awaitable<T>;
  /** Replaces what `run` came to, unless the job has ended by then. */
  review?(outcome: ValueOrError<T>, job: Job): ValueOrError<T>;
  /** Whether later requests may reuse its result, until that expires or is invalidated. */
  cacheable: boolean;
  /** Without one, its time counts against the timeouts of the jobs that wait for it. */
  timeout?: Timeout;
  /** The plugin whose code runs. Only then can that code find its job through async context. */
  plugin?: string;
  /** The workspace or source entry that it is about. */
  scope?: object;
  /** Names it in the message about a cycle. */
  label?: string;
  /** Whether a cached result also answers a request with `forceRefresh`. */
  survivesRefresh?: boolean;
  /** Whether its commands yield the processor to other programs. */
  lowPriority?: boolean;
  /** On a timeout, its waits are rejected, and it may still return the part that it has. */
  partialOnTimeout?: boolean;
  /** While it runs, any plugin's batch waits, because its workspace may yet add a key. */
  holdsBatches?: boolean;
  /** Whether its result is kept while the compared values that it used come out the same. */
  comparesValues?: boolean;
  /** Whether it is a compared value: plain data, on which jobs depend rather than on its sources. */
  compared?: boolean;
  /** For what changes all the time: how long listeners keep a result that took this many milliseconds. */
  restAfter?(milliseconds: number): number;
  /** Told of the result, a timeout included. */
  onFinish?(result: JobResult<T>): void;
}

export type ValueOrError<T> = { value: T; error?: undefined } | { value?: undefined; error: Error };

/** What a finished job came to, with all that the freshness rule needs. */
export type JobResult<T> = ValueOrError<T> & {
  request: Request;
  freshness: Freshness;
  inputs: readonly Input[];
  /** False for a failure too. */
  cacheable: boolean;
  survivesRefresh: boolean;
  /** Set for the value of {@link Work.compared} work. */
  compared?: ComparedValue;
  /** When the work last really ran to its end. Earlier than `finishedAt` for a value that was kept. */
  computedAt: number;
  startedAt: number;
  finishedAt: number;
};

/** The result's value. Throws its error if it has one. */
export function unwrap<T>(result: JobResult<T> | ValueOrError<T>): T {
  if (result.error) throw result.error;
  return result.value;
}

/** What a waiter makes of a job's result, or of the reason why it stopped waiting. */
export interface Receiver<T, U> {
  onResult(result: JobResult<T>): Awaitable<U>;
  onInterrupt: (reason: Error) => U;
}

/** One job waiting for another. It makes a promise only if the other does not end at once. */
class Wait<T, U> {
  private early?: ValueOrError<Awaitable<U>>;
  private resolve?: (answer: Awaitable<U>) => void;
  private reject?: (reason: Error) => void;

  constructor(
    readonly waiter: Job,
    readonly dependency: Job<T>,
    private readonly receiver: Receiver<T, U>,
  ) {}

  /** What the receiver gives or throws. Call it once. */
  answer(): Awaitable<U> {
    if (this.early) return unwrap(this.early);
    return new Promise<U>((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
  }

  end(outcome: JobResult<T> | Error): void {
    const { receiver } = this;
    try {
      const value =
        outcome instanceof Error ? receiver.onInterrupt(outcome) : receiver.onResult(outcome);
      if (this.resolve) this.resolve(value);
      else this.early = { value };
    } catch (thrown) {
      if (this.reject) this.reject(toError(thrown));
      else this.early = { error: toError(thrown) };
    }
  }
}

type AnyWait = Pick<Wait<unknown, unknown>, "waiter" | "dependency" | "end">;

/** One run of a piece of work: what it has read, which jobs it waits for, and which wait for it. */
export class Job<T = unknown> implements Caller {
  readonly startedAt: number;
  readonly freshness: Freshness;
  readonly inputs: Input[] = [];
  /** Set when it keeps an earlier value: the time at which that value was computed. */
  computedAt?: number;
  /** The milliseconds counted against its timeout. */
  spent = 0;
  /** Why it may start nothing more. */
  stopped?: Error;

  /** Its waits for other jobs, and theirs for it. Nearly always a handful. */
  private readonly waits: AnyWait[] = [];
  private readonly waiters: AnyWait[] = [];
  /** Calls to a machine or a batch that are under way, and how many of those wait in a queue. */
  private calls = 0;
  private queuedCalls = 0;
  private controller?: AbortController;

  constructor(
    readonly work: Work<T>,
    readonly request: Request,
    clock: Clock,
    /** Called when its last waiter has given up. The root job of a request has none. */
    private readonly abandon?: (reason: Error) => void,
  ) {
    this.startedAt = clock.now();
    this.freshness = new Freshness(clock, work.comparesValues);
  }

  /** Whether it stands for the request itself, so that no other job waits for it. */
  get isRoot(): boolean {
    return this.abandon === undefined;
  }

  get signal(): AbortSignal {
    if (!this.controller) {
      this.controller = new AbortController();
      // Each of its commands listens, and it may run any number at once.
      setMaxListeners(0, this.controller.signal);
    }
    if (this.stopped) this.controller.abort(this.stopped);
    return this.controller.signal;
  }

  /** Whether a call or a job that it started is still under way. */
  get busy(): boolean {
    return this.calls > 0 || this.waits.length > 0;
  }

  queue(): () => void {
    this.queuedCalls++;
    return () => {
      this.queuedCalls--;
    };
  }

  timeLeft(): number {
    const { timeout } = this.work;
    if (timeout) return timeout.milliseconds - this.spent;
    return this.waiters.length === 0
      ? Infinity
      : Math.max(...this.waiters.map(({ waiter }) => waiter.timeLeft()));
  }

  /** Calls a machine or a batch, which may `queue` the call. */
  async call<R>(call: () => Promise<R>): Promise<R> {
    if (this.stopped) throw this.stopped;
    this.calls++;
    try {
      return await call();
    } finally {
      this.calls--;
    }
  }

  /**
   * Whether time does not count against its timeout just now. Time in a queue never counts. A field
   * also pauses while it waits for jobs that have timeouts of their own. A collection pauses only
   * for a field that chose its own timeout.
   */
  isPaused(): boolean {
    if (!this.work.partialOnTimeout) return this.isOnlyQueued(false);
    return this.isOnlyQueued(true) || this.waitsForOwnTimeout();
  }

  /** Waits for another job. It is interrupted if that would close a cycle, or when this job is stopped. */
  waitFor<R, U>(dependency: Job<R>, receiver: Receiver<R, U>): Wait<R, U> {
    const wait = new Wait(this, dependency, receiver);
    const mayCycle = dependency.waits.length > 0 || Object.is(dependency, this);
    const cycle = mayCycle ? dependency.pathTo(this, new Set()) : undefined;
    if (cycle) {
      wait.end(cycleError(cycle));
    } else {
      this.waits.push(wait);
      dependency.waiters.push(wait);
    }
    return wait;
  }

  /** Aborts its calls and interrupts its waits. A job that only this one waited for is stopped too. */
  stop(reason: Error): void {
    this.stopped ??= reason;
    this.controller?.abort(reason);
    for (const wait of this.waits.splice(0)) {
      const { dependency } = wait;
      wait.end(reason);
      remove(dependency.waiters, wait);
      if (dependency.waiters.length === 0) dependency.abandon?.(reason);
    }
  }

  /** Hands the result to every job that waits for it. */
  deliver(result: JobResult<T>): void {
    for (const wait of this.waiters.splice(0))
      if (remove(wait.waiter.waits, wait)) wait.end(result);
  }

  /** Whether all that it waits for is in a queue. Jobs with a timeout count only if `includeTimed`. */
  private isOnlyQueued(includeTimed: boolean): boolean {
    if (!this.busy || this.calls > this.queuedCalls) return false;
    for (const { dependency } of this.waits) {
      const counts = includeTimed || !dependency.work.timeout;
      if (counts && !dependency.isOnlyQueued(includeTimed)) return false;
    }
    return true;
  }

  private waitsForOwnTimeout(): boolean {
    for (const { dependency } of this.waits) {
      if (dependency.work.timeout?.extendsCollection || dependency.waitsForOwnTimeout())
        return true;
    }
    return false;
  }

  private pathTo(target: Job, visited: Set<Job>): Job[] | undefined {
    if (target === this) return [this];
    visited.add(this);
    for (const { dependency } of this.waits) {
      const rest = visited.has(dependency) ? undefined : dependency.pathTo(target, visited);
      if (rest) return [this, ...rest];
    }
    return undefined;
  }
}

/** False if the wait has already ended. */
function remove(waits: AnyWait[], wait: AnyWait): boolean {
  const index = waits.indexOf(wait);
  if (index >= 0) waits.splice(index, 1);
  return index >= 0;
}

function cycleError(cycle: Job[]): Error {
  const labels = cycle.flatMap((job) => job.work.label ?? []);
  return new Error(`cycle: ${[...labels, labels[0]].join(" -> ")}`);
}
