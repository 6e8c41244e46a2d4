import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import type { Job, Request } from "../engine/job.js";
import { Requests } from "../engine/requests.js";
import { Runner } from "../engine/runner.js";
import { Trackers } from "../engine/trackers.js";
import { Watcher, WatchOptions } from "../engine/watcher.js";
import { Stores } from "../storage/json-store.js";
import { openStoredValues } from "../storage/stored-values.js";
import { WorkspaceFinder } from "../workspaces/workspace-finder.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import type { Definition } from "./field-set.js";
import { SlowField, type SlowFieldServices } from "./slow-field.js";

/** How long a field's inputs must stay the same before it is rerun. */
const QUIET_MS = 2000;
const CORES_FOR_EACH_RUN = 4;
const MOST_AT_ONCE = 4;

/** A field's wish to be run. */
export interface RunRequest {
  workspace: WorkspaceState;
  /** What its inputs are now. Each change restarts the wait for them to settle. */
  inputs: string;
  /** Whether to skip that wait, because there is no value to give meanwhile. */
  urgent: boolean;
  forceRefresh: boolean;
  run(job: Job): Promise<unknown>;
}

interface Run {
  request: RunRequest;
  timer: NodeJS.Timeout;
  /** Set once it has left the queue. */
  started?: boolean;
  job?: Job;
}

/** Runs `background` fields outside the requests that asked for them, a few at a time. */
@service()
export class BackgroundRuns {
  private readonly runs = new Map<object, Run>();
  private readonly limit = pLimit(
    Math.min(Math.ceil(availableParallelism() / CORES_FOR_EACH_RUN), MOST_AT_ONCE),
  );
  private disposed = false;

  constructor(
    @inject(Requests) private readonly requests: Requests,
    @inject(WorkspaceFinder) private readonly finder: WorkspaceFinder,
    @inject(Trackers) trackers: Trackers,
  ) {
    trackers.onRelease((scope) => {
      for (const [field, run] of this.runs) if (run.request.workspace === scope) this.end(field);
    });
  }

  /** Queues one run for the field, unless it has one. `field` is any object that stands for it. */
  schedule(field: object, request: RunRequest): void {
    const earlier = this.runs.get(field);
    if (this.disposed || earlier?.started) return;
    const forceRefresh = request.forceRefresh || earlier?.request.forceRefresh === true;
    if (earlier?.request.inputs === request.inputs) {
      earlier.request.forceRefresh = forceRefresh;
      return;
    }
    this.end(field);
    const enqueue = () => void this.limit(() => this.start(field, run));
    const timer = setTimeout(enqueue, request.urgent ? 0 : QUIET_MS).unref();
    const run: Run = { request: { ...request, forceRefresh }, timer };
    this.runs.set(field, run);
  }

  /** Drops the field's run if that has not started. */
  cancel(field: object): void {
    if (!this.runs.get(field)?.started) this.end(field);
  }

  dispose(): void {
    this.disposed = true;
    for (const field of this.runs.keys()) this.end(field);
  }

  private end(field: object): void {
    const run = this.runs.get(field);
    this.runs.delete(field);
    clearTimeout(run?.timer);
    run?.job?.stop(new Error("the workspace is no longer listed"));
  }

  private async start(field: object, run: Run): Promise<void> {
    const wanted = () => this.runs.get(field) === run;
    if (!wanted()) return;
    run.started = true;
    const { workspace, forceRefresh } = run.request;
    try {
      // Listing the workspace again ends this run if it has gone or stopped during the wait.
      await this.requests.run({ background: true }, (job) =>
        this.finder.resolve(job, workspace.id),
      );
      await this.requests.run({ oneShot: true, forceRefresh }, async (job) => {
        run.job = job;
        if (wanted()) await run.request.run(job);
      });
    } catch {
      // A field's own failure is kept as its result. Any other reaches the next request directly.
    } finally {
      if (wanted()) this.runs.delete(field);
    }
  }
}

interface Versioned {
  /** Of the collector's result that defined the field. */
  version: number;
  field: SlowField;
}

/** Holds each workspace's slow fields, for as long as their definitions stay the same. */
@service()
export class SlowFields {
  private readonly services: SlowFieldServices;
  private readonly fields = new WeakMap<WorkspaceState, Map<string, Versioned>>();

  constructor(
    @inject(WatchOptions) private readonly options: WatchOptions,
    @inject(Runner) runner: Runner,
    @inject(Requests) requests: Requests,
    @inject(Watcher) watcher: Watcher,
    @inject(Clock) clock: Clock,
    @inject(Environment) environment: Environment,
    @inject(Stores) stores: Stores,
    @inject(BackgroundRuns) background: BackgroundRuns,
  ) {
    const stored = openStoredValues(stores);
    this.services = { runner, requests, watcher, clock, environment, stored, background };
  }

  /** Whether the request waits for the field to run, instead of taking its last value. */
  waits(request: Request, { field }: Definition): boolean {
    if (!field.background || !this.options.longLived) return true;
    // A command that follows changes, such as `wait`, would be long-lived in its own process too.
    return request.oneShot === true && !request.background;
  }

  get(workspace: WorkspaceState, { name, collected }: Definition): SlowField {
    const fields = this.fields.get(workspace) ?? new Map<string, Versioned>();
    this.fields.set(workspace, fields);
    const { version, collector } = collected;
    const key = `${collector.key} ${name}`;
    const known = fields.get(key);
    if (known?.version === version) return known.field;

    if (known) this.services.background.cancel(known.field);
    const field = new SlowField(this.services, workspace);
    fields.set(key, { version, field });
    return field;
  }
}
