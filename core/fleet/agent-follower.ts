import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { failureOf, messageOf, toError } from "../base/errors.js";
import { pauseByCost } from "../base/pause.js";
import { CacheSlot } from "../engine/cache.js";
import type { Request } from "../engine/job.js";
import { Requests, type RequestOptions } from "../engine/requests.js";
import { Runner } from "../engine/runner.js";
import { CollectionRunner, type Collection } from "../fields/collection-runner.js";
import { FieldReader } from "../fields/field-reader.js";
import type { FieldResult } from "../fields/checks.js";
import type { FieldReading, FollowedAgent, FollowedField } from "../shapes/fleet.js";
import { SourceLister } from "../workspaces/source-lister.js";
import { WorkspaceFinder } from "../workspaces/workspace-finder.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";

const POLL_MS = 200;
/** How soon what cannot be watched is read again. */
const readingPause = pauseByCost(20, { shortest: 5000 });

export interface FollowOptions extends Pick<RequestOptions, "forceRefresh"> {
  /** Those that are wanted among the fields that are read only by name. */
  extraFields?: readonly string[];
}

/** The latest collection of one field, or of none, which tells what fields there are. */
class Part {
  /** Its own, since one for each field would evict the lists' rows from the workspace's cache. */
  readonly slot = new CacheSlot<Collection>();
  /** Until `dueAt`, results that had not expired at `asOf` will do. Both are readings of the clock. */
  asOf = -Infinity;
  dueAt = -Infinity;

  constructor(readonly names: string[]) {}

  needsReading(now: number): boolean {
    const { job, result } = this.slot;
    return !job && (now >= this.dueAt || (result?.freshness.changedBefore(now, true) ?? true));
  }
}

/**
 * Follows every field of one agent, each by itself, so that none waits for another. A field is read
 * again at once when something that it watches changes, and after a pause when it has only expired.
 */
@service()
export class AgentFollower {
  constructor(
    @inject(Requests) private readonly requests: Requests,
    @inject(Runner) private readonly runner: Runner,
    @inject(WorkspaceFinder) private readonly finder: WorkspaceFinder,
    @inject(CollectionRunner) private readonly collections: CollectionRunner,
    @inject(SourceLister) private readonly lister: SourceLister,
    @inject(FieldReader) private readonly reader: FieldReader,
    @inject(Clock) private readonly clock: Clock,
  ) {}

  /** Yields whenever something differs. `forceRefresh` applies to the first reading of each field. */
  async *follow(
    target: string,
    signal: AbortSignal,
    { forceRefresh, extraFields = [] }: FollowOptions,
  ): AsyncGenerator<FollowedAgent, void> {
    // The reading of each field listens.
    setMaxListeners(0, signal);
    const outline = new Part([]);
    const followed = new Map<string, { part: Part; field: FollowedField }>();
    let spec: FollowedAgent["spec"];
    let told: FollowedAgent | undefined;

    while (!signal.aborted) {
      const asOf = this.clock.now() < outline.dueAt ? outline.asOf : undefined;
      const options = told ? { background: true, repeated: true, asOf } : { forceRefresh };
      const { workspace, request } = await this.requests.run(
        { ...options, signal },
        async (job) => ({
          workspace: await this.finder.resolve(job, target),
          request: job.request,
        }),
      );
      if (!told) void this.specOf(workspace).then((found) => (spec = found));
      const { fieldSet } = await this.read(outline, workspace, request, signal);

      const wanted = [...fieldSet.fields.values()].filter(
        ({ name, field }) => !field.onlyByName || extraFields.includes(name),
      );
      const fields = wanted.map(({ name, field: { description = "" } }) => {
        const entry = followed.get(name) ?? {
          part: new Part([name]),
          field: { name, description },
        };
        followed.set(name, entry);
        if (entry.part.needsReading(request.receivedAt)) {
          void this.read(entry.part, workspace, request, signal)
            .then((collection) => this.readingIn(collection, name))
            .catch((error: unknown) => toReading({ value: null, error: toError(error) }))
            .then((reading) => (entry.field = { name, description, reading }));
        }
        return entry.field;
      });
      const agent = { target: workspace.remote ? workspace.id : workspace.path, fields, spec };
      if (!isDeepStrictEqual(told, agent)) yield (told = agent);
      await sleep(POLL_MS, null, { signal }).catch(() => undefined);
    }
  }

  /** Under a root job of its own, so that it goes on during later polls. */
  private async read(part: Part, workspace: WorkspaceState, poll: Request, signal: AbortSignal) {
    const isDue = poll.receivedAt >= part.dueAt;
    if (isDue) part.asOf = poll.receivedAt;
    const request = part.asOf === poll.asOf ? poll : { ...poll, asOf: part.asOf };
    const select = () => part.names;
    const work = this.collections.work(workspace, select, (collection) => collection);
    try {
      return await this.runner.root(
        request,
        (job) => this.runner.value(job, part.slot, work),
        signal,
      );
    } finally {
      const now = this.clock.now();
      if (isDue) part.dueAt = now + readingPause(now - poll.receivedAt);
    }
  }

  private readingIn({ workspace, readings }: Collection, name: string): FieldReading | undefined {
    const reading = readings.get(name);
    if (!reading) return undefined;
    const run = this.reader.lastRun(workspace, reading.definition);
    const readAt = run && new Date(this.clock.toEpoch(run.finishedAt)).toISOString();
    return { ...toReading(reading), read_at: readAt };
  }

  private specOf(workspace: WorkspaceState) {
    return this.lister.details(workspace).then(
      (details) => ({ text: details?.spec ?? null }),
      (error: unknown) => ({ text: null, error: messageOf(error) }),
    );
  }
}

function toReading({ value, error, staleSince, note }: FieldResult): FieldReading {
  if (!error) return { value, ...(note !== undefined && { note }) };
  return { value, error: messageOf(error), failure: failureOf(error), stale_since: staleSince };
}
