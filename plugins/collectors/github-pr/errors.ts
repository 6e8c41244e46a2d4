/** A failure that asking again will not mend, and that is therefore kept as long as a value. */
export class Lasting extends Error {}

/** The host is left alone until a rate limit ends. */
export class Paused extends Error {}

/** GitHub gave up on the query, and may manage a smaller one. */
export class TooHeavy extends Error {}

/** The token is wrong, expired or revoked. */
export class Rejected extends Error {}

/** No answer came in time. */
export class Silence extends Error {}

export const toError = (thrown: unknown): Error =>
  thrown instanceof Error ? thrown : new Error(String(thrown));
