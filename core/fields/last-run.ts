import { failureError, toMilliseconds, type Failure, type Field } from "../api/index.js";
import type { Freshness } from "../engine/freshness.js";
import type { StoredValue } from "../storage/stored-values.js";
import type { FieldResult } from "./values.js";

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
export interface LastRun extends Pick<StoredValue, "inputs" | "readAt"> {
  /** Readings of the clock. */
  startedAt: number;
  finishedAt: number;
  result: FieldResult;
  /** The fingerprint when the run ended. */
  fingerprintAfter?: string;
  /** How many runs in a row changed the fingerprint, with no other change between them. */
  disturbedRuns: number;
  /** What a field with `watch` depends on. */
  watched?: Freshness;
  /** Set when a caller needs a new run, or `watch` saw a change during the run. */
  discarded?: boolean;
}

/** How many runs in a row were disturbed, given the fingerprints of the newest. */
export function countDisturbedRuns(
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
export function heldUntil(run: LastRun, field: Field): number {
  const { result, disturbedRuns, startedAt, finishedAt } = run;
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
  if (ttl > 0) return (field.background ? finishedAt : startedAt) + ttl;
  if (field.fingerprint || run.watched) return Infinity;
  return field.background ? finishedAt + SHORTEST_HOLD_MS : -Infinity;
}

/** Whether a new process would come to the same result, by running the field or from the disk. */
export function holdsForOneShots(
  { result, disturbedRuns, watched }: LastRun,
  field: Field,
): boolean {
  if (result.error || disturbedRuns > 0) return false;
  if (toMilliseconds(field.ttl ?? 0) > 0) return isStored(field);
  return field.fingerprint !== undefined || watched !== undefined;
}

/** Whether the field's values go to the disk. What `watch` depends on cannot be written down. */
export function isStored(field: Field): boolean {
  return field.cacheKey !== undefined && toMilliseconds(field.ttl ?? 0) > 0 && !field.watch;
}

/** The run's result, marked as stale if files changed under it. */
export function resultOf(run: LastRun): FieldResult {
  return run.disturbedRuns > 0 && !run.result.error ? asStale(run, CHANGES_ITS_FILES) : run.result;
}

export function asStale({ result, readAt }: LastRun, reason: Failure): FieldResult {
  const staleSince = result.staleSince ?? new Date(readAt).toISOString();
  return { value: result.value, error: failureError(reason), staleSince };
}
