import * as z from "zod";
import {
  PULL_REQUEST_FIELDS,
  stale,
  type Field,
  type Json,
  type PreviousFacts,
  type PullRequestFacts,
  type PullRequestFieldName,
  type Stale,
  type Workspace,
  type PullRequest,
} from "fleetmeta/plugin";
import { FIELD_NAMES } from "./context.js";
import { isTransient, PausedError } from "./errors.js";
import { unpushedIn } from "./history.js";
import type { Store } from "./store.js";

interface Reading {
  /** The last value that the forge gave, when, and when it first gave it, if that was earlier. */
  known?: { value: Json; at: number; since?: number };
  /** Why the latest lookup gave no value. */
  error?: string;
}

export type Readings = Record<PullRequestFieldName, Reading>;

const EARLIEST_TIME = Date.UTC(2020, 0);
const IDENTITY = ["pull_request_url", "pull_request_head_commit"] as const;

/** Any other time comes from a damaged file or a wrong clock. */
const pastTime = z.number().refine((time) => time >= EARLIEST_TIME && time <= Date.now());

const VALUES = {
  string: z.string(),
  number: z.number(),
  boolean: z.boolean(),
  // The failing checks are the only field of this type.
  json: z.array(z.looseObject({ name: z.string() })),
};

function readingOf({ type, values = [] }: Omit<Field, "read">) {
  const value = (type === "enum" ? z.enum(values) : VALUES[type]).nullable();
  const known = z.object({ value, at: pastTime, since: pastTime.optional() });
  return z
    .object({ known: known.optional(), error: z.string().optional() })
    .refine(({ known, error }) => known ?? error);
}

/** Stored readings, each of its field's type. */
const readings = z.object(
  Object.fromEntries(FIELD_NAMES.map((name) => [name, readingOf(PULL_REQUEST_FIELDS[name])])),
) as unknown as z.ZodType<Readings>;

/**
 * Timestamps a lookup's results. A field that failed keeps its earlier value, unless that value was
 * for another pull request or commit.
 */
export function toReadings(
  facts: PullRequestFacts,
  at: number,
  earlier: Readings | undefined,
): Readings {
  const comparable = isAboutSameCommit(facts, earlier) ? earlier : undefined;
  const entries = FIELD_NAMES.map((name) => {
    const fact = facts[name] ?? null;
    const known = comparable?.[name].known;
    if (fact instanceof Error) return [name, { known, error: fact.message }];
    const since = known?.value === fact ? (known.since ?? known.at) : undefined;
    return [name, { known: { value: fact, at, since } }];
  });
  return Object.fromEntries(entries) as Readings;
}

/** The earlier values, if they were for the pull request and commit that `found` names. */
export function previousFacts(
  found: PullRequestFacts,
  earlier: Readings | undefined,
): PreviousFacts {
  if (!isAboutSameCommit(found, earlier)) return {};
  const entries = FIELD_NAMES.flatMap((name) => {
    const known = earlier?.[name].known;
    return known ? [[name, { value: known.value, since: known.since ?? known.at }]] : [];
  });
  return Object.fromEntries(entries) as PreviousFacts;
}

function isAboutSameCommit(facts: PullRequestFacts, earlier: Readings | undefined): boolean {
  return IDENTITY.every(
    (name) => facts[name] instanceof Error || facts[name] === earlier?.[name].known?.value,
  );
}

/** Returns a reading as a value or a stale value. Throws its error when no value is known. */
export function toFieldValue({ known, error }: Reading): Json | Stale {
  if (!known) throw new Error(error);
  return error === undefined ? known.value : stale(known.value, known.at, error);
}

const entry = z.object({
  /** The local commit that it was looked up for. */
  commit: z.string(),
  /** How many commits were on no remote, if its open pull request was at another commit. */
  unpushed: z.number().optional(),
  at: pastTime,
  /** How many lookups in a row failed or were incomplete. It sets the retry delay. */
  attempts: z.int().min(0),
  readings,
});

/** The result of one lookup. */
export type Entry = z.infer<typeof entry>;

const RETRY_STEP = 5000;

/** The cache of each workspace's latest lookup. */
export class Entries {
  /** Lookups that failed entirely. Kept in memory only: another process may have a working token. */
  private readonly failures = new WeakMap<Workspace, { key: string; entry: Entry }>();

  constructor(
    private readonly store: Store,
    private readonly ttl: number,
  ) {}

  latest(workspace: Workspace, key: string): Entry | undefined {
    const stored = this.store.read(key, entry);
    const failure = this.failures.get(workspace);
    return failure?.key === key && failure.entry.at >= (stored?.at ?? 0) ? failure.entry : stored;
  }

  async save(workspace: Workspace, key: string, made: Entry, failed: boolean): Promise<void> {
    if (failed) {
      this.failures.set(workspace, { key, entry: made });
    } else {
      this.failures.delete(workspace);
      await this.store.write(key, made);
    }
  }

  async isFresh(cached: Entry, commit: string, workspace: Workspace): Promise<boolean> {
    const now = Date.now();
    if (cached.commit !== commit || now < cached.at || now >= this.expiryOf(cached)) return false;
    return cached.unpushed === undefined || cached.unpushed === (await unpushedIn(workspace));
  }

  /** A failed or incomplete lookup is retried at once, then after 5 s, 15 s and so on up to the TTL. */
  expiryOf({ at, attempts }: Entry): number {
    const retry = attempts > 0 ? RETRY_STEP * (2 ** (attempts - 1) - 1) : Infinity;
    return at + Math.min(this.ttl, retry);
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

/** The fields that finding a pull request already gives. */
export function basicFacts(pull: PullRequest): PullRequestFacts {
  return {
    pull_request_number: pull.number,
    pull_request_state: pull.state,
    pull_request_url: pull.url,
    pull_request_title: pull.title,
    pull_request_draft: pull.draft,
    pull_request_base: pull.base,
    pull_request_head_commit: pull.headCommit,
  };
}

/** The same failure for every field. */
export function failedFacts(error: Error): PullRequestFacts {
  return Object.fromEntries(FIELD_NAMES.map((name) => [name, error]));
}
