import { describeFailure } from "../api/failures.js";
import type { Awaitable } from "../api/fields.js";
import { toError, TimeoutError } from "./errors.js";
import { formatDuration } from "./format.js";

const ignore = () => undefined;

/** Keeps a promise that nobody awaits from ending the process when it rejects. */
export function handled<T>(promise: Promise<T>): Promise<T> {
  promise.catch(ignore);
  return promise;
}

// A fleet makes thousands of calls whose answers are at hand, and each promise costs a call of the
// hook that tracks async context. These three let such calls answer at once.

/** Like `then`, but at once for a value that is no promise. */
export function after<T, U>(value: Awaitable<T>, use: (value: T) => Awaitable<U>): Awaitable<U> {
  return value instanceof Promise ? value.then(use) : use(value);
}

/** Like `Promise.all`, but at once if none is a promise. */
export function all<T>(values: Awaitable<T>[]): Awaitable<T[]> {
  return values.some((value) => value instanceof Promise) ? Promise.all(values) : (values as T[]);
}

/** The step's result as a promise, which rejects if the step throws. */
export function promised<T>(step: () => Awaitable<T>): Promise<T> {
  try {
    return Promise.resolve(step());
  } catch (thrown) {
    return Promise.reject(toError(thrown));
  }
}

/** The step's result, or undefined as soon as one of the signals is aborted. */
export async function unlessAborted<T>(
  signals: readonly AbortSignal[],
  step: () => Promise<T>,
): Promise<T | undefined> {
  if (signals.some(({ aborted }) => aborted)) return undefined;
  let giveUp!: () => void;
  const aborted = new Promise<undefined>((resolve) => (giveUp = () => resolve(undefined)));
  for (const signal of signals) signal.addEventListener("abort", giveUp);
  try {
    return await Promise.race([aborted, step()]);
  } finally {
    for (const signal of signals) signal.removeEventListener("abort", giveUp);
  }
}

/** A time limit, and the setting that it comes from. */
export interface Timeout {
  milliseconds: number;
  /** What the user can raise to allow more time, such as `timeouts.field`. */
  setting: string;
  /** True for a limit that a field chose itself, which holds even past the collection's limit. */
  extendsCollection?: boolean;
}

/** The error for work that ran past its timeout. `subject` names the work where the reader needs that. */
export function timeoutError({ milliseconds, setting }: Timeout, subject?: string): TimeoutError {
  const message = `${subject ? `${subject} ` : ""}timed out after ${formatDuration(milliseconds)}`;
  const failure = { code: "timeout", message, remedy: `raise ${setting}` };
  return Object.assign(new TimeoutError(describeFailure(failure)), { failure });
}

/** Rejects when a step that cannot be cancelled takes longer than `limit` milliseconds. */
export async function withTimeout<T>(limit: number, step: () => Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const overdue = new Promise<never>((_, reject) => {
    const error = () => new TimeoutError(`timed out after ${formatDuration(limit)}`);
    timer = setTimeout(() => reject(error()), limit);
  });
  try {
    return await Promise.race([step(), overdue]);
  } finally {
    clearTimeout(timer);
  }
}
