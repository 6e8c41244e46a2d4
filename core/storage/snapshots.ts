import { setImmediate as nextTurn } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import * as z from "zod";
import type { Store } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { Stores } from "./json-store.js";

const WRITE_DELAY_MS = 2000;

const storedFile = z.object({ data: z.unknown().optional() });
type Snapshot = z.infer<typeof storedFile>;

/** Last known values, held in memory and written to the cache folder soon after each change. */
@service()
export class Snapshots {
  private readonly store: Store<Snapshot>;
  private readonly memory = new LRUCache<string, Snapshot>({ max: 2048 });
  private readonly unsaved = new Map<string, Snapshot>();
  private timer?: NodeJS.Timeout;

  constructor(@inject(Stores) stores: Stores) {
    this.store = stores.open({ folder: "last-known", version: 1, schema: storedFile });
  }

  /** The schema checks only what comes from disk, so always use the same one for a name. */
  read<T>(name: string, schema: z.ZodType<T>): T | undefined {
    const snapshot = this.memory.get(name) ??
      this.unsaved.get(name) ?? { data: schema.safeParse(this.store.read(name)?.data).data };
    this.memory.set(name, snapshot);
    return snapshot.data as T | undefined;
  }

  write(name: string, data: unknown): void {
    this.memory.set(name, { data });
    this.unsaved.set(name, { data });
    this.timer ??= setTimeout(() => void this.flush(), WRITE_DELAY_MS).unref();
  }

  dispose(): Promise<void> {
    return this.flush();
  }

  private async flush(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    for (const [name, snapshot] of this.unsaved) {
      this.unsaved.delete(name);
      await this.store.write(name, snapshot);
      // A fleet's snapshots would otherwise hold up every request.
      await nextTurn();
    }
  }
}
