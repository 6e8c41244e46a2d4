import type { CacheSlot } from "../engine/cache.js";
import type { JobResult } from "../engine/work.js";
import type { ChangeToken } from "../watch/change-token.js";

/**
 * The token of a value that was derived from a shared result. It counts as changed while that
 * result is outdated, and as unchanged again if the slot's next result gives the same value.
 */
export class DerivedToken<T> implements ChangeToken {
  private differs = false;

  constructor(
    private readonly slot: CacheSlot<T>,
    private compared: JobResult<T>,
    private readonly givesSameValue: (shared: T) => boolean,
  ) {}

  get changedAt(): number {
    const latest = this.slot.result ?? this.compared;
    if (latest !== this.compared && !this.differs) {
      this.differs = latest.error !== undefined || !this.givesSameValue(latest.value);
      this.compared = latest;
    }
    if (this.differs) return -Infinity;
    // Even an outdated result answers the requests that arrived before it was started.
    return latest.freshness.isCurrent() ? Infinity : latest.startedAt;
  }
}
