import type { Awaitable } from "../api/fields.js";
import { toError } from "./errors.js";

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
