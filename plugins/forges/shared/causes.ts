// Why a pull request is stuck: what its failing checks printed, and what its reviewers wrote.
import { stripVTControlCharacters } from "node:util";
import {
  failureError,
  stale,
  type Detached,
  type FailingCheck,
  type ForgeClient,
  type Json,
  type PullRequest,
  type ReviewComment,
  type Store,
} from "fleetmeta/plugin";
import * as z from "zod";
import type { Subject } from "./cache.js";
import { tooSlow } from "./connection.js";
import { openCache, timingOf, type CauseName, type Context } from "./context.js";
import { failureOf, toError } from "./errors.js";
import { pastTime, type Readings } from "./readings.js";

const MAX_LOGS = 10;
const MAX_LINES = 30;
const MAX_LINE_LENGTH = 300;
const MAX_COMMENTS = 50;
const MAX_COMMENT_LENGTH = 2000;
/** Texts are redacted before they are shortened, and a private key has many lines. */
const LINES_TO_REDACT = 200;
/** A finished check's log does not change, so it is kept for this many times the `ttl`. */
const LOG_LIFETIME = 10;

const entry = z.object({
  /** What the lookup had said when this was fetched. It holds only while that stays the same. */
  basis: z.string(),
  at: pastTime,
  value: z.array(z.record(z.string(), z.json())).nullable(),
});

type Entry = z.infer<typeof entry>;

/** A workspace's latest lookup, and the way to ask more about its pull request. */
interface Known extends Subject {
  readings: Readings;
  client(): Promise<ForgeClient>;
  pull(): Promise<PullRequest>;
}

/** Serves the two fields from the cache, and asks the forge on a miss. */
export class Causes {
  private readonly store: Store<Entry>;
  private readonly running = new Map<string, { work: Detached<unknown>; made: Promise<Entry> }>();

  constructor(
    private readonly context: Context,
    private readonly ttl: number,
  ) {
    this.store = openCache(context.host, "causes", entry);
  }

  async read(name: CauseName, known: Known) {
    const { workspace, readings } = known;
    const key = `${name} ${known.key}`;
    const inputs = inputsOf(name, readings);
    const basis = JSON.stringify(inputs.map((input) => input.known?.value));
    const stored = this.store.read(key);
    const earlier = stored?.basis === basis ? stored : undefined;
    try {
      const failure = inputs.find(({ error }) => error)?.error;
      if (failure) throw failureError(failure);
      if (readings.pull_request_state.known?.value !== "OPEN") return null;
      if (hasNone(name, readings)) return [];

      const isFresh =
        earlier && !workspace.forceRefresh && Date.now() < this.expiryOf(name, earlier);
      const latest = isFresh ? earlier : await this.refresh(name, known, key, basis);
      workspace.expireAt(this.expiryOf(name, latest));
      return latest.value;
    } catch (thrown) {
      if (!earlier) throw thrown;
      return stale(earlier.value, earlier.at, failureOf(toError(thrown)));
    }
  }

  private expiryOf(name: CauseName, { at, value }: Entry): number {
    const isFinal = name === "pull_request_failures" && !value?.some(({ error }) => error);
    return at + this.ttl * (isFinal ? LOG_LIFETIME : 1);
  }

  /** The requests fill the cache even if no field waits for them any more. */
  private async refresh(name: CauseName, known: Known, key: string, basis: string) {
    const { host } = this.context;
    const start = <T>(ask: (known: Known) => Promise<T>, shorten: (found: T) => Entry["value"]) => {
      const work = host.detach(() => ask(known));
      const made = work.result.then(async (redacted) => {
        const latest = { basis, at: Date.now(), value: shorten(redacted) };
        await this.store.write(key, latest);
        return latest;
      });
      const forget = () => this.running.delete(key + basis);
      made.then(forget, forget);
      return { work, made };
    };
    const running =
      this.running.get(key + basis) ??
      (name === "pull_request_failures"
        ? start(askForFailures, (failures) => failures.map(toFailure))
        : start(askForComments, (comments) => comments?.map(toComment) ?? null));
    this.running.set(key + basis, running);

    const { work, made } = running;
    const { wait } = timingOf(host);
    await work.wait(() =>
      work.progress().age < wait ? undefined : tooSlow(known.target.base.server, wait),
    );
    return made;
  }
}

