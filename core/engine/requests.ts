import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import type { Job } from "./job.js";
import { Runner } from "./runner.js";
import { Watcher } from "./watcher.js";

export interface RequestOptions {
  /** Bypasses every cache. */
  forceRefresh?: boolean;
  /** Set by refresh loops, which must not keep a costly workspace awake. */
  background?: boolean;
  /** Set for a command that must get the answer that it would have worked out alone. */
  oneShot?: boolean;
  /** Set for a listener's later requests, which see edits at their workspace's pace, and go by hints. */
  repeated?: boolean;
  /** An earlier reading of the clock. Results that had not expired then are accepted. */
  asOf?: number;
  /** Aborted when the caller has left, which stops the work that nobody else waits for. */
  signal?: AbortSignal;
}

/** Where every request to the host begins. */
@service()
export class Requests {
  constructor(
    @inject(Runner) private readonly runner: Runner,
    @inject(Watcher) private readonly watcher: Watcher,
    @inject(Clock) private readonly clock: Clock,
  ) {}

  /** Runs `answer` as a new request, which sees every write that finished before this call. */
  async run<T>(options: RequestOptions, answer: (job: Job) => Promise<T>): Promise<T> {
    const { repeated } = options;
    if (repeated) this.watcher.hints?.poll();
    await this.watcher.catchUp();
    const receivedAt = this.clock.now();
    const { asOf = receivedAt, forceRefresh = false, background = false, oneShot } = options;
    const request = { receivedAt, asOf, forceRefresh, background, oneShot, repeated };
    return this.runner.root(request, answer, options.signal);
  }
}
