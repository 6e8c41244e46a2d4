import { toMilliseconds, type Duration } from "../api/index.js";
import { inject, service } from "../base/di.js";
import type { Timeout } from "../base/promises.js";
import { Settings } from "../config/settings.js";

/** Loading code takes its time, however short the operator's limits on collecting are. */
const SHORTEST_LOADING_MS = 5000;
/** Creating or restarting a workspace takes far longer than reading one. */
const MANAGING_FACTOR = 5;

/** The timeout of each kind of work, derived from the operator's two settings. */
@service()
export class Timeouts {
  /** Reading one field, or running one extractor. */
  readonly field: Timeout;
  /** Collecting one workspace, or any call to a source. */
  readonly collection: Timeout;
  /** One collector's `collect`. Fields start after it, so one that hangs must leave them time. */
  readonly collect: Timeout;
  /** One walk of a tree to watch it, with the listing of its excluded folders. */
  readonly watching: Timeout;
  /** Importing or setting up a plugin. */
  readonly loading: Timeout;
  /** Creating, starting, stopping or deleting an agent. */
  readonly managing: Timeout;

  constructor(@inject(Settings) { timeouts: { field, collection } }: Settings) {
    const fromCollection = (milliseconds: number) => ({
      milliseconds,
      setting: "timeouts.collection",
    });
    this.field = { milliseconds: field, setting: "timeouts.field" };
    this.collection = fromCollection(collection);
    this.collect = field <= collection / 2 ? this.field : fromCollection(collection / 2);
    this.watching = { ...this.field, extendsCollection: true };
    this.loading = fromCollection(Math.max(collection, SHORTEST_LOADING_MS));
    this.managing = fromCollection(MANAGING_FACTOR * collection);
  }

  /** For a field, with its own `timeout` if it has one. */
  ofField(own: Duration | undefined): Timeout {
    if (!own) return this.field;
    return {
      milliseconds: toMilliseconds(own),
      setting: "the field's timeout",
      extendsCollection: true,
    };
  }

  /** For shared work. Without a `timeout` it counts against the timeouts of the jobs that wait for it. */
  ofShared(own: Duration | undefined): Timeout | undefined {
    if (own === undefined) return undefined;
    const milliseconds = toMilliseconds(own);
    // A plugin that passes on `host.timeouts.field` is governed by that setting.
    if (Math.round(milliseconds) === Math.round(this.field.milliseconds)) return this.field;
    return { milliseconds, setting: "the plugin's own timeout", extendsCollection: true };
  }
}