/** The fields of the lookup that a cause follows. */
function inputsOf(name: CauseName, readings: Readings) {
  const { pull_request_url, pull_request_state, pull_request_head_commit } = readings;
  const own =
    name === "pull_request_failures"
      ? [readings.pull_request_failing_checks]
      : [readings.pull_request_unresolved_threads, readings.pull_request_review];
  return [pull_request_url, pull_request_state, pull_request_head_commit, ...own];
}

/** Whether the lookup has already shown that there is nothing to ask for. */
function hasNone(name: CauseName, readings: Readings): boolean {
  if (name === "pull_request_failures") return failingChecksIn(readings).length === 0;
  const { pull_request_unresolved_threads: threads, pull_request_review: review } = readings;
  return threads.known?.value === 0 && review.known?.value !== "changes_requested";
}

const failingChecksIn = ({ pull_request_failing_checks: { known } }: Readings) =>
  (known?.value ?? []) as unknown as FailingCheck[];

async function askForFailures(known: Known) {
  const client = await known.client();
  const checks = client.failuresOf
    ? await client.failuresOf(await known.pull())
    : failingChecksIn(known.readings);
  const toRead = checks.filter((check) => "readLog" in check).slice(0, MAX_LOGS);
  const read = async (check: FailingCheck) => {
    if (!check.readLog) return "";
    if (!toRead.includes(check)) throw new Error(`only the first ${MAX_LOGS} logs are read`);
    return plain(await check.readLog());
  };
  return Promise.all(
    checks.map(async (check) => {
      const log = await read(check).catch(toError);
      return {
        name: plain(check.name),
        url: webAddress(check.url),
        description: plain(check.description ?? ""),
        ...(log instanceof Error
          ? { log: "", error: log.message }
          : { log: linesOf(log).slice(-LINES_TO_REDACT).join("\n") }),
      };
    }),
  );
}

function toFailure(
  found: Awaited<ReturnType<typeof askForFailures>>[number],
): Record<string, Json> {
  const { name, url, description, log, ...error } = found;
  const lines = log ? linesOf(log).slice(-MAX_LINES) : linesOf(description).slice(0, MAX_LINES);
  const excerpt = lines.map((line) => shorten(line, MAX_LINE_LENGTH)).join("\n") || null;
  return { name: shorten(name, MAX_LINE_LENGTH), url, excerpt, ...error };
}

async function askForComments(known: Known): Promise<ReviewComment[] | undefined> {
  const client = await known.client();
  const comments = await client.commentsOf?.(await known.pull());
  return comments
    ?.map(({ path, line, author, text, url }) => ({
      path: path ? plain(path) : null,
      line: line || null,
      author: author ? plain(author) : null,
      text: plain(text).trim(),
      url: webAddress(url),
    }))
    .filter(({ text }) => text !== "")
    .slice(0, MAX_COMMENTS);
}

function toComment(comment: ReviewComment): Record<string, Json> {
  return { ...comment, text: shorten(comment.text, MAX_COMMENT_LENGTH) };
}

/** Control characters but tabs and line breaks, direction overrides, and invisible tag letters. */
const UNPRINTABLE = /(?![\t\n])[\p{Cc}\u202A-\u202E\u2066-\u2069\uFEFF\u{E0000}-\u{E007F}]/gu;

/** The text as a terminal would leave it: without colours, and without what a line overwrote. */
function plain(text: string): string {
  return stripVTControlCharacters(text)
    .split("\n")
    .map((line) => line.trimEnd().split("\r").at(-1))
    .join("\n")
    .replace(UNPRINTABLE, "");
}

const linesOf = (text: string) => text.split("\n").filter((line) => line.trim() !== "");

function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  // Half of a surrogate pair is no character.
  return `${text.slice(0, length - 1).replace(/\p{Cs}$/u, "")}…`;
}

/** Whoever posts a check chooses its link, and a page may show it. */
function webAddress(url: string | null): string | null {
  const parsed = URL.parse(url ?? "");
  return parsed && /^https?:$/.test(parsed.protocol) ? parsed.href : null;
}
