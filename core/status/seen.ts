import { statSync } from "node:fs";
import * as z from "zod";
import { polledToken } from "../agents/polling.js";
import type { Store } from "../api/index.js";
import { inject, service } from "../base/di.js";
import type { Job } from "../engine/job.js";
import { Stores } from "../storage/json-store.js";

/** How many ends of one workspace are remembered. */
const KEPT = 100;

const record = z.object({ ends: z.array(z.number()) });

/**
 * The ends of turns that a person has seen, by workspace id. Each is known by its own time, and not
 * by when it was seen: another machine has another clock, and a crash is dated before it happens.
 */
@service()
export class SeenEnds {
  private readonly store: Store<z.infer<typeof record>>;

  constructor(@inject(Stores) stores: Stores) {
    const options = { folder: "seen", version: 1, schema: record, lasting: true };
    this.store = stores.open({ ...options, maxEntries: 10_000 });
  }

  /** Makes the job depend on them. */
  of(job: Job, id: string): number[] {
    const version = this.versionOf(id);
    job.freshness.dependOn(polledToken(() => this.versionOf(id) === version));
    return this.store.read(id)?.ends ?? [];
  }

  async add(id: string, ends: readonly number[]): Promise<void> {
    const earlier = this.store.read(id)?.ends ?? [];
    const added = ends.filter((end) => !earlier.includes(end));
    if (added.length > 0) await this.store.write(id, { ends: [...earlier, ...added].slice(-KEPT) });
  }

  private versionOf(id: string): string | undefined {
    try {
      const stats = statSync(this.store.fileOf(id), { throwIfNoEntry: false });
      return stats && `${stats.ino} ${stats.ctimeMs}`;
    } catch {
      // In a state folder that cannot be entered nothing has been seen, and `add` says why.
      return undefined;
    }
  }
}
