import { LRUCache } from "lru-cache";
import type { Job, Question, Result } from "./job.js";

/** Holds a piece of work's latest result, and the job that is making the next. */
export class Cell<T> {
  result?: Result<T>;
  job?: Job<T>;
}

/** Whether a result is no older than the question. */
export function answers(result: Result<unknown>, question: Question): boolean {
  if (result.question === question) return true;
  const { askedAt, asOf, background } = question;
  const forceRefresh = question.forceRefresh && !result.survivesRefresh;
  if (asOf > result.finishedAt && (forceRefresh || !result.kept)) return false;
  if (result.freshness.replayed && !background) return false;
  return (result.question.forceRefresh || !forceRefresh) && result.freshness.holdsAt(askedAt, asOf);
}

/** Cells by key, of which the least recently used are dropped. */
export class Cells {
  private readonly cells: LRUCache<string, Cell<unknown>>;

  constructor(size: number) {
    // Unlike `max`, `maxSize` allocates nothing in advance.
    this.cells = new LRUCache({ maxSize: size, sizeCalculation: () => 1 });
  }

  /** The caller vouches that a key always stands for the same type. */
  at<T>(key: string): Cell<T> {
    let cell = this.cells.get(key);
    if (!cell) this.cells.set(key, (cell = new Cell()));
    return cell as Cell<T>;
  }

  clear(): void {
    this.cells.clear();
  }
}
