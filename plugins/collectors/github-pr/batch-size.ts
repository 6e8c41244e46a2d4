import type { BatchOptions } from "fleetmeta/plugin";
import * as z from "zod";
import type { Store } from "./store.js";

const LARGEST = 25;
/** A host that is silent on a batch this small is down, rather than slow. */
const SMALL = 6;
const SUCCESSES_TO_GROW = 8;
const REMEMBERED_FOR = 3_600_000;

const remembered = z.object({ size: z.int().min(1).max(LARGEST), until: z.number() });

/** How many parts a host takes in one request, learnt from how it copes. */
export class BatchSize implements BatchOptions {
  maxSize: number;
  private successes = 0;
  private readonly key: unknown;

  constructor(
    private readonly store: Store,
    apiUrl: string,
  ) {
    this.key = ["batch size", apiUrl];
    const earlier = store.read(this.key, remembered);
    this.maxSize = earlier && Date.now() < earlier.until ? earlier.size : LARGEST;
  }

  succeeded(size: number): void {
    if (size < this.maxSize || ++this.successes < SUCCESSES_TO_GROW) return;
    this.set(Math.min(2 * size, LARGEST));
  }

  /** Where even one part is too heavy, the size was never the trouble. */
  wasTooHeavy(size: number): void {
    this.set(size > 1 ? size >> 1 : LARGEST);
  }

  /** There is no time left to try again, so it is the next process that has to know. */
  async wasTooSlow(size: number): Promise<void> {
    if (size <= SMALL) return;
    this.set(Math.max(size >> 1, SMALL));
    await this.store.write(this.key, { size: this.maxSize, until: Date.now() + REMEMBERED_FOR });
  }

  private set(size: number): void {
    this.maxSize = size;
    this.successes = 0;
  }
}
