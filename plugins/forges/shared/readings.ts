import * as z from "zod";
import {
  PULL_REQUEST_FIELDS,
  stale,
  type Field,
  type Json,
  type PreviousFacts,
  type PullRequestFacts,
  type Stale,
  type Failure,
  failureError,
  type PullRequest,
} from "fleetmeta/plugin";
import { FACT_NAMES, type FactName } from "./context.js";
import { failureOf } from "./errors.js";

interface Reading {
  /** The last value that the forge gave, when, and when it first gave it, if that was earlier. */
  known?: { value: Json; at: number; since?: number };
  /** Why the latest lookup gave no value. */
  error?: Failure;
}

export type Readings = Record<FactName, Reading>;

const EARLIEST_TIME = Date.UTC(2020, 0);
const IDENTITY = ["pull_request_url", "pull_request_head_commit"] as const;

/** Any other time comes from a damaged file or a wrong clock. */
export const pastTime = z.number().refine((time) => time >= EARLIEST_TIME && time <= Date.now());

const VALUES = {
  string: z.string(),
  number: z.number(),
  boolean: z.boolean(),
  // Each field of this type lists checks.
  json: z.array(z.union([z.string(), z.looseObject({ name: z.string() })])),
};

const failure = z.object({ code: z.string(), message: z.string(), remedy: z.string().optional() });

function readingOf({ type, values = [] }: Omit<Field, "read">) {
  const value = (type === "enum" ? z.enum(values) : VALUES[type]).nullable();
  const known = z.object({ value, at: pastTime, since: pastTime.optional() });
  return z
    .object({ known: known.optional(), error: failure.optional() })
    .refine(({ known, error }) => known ?? error);
}

/** Stored readings, each of its field's type. */
export const readings = z.object(
  Object.fromEntries(FACT_NAMES.map((name) => [name, readingOf(PULL_REQUEST_FIELDS[name])])),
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
  const entries = FACT_NAMES.map((name) => {
    const fact = facts[name] ?? null;
    const known = comparable?.[name].known;
    if (fact instanceof Error) return [name, { known, error: failureOf(fact) }];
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
  const entries = FACT_NAMES.flatMap((name) => {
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
  if (!error) return known?.value ?? null;
  if (!known) throw failureError(error);
  return stale(known.value, known.at, error);
}

/** When the forge last answered, which a failure since then does not change. */
export function checkedAt({ pull_request_number: reading }: Readings): Json | Stale {
  return reading.known ? new Date(reading.known.at).toISOString() : toFieldValue(reading);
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
  return Object.fromEntries(FACT_NAMES.map((name) => [name, error]));
}
