import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { Requests } from "../engine/requests.js";
import { Runner } from "../engine/runner.js";
import { Watcher, WatchOptions } from "../engine/watcher.js";
import type { Request } from "../engine/work.js";
import { Stores } from "../storage/json-store.js";
import { openStoredValues } from "../storage/stored-values.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import { BackgroundRuns } from "./background-runs.js";
import type { Definition } from "./definitions.js";
import { SlowField, type SlowFieldServices } from "./slow-field.js";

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
