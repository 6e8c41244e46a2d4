import { failureError, toMilliseconds, type Field } from "../api/index.js";
import type { Clock } from "../base/clock.js";
import { digest } from "../base/digest.js";
import type { Environment } from "../base/environment.js";
import { isUnreachable, messageOf } from "../base/errors.js";
import { CacheSlot } from "../engine/cache.js";
import type { Job } from "../engine/job.js";
import type { Requests } from "../engine/requests.js";
import type { Runner } from "../engine/runner.js";
import type { Watcher } from "../engine/watcher.js";
import { unwrap, type JobResult, type Work } from "../engine/work.js";
import type { StoredValues } from "../storage/stored-values.js";
import { renew, type ChangeToken } from "../watch/change-token.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import type { BackgroundRuns } from "./background-runs.js";
import type { Definition } from "./definitions.js";
import {
  asStale,
  countDisturbedRuns,
  heldUntil,
  holdsForOneShots,
  isStored,
  resultOf,
  type LastRun,
} from "./last-run.js";
import { toFieldResult, type FieldResult } from "./values.js";

/** Whether the field's value outlives the engine's own cache. */
export function isSlow(field: Field): boolean {
  return field.background === true || field.fingerprint !== undefined || isStored(field);
}

/** The host's services that a slow field uses. */
export interface SlowFieldServices {
  runner: Runner;
  requests: Requests;
  watcher: Watcher;
  clock: Clock;
  environment: Environment;
  stored: StoredValues;
  background: BackgroundRuns;
}

/** The ways to call on a field, under its latest definition. */
export interface FieldCalls {
  definition: Definition;
  read: Work<FieldResult>;
  fingerprint: Work<string> | undefined;
  /** Reads another field, and gives a string that differs whenever its result does. */
  observe(job: Job, name: string, from: string | undefined): Promise<string>;
  /** Looks the field up afresh and reads it, so that an edited or untrusted one does not run. */
  readAgain(job: Job): Promise<unknown>;
}

/**
 * One slow field of one workspace. The engine caches only the cheap check of whether the last run's
 * inputs are the same, so an expired or invalidated result does not by itself cost another run.
 */
export class SlowField {
  last?: LastRun;
  private readonly running = new CacheSlot<FieldResult>();
  /** The fingerprints that were seen since the latest run began. */
  private seenDuringRun = new Set<string | undefined>();
  /** Invalidated when `last` changes. */
  private token: ChangeToken = { changedAt: Infinity };

  constructor(
    private readonly services: SlowFieldServices,
    private readonly workspace: WorkspaceState,
  ) {}

  /** The last run's result if it still holds. If not, runs the field or, unless `waits`, queues it. */
  async read(job: Job, calls: FieldCalls, waits: boolean): Promise<FieldResult> {
    const { runner, background } = this.services;
    const { field } = calls.definition;
    const fingerprint = calls.fingerprint && (await runner.once(job, calls.fingerprint));
    if (this.running.job) this.seenDuringRun.add(fingerprint);
    for (;;) {
      this.load(job, calls.definition);
      const { last, token } = this;
      if (last && wantsNewRun(job, last, field, waits) && !this.ranDuring(job, last))
        last.discarded = true;
      const seen = await Promise.all(
        (last?.inputs ?? []).map(async ({ name, from }) =>
          digest(await calls.observe(job, name, from)),
        ),
      );
      if (this.last !== last) continue;
      const unchanged =
        last?.fingerprintAfter === fingerprint &&
        last?.inputs.every((input, index) => input.seen === seen[index]);
      if (last && unchanged && this.reuse(job, last, field)) {
        job.freshness.dependOn(token);
        background.cancel(this);
        // Thrown, so that the last known value is served with it.
        if (last.result.error && isUnreachable(last.result.error)) throw last.result.error;
        return resultOf(last);
      }
      if (!waits && this.workspace.spec.unavailable === undefined)
        return this.queue(job, calls, JSON.stringify([fingerprint, seen]));
      if (!this.running.job) return this.run(job, calls, fingerprint);
      await job.waitFor(this.running.job);
    }
  }

  /** Whether a run with unchanged inputs answers the job's request. The job then expires with it. */
  private reuse(job: Job, last: LastRun, field: Field): boolean {
    const { request, freshness } = job;
    const overlapped = this.ranDuring(job, last) && last.disturbedRuns === 0 && !last.discarded;
    const expiresAt = heldUntil(last, field);
    const proven = holdsForOneShots(last, field);
    const held = request.asOf <= expiresAt && (proven || !request.oneShot);
    if (!(held || overlapped) || last.watched?.isCurrent() === false) return false;

    freshness.expireAt(expiresAt);
    if (last.watched) freshness.include(last.watched);
    if (!proven) freshness.expireForOneShotsAt(-Infinity);
    return true;
  }

  /** Whether the run was under way after the request arrived, or for a forced one, began after. */
  private ranDuring({ request }: Job, { startedAt, finishedAt }: LastRun): boolean {
    return (request.forceRefresh ? startedAt : finishedAt) > request.receivedAt;
  }

  private async run(job: Job, calls: FieldCalls, fingerprint?: string): Promise<FieldResult> {
    const work: Work<FieldResult> = {
      scope: this.workspace,
      cacheable: false,
      run: (own) => this.runAndRecord(own, calls, fingerprint),
    };
    return this.services.runner.value(job, this.running, work);
  }

