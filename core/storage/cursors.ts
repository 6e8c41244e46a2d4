import * as z from "zod";
import type { Store } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { digest } from "../base/digest.js";
import { Stores } from "./json-store.js";

const VERSION = 1;

const seenAgents = z.record(z.string(), z.record(z.string(), z.string()));

/** By workspace id, a digest of each part of an agent's state. */
export type SeenAgents = z.infer<typeof seenAgents>;

/**
 * What each cursor of a wait stands for. A cursor is a digest of its contents, so writers need no
 * lock, and a quiet fleet adds no file.
 */
@service()
export class Cursors {
  private readonly store: Store<{ agents: SeenAgents }>;

  constructor(@inject(Stores) stores: Stores) {
    this.store = stores.open({
      folder: "cursors",
      version: VERSION,
      schema: z.object({ agents: seenAgents }),
      lasting: true,
      // A cursor is promised for a week.
      maxAge: "8d",
      maxEntries: 10_000,
    });
  }

  /** The letter keeps a client from taking a cursor for a number. */
  cursorOf(agents: SeenAgents): string {
    const sorted = Object.entries(agents).sort(([a], [b]) => (a < b ? -1 : 1));
    return `c${digest([VERSION, sorted]).slice(0, 15)}`;
  }

  /** No agents for a cursor that is unknown, or whose file is damaged or of another version. */
  read(cursor: string): SeenAgents {
    return this.store.read(cursor)?.agents ?? {};
  }

  /** Saving the same agents again renews their cursor. */
  async save(agents: SeenAgents): Promise<void> {
    // An unknown cursor already stands for no agents.
    if (Object.keys(agents).length > 0) await this.store.write(this.cursorOf(agents), { agents });
  }
}
