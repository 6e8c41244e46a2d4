import type { PluginHost, Store } from "fleetmeta/plugin";
import * as z from "zod";
import { lock } from "./lock.js";
import { digestOf, type MatchState } from "./matches.js";
import type { Rule } from "./rules.js";

const storedFile = z.object({
  /** By agent id. */
  delivered: z.record(z.string(), z.object({ verdict: z.string(), event: z.string().optional() })),
});

/** The most agents to remember. Those of removed workspaces stay until then, and are the oldest. */
const MAX_AGENTS = 10_000;

type Delivered = Map<string, MatchState>;

/**
 * What one rule has delivered, in a file that all of the user's servers share. A file that cannot be
 * read or written is logged, and never holds a delivery back.
 */
export class Deliveries {
  private readonly key: string;
  private readonly store: Store<z.infer<typeof storedFile>>;
  private latest = Promise.resolve();

  constructor(
    private readonly rule: Rule,
    private readonly host: PluginHost,
    /** A lock that is older than this was left by a server that died. */
    private readonly lockTimeout: number,
  ) {
    this.key = digestOf([rule.when, rule.run, rule.url_env, rule.url, rule.format ?? "json"]);
    this.store = host.store({
      folder: ".",
      version: 1,
      schema: storedFile,
      lasting: true,
      onUnreadable: () => this.warn("is unreadable, or from a newer fleetmeta"),
    });
  }

  read(): Delivered {
    return new Map(Object.entries(this.store.read(this.key)?.delivered ?? {}));
  }

  /**
   * Lets `change` edit what is stored, after earlier updates and while no other server can. Stores
   * nothing if it throws.
   */
  update(signal: AbortSignal, change: (delivered: Delivered) => unknown): Promise<void> {
    const updating = this.latest.then(async () => {
      const unlock = await lock(`${this.store.fileOf(this.key)}.lock`, this.lockTimeout, signal);
      try {
        const delivered = this.read();
        await change(delivered);
        await this.write(delivered).catch(() => this.warn("cannot be written"));
      } finally {
        await unlock();
      }
    });
    this.latest = updating.catch(() => undefined);
    return updating;
  }

  /** Never rejects. */
  forget(ids: readonly string[], signal: AbortSignal): Promise<void> {
    const remove = (delivered: Delivered) => ids.forEach((id) => delivered.delete(id));
    return this.update(signal, remove).catch(() => undefined);
  }

  /** Resolves when every update so far has ended. */
  idle(): Promise<void> {
    return this.latest;
  }

  private async write(delivered: Delivered): Promise<void> {
    const kept = Object.fromEntries([...delivered].slice(-MAX_AGENTS));
    await this.store.write(this.key, { delivered: kept });
  }

  private warn(problem: string): void {
    const details = { rule: this.rule.label, error: `${this.store.fileOf(this.key)} ${problem}` };
    this.host.log.warn("notifications may be repeated", details);
  }
}
