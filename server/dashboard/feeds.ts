// The server's side of the dashboard. It follows what pages have lately asked about, once for all.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { shellWord } from "../../core/base/shell-word.js";
import { explainFailure, type App } from "../app/app.js";
import {
  DETAIL_FIELDS,
  ESSENTIAL_PARTS,
  PART_NAMES,
  PARTS,
  USAGE_DAYS,
  type AboutAgent,
  type Changes,
  type FeedName,
  type Part,
  type Update,
} from "./parts.js";

/** A feed ends when no page has asked for this long. */
const LEASE_MS = 10_000;
/** A browser may wake a hidden tab only once a minute. */
const HIDDEN_LEASE_MS = 90_000;
/** How long a feed that has failed is left before it is started again. */
const RETRY_MS = 2000;
const USAGE_PAUSE_MS = 30_000;

/** The cursor of each feed that is wanted, which is empty at first. */
type Query = Partial<Record<FeedName, string>> & {
  /** Whose `fields` are meant. */
  workspace?: string;
  /** Starts the feed of `fields` anew, past every cache. */
  force_refresh?: boolean;
};

interface State {
  items: [key: string, item: unknown][];
  rest: unknown;
}

type Source = (signal: AbortSignal) => AsyncIterable<State>;

export class Feeds {
  private readonly feeds = new Map<string, Feed>();

  constructor(private readonly app: App) {}

  changes({ workspace, force_refresh: forceRefresh, ...cursors }: Query): Changes {
    const changes: Changes = {};
    for (const part of PART_NAMES) {
      if (cursors[part] === undefined) continue;
      const lease = ESSENTIAL_PARTS.includes(part) ? HIDDEN_LEASE_MS : LEASE_MS;
      changes[part] = this.feed(part, (signal) => this.rows(part, signal), lease).since(
        cursors[part],
      );
    }
    if (workspace !== undefined) {
      const key = `fields ${workspace}`;
      if (forceRefresh) this.feeds.get(key)?.ending.abort();
      const source: Source = (signal) => this.fields({ workspace, forceRefresh }, signal);
      changes.fields = this.feed(key, source).since(cursors.fields ?? "");
    }
    if (cursors.usage !== undefined) {
      changes.usage = this.feed("usage", (signal) => this.usage(signal)).since(cursors.usage);
    }
    return changes;
  }

  private feed(key: string, source: Source, lease = LEASE_MS): Feed {
    const running = this.feeds.get(key);
    if (running) return running;
    const feed = new Feed(this.app, source, lease);
    feed.ending.signal.addEventListener("abort", () => this.feeds.delete(key));
    this.feeds.set(key, feed);
    return feed;
  }

  private async *rows(part: Part, signal: AbortSignal): AsyncIterable<State> {
    const where = part === "question" ? "status=waiting" : undefined;
    const query = part === "listed" ? {} : { fields: [], extraFields: PARTS[part], where };
    for await (const { agents, ...rest } of this.app.operations.follow(query, { signal })) {
      yield { items: agents.map((agent) => [agent.id, agent]), rest };
    }
  }

  private async *usage(signal: AbortSignal): AsyncIterable<State> {
    const { operations } = this.app;
    const query = {
      name: "usage",
      workspaces: [],
      parameters: { by: "day", since: `${USAGE_DAYS}d` },
    };
    while (operations.describeQueries().some(({ name }) => name === query.name)) {
      yield { items: [], rest: await operations.runQuery(query, { signal }) };
      await sleep(USAGE_PAUSE_MS, null, { signal, ref: false });
    }
    // The plugin is turned off, but a page may still show what it said before.
    yield { items: [], rest: { rows: [], quotas: [] } };
  }

  private async *fields(
    input: { workspace: string; forceRefresh?: boolean },
    signal: AbortSignal,
  ): AsyncIterable<State> {
    const { operations, configFiles } = this.app;
    const flags = configFiles.slice(1).flatMap((file) => ["--config", file]);
    const query = { ...input, extraFields: DETAIL_FIELDS };
    for await (const { target, fields, spec } of operations.followAgent(query, { signal })) {
      const attach = ["fleetmeta", "attach", target, ...flags].map(shellWord).join(" ");
      const rest: AboutAgent = { spec, attach };
      yield { items: fields.map((field) => [field.name, field]), rest };
    }
  }
}

/** The latest state of a source, with the version at which each item last changed. */
class Feed {
  readonly ending = new AbortController();
  /** Part of every cursor, so that one from an earlier feed or server counts as none. */
  private readonly id = randomUUID().slice(0, 8);
  private readonly lease: NodeJS.Timeout;
  private version = 0;
  private items = new Map<string, { item: unknown; version: number }>();
  private rest: unknown;
  private error?: string;

  constructor(app: App, source: Source, leaseMs: number) {
    const end = () => this.ending.abort();
    this.lease = setTimeout(end, leaseMs).unref();
    app.disposed.addEventListener("abort", end, { signal: this.ending.signal });
    this.follow(source).catch((error: unknown) => {
      if (this.ending.signal.aborted) return;
      this.error = explainFailure(app, error, { path: "/dashboard/changes" }).message;
      setTimeout(end, RETRY_MS).unref();
    });
  }

  since(cursor: string): Update | { error: string } | undefined {
    this.lease.refresh();
    if (this.error !== undefined) return { error: this.error };
    const [id, version] = cursor.split(".");
    const known = id === this.id ? Number(version) : 0;
    if (known === this.version) return undefined;
    const changed = [...this.items].filter(([, { version }]) => version > known);
    return {
      cursor: `${this.id}.${this.version}`,
      keys: [...this.items.keys()],
      changed: Object.fromEntries(changed.map(([key, { item }]) => [key, item])),
      rest: this.rest,
    };
  }

  private async follow(source: Source): Promise<void> {
    for await (const { items, rest } of source(this.ending.signal)) {
      const version = ++this.version;
      const entryOf = (key: string, item: unknown) => {
        const known = this.items.get(key);
        // The newer of two equal items is kept, since the next list is likely to have that very one.
        const isSame = known && isDeepStrictEqual(known.item, item);
        return { item, version: isSame ? known.version : version };
      };
      this.items = new Map(items.map(([key, item]) => [key, entryOf(key, item)]));
      this.rest = rest;
    }
  }
}
