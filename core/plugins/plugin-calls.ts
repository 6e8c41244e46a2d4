import { isDeepStrictEqual } from "node:util";
import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { failureOf, messageOf, toError } from "../base/errors.js";
import type { Timeout } from "../base/promises.js";
import { unwrap, type Job, type JobResult, type Work } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { redactStrings, type Redact } from "./results.js";

/** One call into a plugin's code. */
export interface PluginCall<T> extends Partial<Omit<Work<T>, "run" | "review" | "onFinish">> {
  plugin: string;
  timeout: Timeout;
  /** Calls the plugin. Nothing is assumed about what comes back. */
  invoke: (job: Job) => unknown;
  /** Throws unless the plugin returned what it should, and gives that with its secrets removed. */
  check(returned: unknown, redact: Redact, job: Job): T;
}

/** The totals of one plugin's calls since the host started. */
export interface PluginStats {
  calls: number;
  /** Calls that threw, timed out or returned something unusable. */
  failures: number;
  /** From each call's start to its end, so calls that overlap add up. */
  milliseconds: number;
}

/**
 * The one way to call a plugin. Every call runs as a job: it has a timeout, its result is checked,
 * secrets are removed from its result and its error, and its time and failures are counted.
 */
@service()
export class PluginCalls {
  private readonly totals = new Map<string, PluginStats>();
  private readonly redact: Redact = (text) => this.environment.redact(text);

  constructor(
    @inject(Runner) private readonly runner: Runner,
    @inject(Environment) private readonly environment: Environment,
    @inject(Clock) private readonly clock: Clock,
  ) {}

  /** By plugin name. */
  get stats(): ReadonlyMap<string, Readonly<PluginStats>> {
    return this.totals;
  }

  /** The call as work for the runner, so that a request can share and cache it. */
  work<T>(call: PluginCall<T>): Work<T> {
    return {
      cacheable: false,
      ...call,
      // `review` replaces what the plugin returned with what `check` makes of it.
      run: call.invoke as Work<T>["run"],
      review: (outcome, job) => {
        try {
          return { value: call.check(unwrap(outcome), this.redact, job) };
        } catch (thrown) {
          return { error: withoutSecrets(toError(thrown), this.redact) };
        }
      },
      onFinish: (result) => this.count(call.plugin, result),
    };
  }

  /** Makes the call outside any request. Aborting `signal` rejects it, and aborts its job's signal. */
  run<T>(call: PluginCall<T>, signal?: AbortSignal): Promise<T> {
    const now = this.clock.now();
    const request = { receivedAt: now, asOf: now, forceRefresh: false, background: false };
    return this.runner.root(request, (root) => this.runner.once(root, this.work(call)), signal);
  }

  /**
   * Makes a call that lasts until `signal` aborts, after which an error is no failure. It is no job,
   * and its time is not counted: it mostly waits, and a job would keep the runner's ticker going.
   */
  async runUntilStopped(plugin: string, invoke: () => unknown, signal: AbortSignal): Promise<void> {
    const totals = this.totalsOf(plugin);
    totals.calls++;
    try {
      await invoke();
    } catch (thrown) {
      if (signal.aborted) return;
      totals.failures++;
      throw withoutSecrets(toError(thrown), this.redact);
    }
  }

  private totalsOf(plugin: string): PluginStats {
    let totals = this.totals.get(plugin);
    if (!totals) this.totals.set(plugin, (totals = { calls: 0, failures: 0, milliseconds: 0 }));
    return totals;
  }

  private count(plugin: string, { error, startedAt, finishedAt }: JobResult<unknown>): void {
    const totals = this.totalsOf(plugin);
    totals.calls++;
    if (error) totals.failures++;
    totals.milliseconds += finishedAt - startedAt;
  }
}

/** The same error, so that its class is kept, with any secret removed from its message and stack. */
function withoutSecrets(error: Error, redact: Redact): Error {
  const message = redact(messageOf(error));
  const failure = redactStrings(failureOf(error), redact);
  if (message === messageOf(error) && isDeepStrictEqual(failure, failureOf(error))) return error;
  if (Object.isFrozen(error))
    return Object.assign(new Error(message), { name: error.name, failure });
  return Object.defineProperties(error, {
    message: { value: message, writable: true },
    stack: { value: redact(error.stack ?? ""), writable: true },
    failure: { value: failure, writable: true },
  });
}
