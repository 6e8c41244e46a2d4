/** No request is sent to the server until a rate limit ends. */
export class PausedError extends Error {}

/** The token is wrong, expired or revoked. */
export class BadTokenError extends Error {}

/** A request or a lookup took longer than `timeouts.collection` allows. */
export class TimeoutError extends Error {
  override readonly name = "TimeoutError";

  /** `what` leads up to the limit, as in "timed out after". */
  constructor(what: string, milliseconds: number) {
    const limit = Math.round(milliseconds);
    super(
      `${what} ${limit < 1000 ? `${limit} ms` : `${limit / 1000} s`}; raise timeouts.collection`,
    );
  }
}

export const toError = (thrown: unknown): Error =>
  thrown instanceof Error ? thrown : new Error(String(thrown));

// By name, because a plugin makes these errors, perhaps with another copy of the API or with none.

export const isTransient = (fact: unknown): boolean =>
  fact instanceof Error && fact.name !== "PermanentError";

export const isTooLarge = (error: Error): boolean => error.name === "TooLargeError";
