/** Stands for "nothing has changed here". Times are those of `performance.now()`. */
export interface Stamp {
  /** When a change was first seen; Infinity until then. */
  brokenAt: number;
}

/** Until when a result is true. It may answer any question that was asked before then. */
export class Freshness {
  until = Infinity;
  private readonly stamps = new Set<Stamp>();
  /** Why files that the result depends on are not watched, if some are not. */
  unwatched?: string;
  /** Whether it repeats a machine's earlier answers, which only a refresh loop accepts. */
  replayed = false;

  /** Whether it had not expired at `asOf`, and no change was seen before `time`. */
  holdsAt(time: number, asOf = time): boolean {
    if (asOf > this.until) return false;
    for (const stamp of this.stamps) if (stamp.brokenAt < time) return false;
    return true;
  }

  expireAt(time: number): void {
    if (time < this.until) this.until = time;
  }

  /** The result depends on files that are about to be read, and whose changes will go unseen. */
  cannotWatch(reason: string): void {
    this.unwatched ??= reason;
    this.expireAt(performance.now());
  }

  dependOn(stamp: Stamp): void {
    this.stamps.add(stamp);
  }

  include(other: Freshness): void {
    this.expireAt(other.until);
    this.unwatched ??= other.unwatched;
    this.replayed ||= other.replayed;
    for (const stamp of other.stamps) this.stamps.add(stamp);
  }
}
