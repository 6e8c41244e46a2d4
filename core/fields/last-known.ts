import * as z from "zod";
import { stale, type Failure, type Field, type Json } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { Snapshots } from "../storage/snapshots.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import type { Definition } from "./field-set.js";
import type { FieldResult } from "./checks.js";

const storedField = z.lazy(() =>
  z
    .object({
      type: z.enum(["string", "number", "boolean", "enum", "json"]),
      description: z.string().optional(),
      values: z.array(z.string()).readonly().optional(),
      includeInList: z.boolean().optional(),
      // It was parsed from JSON. `z.json()` would copy it, and drop a `__proto__` key.
      value: z.custom<Json>((value) => value !== undefined),
      /** When the value was read. */
      at: z.iso.datetime(),
    })
    .refine(({ type, values, value }) => {
      if (type === "enum") return values && (value === null || values.some((one) => one === value));
      return value === null || type === "json" || typeof value === type;
    }),
);

/** One workspace's stored fields, by collector and then by field name. */
const storedFields = z.record(z.string(), z.record(z.string(), storedField));

/** The latest values of workspaces, served as stale while their machine or source is unreachable. */
@service()
export class LastKnown {
  constructor(@inject(Snapshots) private readonly snapshots: Snapshots) {}

  remember(workspace: WorkspaceState, { name, field, collected }: Definition, value: Json): void {
    if (workspace.spec.listedByPath || field.internal) return;
    const { type, description, values, includeInList } = field;
    const { key } = collected.collector;
    const snapshot = this.snapshot(workspace);
    const at = workspace.spec.replay?.startedAt ?? new Date().toISOString();
    const known = { type, description, values, includeInList, value, at };
    const current = Object.entries(snapshot[key] ?? {}).filter(([other]) =>
      collected.fields.has(other),
    );
    const fields = { ...Object.fromEntries(current), [name]: known };
    this.snapshots.write(`values-${workspace.id}`, { ...snapshot, [key]: fields });
  }

  /** The field's last known value with the error, or the error alone. */
  resultOf(workspace: WorkspaceState, { name, collected }: Definition, error: Error): FieldResult {
    const known = new Map(
      Object.entries(this.snapshot(workspace)[collected.collector.key] ?? {}),
    ).get(name);
    return known ? { value: known.value, error, staleSince: known.at } : { value: null, error };
  }

  /** The fields that a collector last returned. Each reads as its stale value. */
  fields(workspace: WorkspaceState, collector: string, reason: Failure): Map<string, Field> {
    return new Map(
      Object.entries(this.snapshot(workspace)[collector] ?? {}).map(
        ([name, { value, at, ...schema }]) => [
          name,
          { ...schema, read: () => stale(value, at, reason) },
        ],
      ),
    );
  }

  private snapshot(workspace: WorkspaceState): z.infer<typeof storedFields> {
    if (workspace.spec.listedByPath) return {};
    return this.snapshots.read(`values-${workspace.id}`, storedFields) ?? {};
  }
}
