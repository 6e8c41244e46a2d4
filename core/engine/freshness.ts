import type { Clock } from "../base/clock.js";
import type { ChangeToken } from "../watch/change-token.js";
import { TokenGroup, type Part, type StandIn } from "../watch/token-group.js";
import type { ComparedValue, JobResult, Request } from "./job.js";

/** What a result depends on: an expiry time, and tokens that record when a watched file changes. */
export class Freshness {
  /** A reading of the clock. */
  expiresAt = Infinity;
  /** A later expiry for listeners, if the result rests on hints. */
  hintedUntil = Infinity;
  /** An earlier expiry for one-shot requests, if the result rests on something that is only assumed. */
  oneShotExpiresAt = Infinity;
  /** The expiry that this job's own plugin asked for, if any. Unlike `expiresAt`, it is not inherited. */
  chosenExpiry = Infinity;
  /** Why files that the result depends on are not watched, if some are not. */
  unwatched?: string;
  /** Whether the result repeats a machine's earlier answers. */
  replayed = false;
  /** Whether it rests on an answer that can outlast a change to what it was made from. */
  isRenewable = false;
  /** Shared values that invalidate the result only if they come out different. */
  compared?: Set<ComparedValue>;
  private group?: TokenGroup;
  /** What it has come to depend on since its group was formed. */
  private added?: Set<Part>;

  constructor(
    private readonly clock: Clock,
    /** Without this, the result depends on all that a compared value was made from. */
    private readonly comparesValues = false,
  ) {}

  /** Whether nothing has been recorded that could ever invalidate the result. */
  get isEmpty(): boolean {
    return !this.group && !this.added && !this.compared && this.expiresAt === Infinity;
  }

  /** Whether a change was seen before this time. `paced` leaves out those that a listener is to see later. */
  changedBefore(time: number, paced = false): boolean {
    return this.ownChangedBefore(time, paced) || this.comparedChangedBefore(time);
  }

  /** Whether something that a compared value was made from changed before this time. */
  comparedChangedBefore(time: number): boolean {
    if (!this.compared) return false;
    for (const { freshness } of this.compared) if (freshness.changedBefore(time)) return true;
    return false;
  }

  /** Whether anything else changed before this time. */
  ownChangedBefore(time: number, paced = false): boolean {
    return this.grouped()?.changedBefore(time, paced) ?? false;
  }

  /** Whether the result is neither expired nor invalidated at this moment. */
  isCurrent(paced = false): boolean {
    const now = this.clock.now();
    return now <= this.expiresAt && !this.changedBefore(now, paced);
  }

  expireAt(time: number): void {
    if (time < this.expiresAt) this.expiresAt = time;
    if (time < this.hintedUntil) this.hintedUntil = time;
  }

  expireForOneShotsAt(time: number): void {
    if (time < this.oneShotExpiresAt) this.oneShotExpiresAt = time;
  }

  /** Takes a time in milliseconds since the epoch. With `promptly`, it counts as a change, which even a quick poll heeds. */
  expireAtEpoch(time: number, promptly = false): void {
    const changedAt = this.clock.fromEpoch(time);
    this.chosenExpiry = Math.min(this.chosenExpiry, changedAt);
    this.expireAt(this.chosenExpiry);
    // A time that has passed would make every poll run the work again. The clocks differ by a rounding.
    if (promptly && Number.isFinite(time) && time > Date.now())
      this.dependOn({ changedAt: changedAt + 2 });
  }

  /** Keeps the result from answering any request that arrives later. */
  expireNow(): void {
    this.expireAt(this.clock.now());
  }

  /** The result depends on files that are about to be read, and whose changes will go unseen. */
  cannotWatch(reason: string): void {
    this.unwatched ??= reason;
    this.expireNow();
  }

  /** Like {@link cannotWatch}, but its tokens will learn of a change soon enough for a listener. */
  restOnHints(reason?: string): void {
    this.unwatched ??= reason;
    this.expiresAt = Math.min(this.expiresAt, this.clock.now());
  }

