import type { Clock } from "../base/clock.js";

/** Tells whether something that a cached result depends on has changed, and when. */
export interface ChangeToken {
  /** When the first change was seen, as a reading of the clock; Infinity until then. */
  changedAt: number;
  /** Set if `changedAt` can change other than through {@link invalidate}. */
  readonly isPolled?: boolean;
  /** Whether a listener that asks at this time is to see the change yet. By default it is. */
  isDue?(time: number): boolean;
}

let changes = 0;

/** How many tokens have been invalidated in this process. */
export const changeCount = (): number => changes;

/** Records a change, unless the token already holds an earlier one. */
export function invalidate(token: ChangeToken, clock: Clock): void {
  if (token.changedAt !== Infinity) return;
  token.changedAt = clock.now();
  changes++;
}

/** Records a change, and gives the token that later results depend on instead. */
export function renew(token: ChangeToken, clock: Clock): ChangeToken {
  invalidate(token, clock);
  return { changedAt: Infinity };
}
