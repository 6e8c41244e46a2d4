import { LRUCache } from "lru-cache";
import type { Job, JobResult } from "./job.js";

/** Holds the latest result of one piece of work, and the job that is computing the next. */
export class CacheSlot<T> {
  result?: JobResult<T>;
  job?: Job<T>;
}

/** Cache slots by key. Past its size, the least recently used are dropped. */
export class Cache {
  private readonly slots: LRUCache<string, CacheSlot<unknown>>;

  constructor(size: number) {
    // Unlike `max`, `maxSize` allocates nothing in advance.
    this.slots = new LRUCache({ maxSize: size, sizeCalculation: () => 1 });
  }

  /** The slot for a key, created if it is missing. A key must always be used with the same type. */
  slot<T>(key: string): CacheSlot<T> {
    let slot = this.slots.get(key);
    if (!slot) this.slots.set(key, (slot = new CacheSlot()));
    return slot as CacheSlot<T>;
  }

  clear(): void {
    this.slots.clear();
  }
}
