import type { Detached } from "../api/index.js";
import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { toError } from "../base/errors.js";
import { handled } from "../base/promises.js";
import type { Job } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Timeouts } from "../engine/timeouts.js";
import { PluginCalls } from "./plugin-calls.js";
import { redactStrings } from "./results.js";

const POLL_MS = 50;
const TIMEOUT_FACTOR = 12;
const SHORTEST_TIMEOUT_MS = 120_000;

/** Implements `host.detach`: a call of the plugin that outlives the request which starts it. */
@service()
export class DetachedCalls {
  constructor(
    @inject(Runner) private readonly runner: Runner,
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(Clock) private readonly clock: Clock,
  ) {}

  start<T>(plugin: string, run: () => Promise<T>): Detached<T> {
    const { runner, clock } = this;
    const { request, work: caller } = runner.currentJob();
    const { milliseconds, setting } = this.timeouts.collection;
    let own: Job | undefined;
    const work = this.calls.work({
      plugin,
      scope: caller.scope,
      timeout: {
        milliseconds: Math.max(SHORTEST_TIMEOUT_MS, TIMEOUT_FACTOR * milliseconds),
        setting,
      },
      invoke(job) {
        own = job;
        return run();
      },
      check: (returned, redact) => redactStrings(returned as T, redact),
    });
    const result = handled(runner.root(request, (root) => runner.once(root, work)));
    return {
      result,
      progress: () => ({ age: clock.now() - request.receivedAt, spent: own?.spent ?? 0 }),
      wait: (giveUp) => this.wait(result, giveUp),
    };
  }

  private wait<T>(result: Promise<T>, giveUp: () => Error | undefined): Promise<T> {
    const job = this.runner.currentJob();
    return job.call(async () => {
      const leaveQueue = job.queue();
      let timer: NodeJS.Timeout | undefined;
      const givenUp = new Promise<never>((_, reject) => {
        timer = setInterval(() => {
          try {
            const error = job.stopped ?? giveUp();
            if (error) reject(error);
          } catch (thrown) {
            reject(toError(thrown));
          }
        }, POLL_MS);
      });
      try {
        return await Promise.race([result, givenUp]);
      } finally {
        clearInterval(timer);
        leaveQueue();
      }
    });
  }
}