  dependOn(token: ChangeToken | StandIn): void {
    (this.added ??= new Set()).add(token);
  }

  /** Depends on everything that another result depends on. */
  include(other: Freshness): void {
    this.includeOwn(other);
    if (other.compared) for (const value of other.compared) this.includeCompared(value);
  }

  includeCompared(value: ComparedValue): void {
    if (!this.comparesValues) {
      this.include(value.freshness);
      return;
    }
    this.includeExpiry(value.freshness);
    (this.compared ??= new Set()).add(value);
  }

  /** Like {@link include}, but leaves out the compared values. */
  includeOwn(other: Freshness): void {
    this.includeExpiry(other);
    const group = other.grouped();
    if (group) (this.added ??= new Set()).add(group);
  }

  /** Like {@link include}, with a stand-in for the other's tokens. */
  includeRenewable(other: Freshness, standIn: StandIn): void {
    this.includeExpiry(other);
    this.isRenewable = true;
    (this.added ??= new Set()).add(standIn);
  }

  /** Keeps listeners from seeing a change to what it depends on so far, until then or its chosen expiry. */
  restUntil(latest: number): void {
    const time = Math.min(latest, this.chosenExpiry);
    const tokens = this.grouped();
    if (!tokens) return;
    const changedBefore = (asked: number, paced: boolean) =>
      !(paced && asked < time) && tokens.changedBefore(asked, paced);
    this.group = new TokenGroup([{ isPolled: true, changedBefore }]);
  }

  /** Whether it expires no sooner than the other, for every kind of request. */
  outlasts(other: Freshness): boolean {
    const expiries = ["expiresAt", "hintedUntil", "oneShotExpiresAt"] as const;
    return expiries.every((expiry) => this[expiry] >= other[expiry]);
  }

  private includeExpiry(other: Freshness): void {
    this.expiresAt = Math.min(this.expiresAt, other.expiresAt);
    this.hintedUntil = Math.min(this.hintedUntil, other.hintedUntil);
    this.expireForOneShotsAt(other.oneShotExpiresAt);
    this.unwatched ??= other.unwatched;
    this.replayed ||= other.replayed;
    this.isRenewable ||= other.isRenewable;
  }

  /** All of its tokens so far. */
  private grouped(): TokenGroup | undefined {
    if (!this.added) return this.group;
    const parts = [...(this.group ? this.added.add(this.group) : this.added)];
    const [first, second] = parts;
    this.added = undefined;
    return (this.group = first instanceof TokenGroup && !second ? first : new TokenGroup(parts));
  }
}

/**
 * - `fresh`: the result answers the request as it is.
 * - `compare`: it does if its compared values come out the same.
 * - `stale`: the work must run again.
 */
export type CacheVerdict = "fresh" | "compare" | "stale";

/** The one freshness rule: whether a finished job's result may answer a request. */
export function judgeFreshness(result: JobResult<unknown>, request: Request): CacheVerdict {
  if (result.request === request) return "fresh";

  const finishedEarlier = result.finishedAt < request.asOf;
  const bypassesCache = request.forceRefresh && !result.survivesRefresh;
  // Forced requests share only runs that were forced too, and that were still under way.
  if (bypassesCache && (finishedEarlier || !result.request.forceRefresh)) return "stale";
  if (finishedEarlier && !result.cacheable) return "stale";

  const { freshness } = result;
  const onlyAssumed = request.oneShot === true && freshness.oneShotExpiresAt < request.asOf;
  if (onlyAssumed) return "stale";

  // Work that survives a refresh only sets up watches, so hints will do for it too.
  const takesHints = request.repeated === true || result.survivesRefresh;
  const expired = (takesHints ? freshness.hintedUntil : freshness.expiresAt) < request.asOf;
  if (!expired && !freshness.ownChangedBefore(request.receivedAt, request.repeated)) {
    if (!freshness.comparedChangedBefore(request.receivedAt)) return "fresh";
    // After a change during the run, the work may have seen a value that has since been put back.
    if (result.cacheable && !freshness.comparedChangedBefore(result.computedAt)) return "compare";
  }
  return "stale";
}