  private async runAndRecord(job: Job, calls: FieldCalls, fingerprint: string | undefined) {
    const { runner, clock, stored } = this.services;
    const { definition } = calls;
    const seen = (this.seenDuringRun = new Set());
    const outcome = await runner.result(job, new CacheSlot<FieldResult>(), calls.read);
    // Neither says anything about the value. A background failure is recorded, or nobody would see it.
    const unreached = isUnreachable(outcome.error) && !definition.field.background;
    if (outcome.freshness.replayed || unreached) return unwrap(outcome);

    const fingerprintAfter = await this.fingerprintNow(job, calls);
    const result = outcome.error ? { value: null, error: outcome.error } : outcome.value;
    const { startedAt, finishedAt } = outcome;
    const inputs = inputsOf(outcome);
    const readAt = clock.toEpoch(finishedAt);
    const disturbedRuns = countDisturbedRuns(this.last, fingerprint, seen, fingerprintAfter);
    if (isStored(definition.field)) {
      const key = this.keyOf(definition);
      if (result.error || disturbedRuns > 0) stored.remove(key);
      else
        await stored.write(key, {
          value: result.value,
          inputs,
          fingerprint,
          readAt,
          milliseconds: finishedAt - startedAt,
        });
    }
    const watching = definition.field.watch ? outcome.freshness : undefined;
    const watched = watching?.isCurrent() ? watching : undefined;
    const discarded = watching?.changedBefore(clock.now());
    const run = { result, inputs, startedAt, finishedAt, readAt };
    this.replace({ ...run, fingerprintAfter, disturbedRuns, watched, discarded });
    return unwrap(outcome);
  }

  /** It takes a request of its own, since a request sees the files as they were when it arrived. */
  private async fingerprintNow({ request }: Job, { fingerprint }: FieldCalls) {
    if (!fingerprint) return undefined;
    const { requests, runner } = this.services;
    return requests
      .run({ background: request.background }, (root) => runner.once(root, fingerprint))
      .catch(() => undefined);
  }

  /** Asks for a background run, and gives what there is to say meanwhile. */
  private queue(job: Job, calls: FieldCalls, inputs: string): FieldResult {
    const { workspace, last } = this;
    const { forceRefresh } = job.request;
    job.freshness.dependOn(this.token);
    job.freshness.expireNow();
    job.freshness.expireForOneShotsAt(-Infinity);

    let reason = "running in the background";
    if (workspace.isReplayed(job)) {
      reason = "not run until it is asked for directly, which would keep the workspace awake";
    } else {
      const urgent = !last || forceRefresh;
      const run = async (own: Job) => {
        // A request that waits may have run the field while this was queued.
        const overtaken = this.last !== last && this.last?.disturbedRuns === 0;
        if (!overtaken) await calls.readAgain(own);
      };
      this.services.background.schedule(this, { workspace, inputs, urgent, forceRefresh, run });
    }
    if (!last)
      return { value: null, error: failureError(pending(`${reason}; there is no value yet`)) };
    const { error, staleSince } = last.result;
    if (!error || staleSince !== undefined) return asStale(last, pending(reason));
    return {
      value: null,
      error: failureError(pending(`${reason}; its last run failed: ${messageOf(error)}`)),
    };
  }

  /** Adopts a later run that another process stored, and makes the job depend on the next. */
  private load(job: Job, definition: Definition): void {
    const { stored, watcher, clock, environment } = this.services;
    if (!isStored(definition.field)) return;
    const key = this.keyOf(definition);
    if (watcher.unavailable !== undefined) job.freshness.expireNow();
    else watcher.watchPath(job, this.workspace, stored.fileOf(key), "entry");

    const found = stored.read(key);
    if (!found || found.readAt === this.last?.readAt) return;
    const { value, inputs, fingerprint, readAt, milliseconds } = found;
    const finishedAt = clock.fromEpoch(readAt);
    const startedAt = finishedAt - milliseconds;
    // A time in the future means that the clock was set back, which would lengthen the ttl.
    if (finishedAt > clock.now() + 1 || startedAt < (this.last?.startedAt ?? -Infinity)) return;
    try {
      const result = toFieldResult(value, definition.field, (text) => environment.redact(text));
      const run = { result, inputs, startedAt, finishedAt, readAt };
      this.replace({ ...run, fingerprintAfter: fingerprint, disturbedRuns: 0 });
    } catch {
      // A value of the wrong type counts as no value.
    }
  }

  private replace(run: LastRun): void {
    this.last = run;
    this.token = renew(this.token, this.services.clock);
  }

  private keyOf({ name, field, collected }: Definition): string {
    const { id, path } = this.workspace;
    const ttl = toMilliseconds(field.ttl ?? 0);
    return digest([id, path, collected.collector.plugin, name, ttl, field.cacheKey]);
  }
}

/**
 * Whether the request's later polls must not be given this run either. A command that follows
 * changes does not wait, and alone it would have begun with a run of its own.
 */
function wantsNewRun({ request }: Job, last: LastRun, field: Field, waits: boolean): boolean {
  if (request.forceRefresh) return true;
  return request.oneShot === true && !waits && !holdsForOneShots(last, field);
}

const pending = (message: string) => ({ code: "pending", message });

/** The fields that a run read. Only digests are kept, since a value may be large or secret. */
function inputsOf({ inputs }: JobResult<unknown>): LastRun["inputs"] {
  const fields = inputs.filter((input) => input.kind === "field");
  const digested = fields.map(({ name, from, seen }) => ({ name, from, seen: digest(seen) }));
  return [...new Map(digested.map((input) => [JSON.stringify(input), input])).values()];
}
