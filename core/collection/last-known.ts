import { stale, type Field, type Json } from "../api/index.js";
import { inject, service } from "../di.js";
import { Snapshots } from "../snapshots.js";
import type { Definition } from "./definitions.js";
import type { Site } from "./site.js";
import type { Outcome } from "./values.js";

type Known = Pick<Field, "type" | "description" | "values" | "includeInList"> & {
  value: Json;
  /** ISO 8601 text. */
  at: string;
};

/** By collector, then by field. */
type Snapshot = Record<string, Record<string, Known> | undefined>;

/** The latest values of remote workspaces, to stand in while their machine cannot be asked. */
@service()
export class LastKnown {
  constructor(@inject(Snapshots) private readonly snapshots: Snapshots) {}

  remember(site: Site, { name, field, offer }: Definition, value: Json): void {
    if (!site.remote || field.internal) return;
    const { type, description, values, includeInList } = field;
    const { key } = offer.collector;
    const snapshot = this.snapshot(site);
    const known = { type, description, values, includeInList, value, at: new Date().toISOString() };
    const current = Object.entries(snapshot[key] ?? {}).filter(([other]) =>
      offer.fields.has(other),
    );
    const fields = { ...Object.fromEntries(current), [name]: known };
    this.snapshots.write(`values-${site.id}`, { ...snapshot, [key]: fields });
  }

  /** The field's last known value beside the error, or the error alone. */
  outcome(site: Site, { name, offer }: Definition, error: Error): Outcome {
    const known = new Map(Object.entries(this.snapshot(site)[offer.collector.key] ?? {})).get(name);
    return known ? { value: known.value, error, staleSince: known.at } : { value: null, error };
  }

  /** The fields that a collector once gave, each reading as its stale value. */
  fields(site: Site, collector: string, reason: string): Map<string, Field> {
    return new Map(
      Object.entries(this.snapshot(site)[collector] ?? {}).map(
        ([name, { value, at, ...schema }]) => [
          name,
          { ...schema, read: () => stale(value, at, reason) },
        ],
      ),
    );
  }

  private snapshot(site: Site): Snapshot {
    return site.remote ? ((this.snapshots.read(`values-${site.id}`) ?? {}) as Snapshot) : {};
  }
}
