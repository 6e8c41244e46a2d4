import type { Job, JobResult } from "./job.js";

/** Holds the latest result of one piece of work, and the job that is computing the next. */
export class CacheSlot<T> {
  result?: JobResult<T>;
  job?: Job<T>;
}

/**
 * Cache slots by key. Each workspace has two, and they seldom fill, so this is a plain map that
 * begins to keep the order of use, and to drop the oldest, only once it is full.
 */
export class Cache {
  private readonly slots = new Map<string, CacheSlot<unknown>>();

  constructor(private readonly size: number) {}

  /** The slot for a key, created if it is missing. A key must always be used with the same type. */
  slot<T>(key: string): CacheSlot<T> {
    const { slots } = this;
    const known = slots.get(key) as CacheSlot<T> | undefined;
    if (slots.size >= this.size) slots.delete(known ? key : (slots.keys().next().value as string));
    else if (known) return known;
    const slot = known ?? new CacheSlot<T>();
    slots.set(key, slot);
    return slot;
  }

  clear(): void {
    this.slots.clear();
  }
}
