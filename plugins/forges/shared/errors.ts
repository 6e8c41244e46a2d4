import { failureError, type Failure } from "fleetmeta/plugin";

/** No request is sent to the server until a rate limit ends. */
export class PausedError extends Error {}

/** The token is wrong, expired or revoked. */
export class BadTokenError extends Error {}

/** A request or a lookup took longer than `timeouts.collection` allows. `what` leads up to the limit. */
export function timeoutError(what: string, milliseconds: number): Error {
  const limit = Math.round(milliseconds);
  const message = `${what} ${limit < 1000 ? `${limit} ms` : `${limit / 1000} s`}`;
  return failureError({ code: "timeout", message, remedy: "raise timeouts.collection" });
}

export const failureOf = (error: Error & { failure?: Failure }): Failure =>
  error.failure ?? { code: "failed", message: error.message || error.name };

export const toError = (thrown: unknown): Error =>
  thrown instanceof Error ? thrown : new Error(String(thrown));

// By name, because a plugin makes these errors, perhaps with another copy of the API or with none.

export const isTransient = (fact: unknown): boolean =>
  fact instanceof Error && fact.name !== "PermanentError";

export const isTooLarge = (error: Error): boolean => error.name === "TooLargeError";
