import { failureError, toMilliseconds, type Field, type Json, type Failure } from "../api/index.js";
import type { Clock } from "../base/clock.js";
import { digest } from "../base/digest.js";
import type { Environment } from "../base/environment.js";
import { isUnreachable, messageOf } from "../base/errors.js";
import { CacheSlot } from "../engine/cache.js";
import type { Freshness } from "../engine/freshness.js";
import { unwrap, type Job, type JobResult, type Work } from "../engine/job.js";
import type { Requests } from "../engine/requests.js";
import { asResult, type Runner } from "../engine/runner.js";
import type { Watcher } from "../engine/watcher.js";
import type { StoredValues, StoredValue } from "../storage/stored-values.js";
import { renew, type ChangeToken } from "../watch/change-token.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import type { BackgroundRuns } from "./slow-fields.js";
import { toFieldResult, type FieldResult } from "./checks.js";
import type { Definition } from "./field-set.js";

/** Whether the field's value outlives the engine's own cache. With `watch`, a `ttl` only shortens it. */
export function isSlow(field: Field): boolean {
  return field.background === true || field.fingerprint !== undefined || isKeptByTtl(field);
}

const isKeptByTtl = ({ ttl, watch }: Field) => toMilliseconds(ttl ?? 0) > 0 && !watch;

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
  /** Reads another field, and gives a value that differs whenever its result does. */
  observe(job: Job, name: string, from: string | undefined): Promise<Json>;
  /** Looks the field up afresh and reads it, so that an edited or untrusted one does not run. */
  readAgain(job: Job): Promise<unknown>;
}

/**
 * One slow field of one workspace. The engine caches only the cheap check of whether the last run's
 * inputs are the same, so an expired or invalidated result does not by itself cost another run.
 */
export class SlowField {
  last?: LastRun;
  private running = new CacheSlot<FieldResult>();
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
      await job.waitFor(this.running.job, asResult()).answer();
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
    // A poll accepts whatever finished after its `asOf`, so the last run must be out of its reach.
    this.running = new CacheSlot();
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
      if (result.error || result.note || disturbedRuns > 0) stored.remove(key);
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
    // What it read in other workspaces is too much to compare, so any change there ends a plain `ttl`.
    const isPlain = !definition.field.background && !calls.fingerprint;
    const restsOnPeers = isPlain && outcome.inputs.some(({ kind }) => kind === "peers");
    const watched = restsOnPeers || watching?.isCurrent() ? outcome.freshness : undefined;
    const discarded = watching?.changedBefore(clock.now());
    const { chosenExpiry } = outcome.freshness;
    const run = { result, inputs, startedAt, finishedAt, readAt, chosenExpiry };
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
      reason = "not run without a forced refresh, since it would keep the workspace awake";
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
    if (watcher.unavailable !== undefined && !watcher.hints) job.freshness.expireNow();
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

/** A background field with nothing else to keep its value is rerun no sooner than this. */
const SHORTEST_HOLD_MS = 5000;
/** A background field that failed is retried after this many times its length, or a minute. */
const RETRY_FACTOR = 5;
const SHORTEST_RETRY_MS = 60_000;
/** After this many runs in a row that changed the fingerprint, the command is the likely cause. */
const SUSPECT_RUNS = 3;
/** How long such a field then rests. It doubles with each further run. */
const FIRST_REST_MS = 5 * 60_000;

const CHANGES_ITS_FILES = {
  code: "failed",
  message: "the files that it watches change whenever it runs",
  remedy: "ignore its output in git, or watch other paths",
};

/** The latest run of a slow field, with all that decides whether its result still holds. */
interface LastRun extends Pick<StoredValue, "inputs" | "readAt"> {
  /** Readings of the clock. */
  startedAt: number;
  finishedAt: number;
  result: FieldResult;
  /** The fingerprint when the run ended. */
  fingerprintAfter?: string;
  /** How many runs in a row changed the fingerprint, with no other change between them. */
  disturbedRuns: number;
  /** The time that `read` gave to `expireAt`, if it did. */
  chosenExpiry?: number;
  /** What a field with `watch` depends on. */
  watched?: Freshness;
  /** Set when a caller needs a new run, or `watch` saw a change during the run. */
  discarded?: boolean;
}

/** How many runs in a row were disturbed, given the fingerprints of the newest. */
function countDisturbedRuns(
  previous: LastRun | undefined,
  before: string | undefined,
  during: Iterable<string | undefined>,
  after: string | undefined,
): number {
  const earlier = previous && previous.fingerprintAfter === before ? previous.disturbedRuns : 0;
  if (before !== after) return earlier + 1;
  // A change that is undone costs one more run. If it comes again, it is the command's temporary file.
  return earlier === 0 && [...during].some((seen) => seen !== before) ? 1 : 0;
}

/**
 * Until when the run's result is given without another run, if its inputs stay the same. It is a
 * reading of the clock.
 */
function heldUntil(run: LastRun, field: Field): number {
  const { result, disturbedRuns, startedAt, finishedAt, chosenExpiry = Infinity } = run;
  if (run.discarded) return -Infinity;
  if (disturbedRuns >= SUSPECT_RUNS) {
    return finishedAt + FIRST_REST_MS * 2 ** (disturbedRuns - SUSPECT_RUNS);
  }
  if (disturbedRuns > 0) return -Infinity;
  if (result.error) {
    const pause = Math.max(RETRY_FACTOR * (finishedAt - startedAt), SHORTEST_RETRY_MS);
    return field.background ? finishedAt + pause : -Infinity;
  }
  const ttl = toMilliseconds(field.ttl ?? 0);
  // Counted from the start, a `ttl` shorter than a background run would end before its value came.
  if (ttl > 0) return Math.min((field.background ? finishedAt : startedAt) + ttl, chosenExpiry);
  if (field.fingerprint || run.watched) return chosenExpiry;
  return field.background ? finishedAt + SHORTEST_HOLD_MS : -Infinity;
}

/** Whether a new process would come to the same result, by running the field or from the disk. */
function holdsForOneShots({ result, disturbedRuns, watched }: LastRun, field: Field): boolean {
  if (result.error || disturbedRuns > 0) return false;
  if (toMilliseconds(field.ttl ?? 0) > 0) return isStored(field);
  return field.fingerprint !== undefined || watched !== undefined;
}

/** Whether the field's values go to the disk. What `watch` depends on cannot be written down. */
export function isStored(field: Field): boolean {
  return field.cacheKey !== undefined && isKeptByTtl(field);
}

/** The run's result, marked as stale if files changed under it. */
function resultOf(run: LastRun): FieldResult {
  return run.disturbedRuns > 0 && !run.result.error ? asStale(run, CHANGES_ITS_FILES) : run.result;
}

function asStale({ result, readAt }: LastRun, reason: Failure): FieldResult {
  const staleSince = result.staleSince ?? new Date(readAt).toISOString();
  return { value: result.value, error: failureError(reason), staleSince };
}
