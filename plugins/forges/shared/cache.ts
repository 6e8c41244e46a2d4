import {
  toMilliseconds,
  type PullRequestFacts,
  type Store,
  type Workspace,
} from "fleetmeta/plugin";
import * as z from "zod";
import { Bases } from "./bases.js";
import { openCache, type Context } from "./context.js";
import { isTransient, PausedError } from "./errors.js";
import { unpushedIn } from "./history.js";
import { pastTime, readings } from "./readings.js";
import type { Target } from "./target.js";

const push = z.object({
  /** Differs for each event that starts checks. */
  id: z.string(),
  /** The latest time at which it can have happened. */
  at: pastTime,
  /** The names of the checks that the pull request had before it. */
  expected: z.array(z.string()),
});

const entry = z.object({
  /** The local commit that it was looked up for. */
  commit: z.string(),
  /** How many commits were on no remote, if its open pull request was at another commit. */
  unpushed: z.number().optional(),
  /** The base of its open pull request, and what {@link Bases.stateOf} gave for it. */
  base: z.object({ branch: z.string(), state: z.string() }).optional(),
  push: push.optional(),
  at: pastTime,
  /** How many lookups in a row failed or were incomplete. It sets the retry delay. */
  attempts: z.int().min(0),
  /** When to ask again for checks that are awaited. */
  recheckAt: z.number().optional(),
  readings,
});

/** The latest push to an open pull request. */
export type Push = z.infer<typeof push>;

/** The result of one lookup. */
export type Entry = z.infer<typeof entry>;

/** Whose pull request is wanted. */
export interface Subject {
  workspace: Workspace;
  /** Names the workspace and the target in the cache. */
  key: string;
  target: Target;
  /** The local commit. */
  commit: string;
}

const DEFAULT_TTL = 60;
const RETRY_STEP = 5000;

/** Each workspace's latest lookup, and how long it holds. */
export class Cache {
  readonly bases: Bases;
  readonly ttl: number;
  private readonly store: Store<Entry>;
  /** Lookups that failed entirely. Kept in memory only: another process may have a working token. */
  private readonly failures = new WeakMap<Workspace, { key: string; entry: Entry }>();

  constructor({ forge, host }: Context) {
    this.bases = new Bases(host);
    this.store = openCache(host, ".", entry);
    this.ttl = toMilliseconds(forge.ttl ?? DEFAULT_TTL);
  }

  latest({ workspace, key }: Subject): Entry | undefined {
    const stored = this.store.read(key);
    const failure = this.failures.get(workspace);
    return failure?.key === key && failure.entry.at >= (stored?.at ?? 0) ? failure.entry : stored;
  }

  async save({ workspace, key }: Subject, made: Entry, failed: boolean): Promise<void> {
    if (failed) {
      this.failures.set(workspace, { key, entry: made });
    } else {
      this.failures.delete(workspace);
      await this.store.write(key, made);
    }
  }

  async isFresh(cached: Entry, { workspace, target, commit }: Subject): Promise<boolean> {
    const now = Date.now();
    const { unpushed, base } = cached;
    if (cached.commit !== commit || now < cached.at || now >= this.expiryOf(cached)) return false;
    if (unpushed !== undefined && unpushed !== (await unpushedIn(workspace))) return false;
    return !base || base.state === (await this.bases.stateOf(workspace, target.base, base.branch));
  }

  /** A failed or incomplete lookup is retried at once, then after 5 s, 15 s and so on up to the TTL. */
  expiryOf({ at, attempts, recheckAt = Infinity }: Entry): number {
    const retry = attempts > 0 ? RETRY_STEP * (2 ** (attempts - 1) - 1) : Infinity;
    return Math.min(at + this.ttl, at + retry, recheckAt);
  }
}

/** An entry's `attempts` after a lookup with these results. */
export function attemptsAfter(facts: PullRequestFacts, lagging: boolean, before: number): number {
  const all = Object.values(facts);
  // Do not back off: a retry during a rate limit sends no request, and notices its end at once.
  if (all.some((fact) => fact instanceof PausedError)) return 1;
  const { pull_request_merge_state: state, pull_request_mergeable: mergeable } = facts;
  // Some forges never say whether a draft can be merged.
  const undecided = state === "unknown" || (mergeable === "unknown" && state !== "draft");
  const incomplete = all.some(isTransient) || undecided;
  return incomplete || lagging ? before + 1 : 0;
}
