import type { Duration } from "./duration.js";
import type { WatchTarget, Workspace } from "./workspace.js";

/** Any value that JSON can hold. */
export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** A value, or a promise of it. */
export type Awaitable<T> = T | Promise<T>;

/** What a field's value must be when it is not null. */
export type FieldType = "string" | "number" | "boolean" | "enum" | "json";

/** Where a field is defined, for `fleetmeta explain`. */
export interface Origin {
  file?: string;
  line?: number;
  command?: string;
}

/** One fact about a workspace. */
export interface Field {
  type: FieldType;
  description?: string;
  /** The values that an `enum` may take. */
  values?: readonly string[];
  /** Whether lists show the field without being asked for it. */
  includeInList?: boolean;
  /** For other plugins only: `workspace.field(name, { from })` reads it, and users never see it. */
  internal?: boolean;
  /** Replaces the operator's `timeouts.field`. The collection's limit still applies. */
  timeout?: Duration;
  /**
   * Reuses a value for this long, or until a file that `collect` read, a field that `read` read,
   * or an anchor field changes.
   */
  ttl?: Duration;
  /** More fields whose change drops a value kept by `ttl`. */
  dependsOn?: readonly string[];
  /** A change of this field drops every value kept by `ttl` in the workspace, as a new commit does. */
  anchor?: boolean;
  /**
   * Reuses a value until the file system reports a change to these paths, or to anything that
   * `read` took from `readFile`, `field`, `share`, `agent` or `watch`. `true` adds no paths. Where
   * watching is not possible, the field is read every time.
   */
  watch?: boolean | readonly WatchTarget[];
  origin?: Origin;
  /**
   * Gives the value: null or undefined when there is none. Throws when it cannot be known. An error
   * named `ConfigError`, as those of `Located` are, blames a file and also appears in `meta.errors`.
   */
  read(): Awaitable<Json | Stale | undefined>;
}

/** Fields by name. `false` masks a field of a lower layer. */
export type Fields = Record<string, Field | false>;

/** The layers of fields, lowest first. */
export type FieldLayer = "built-in" | "plugin" | "operator" | "taskfile" | "workspace";

/** Names the fields of a workspace. */
export interface Collector {
  /** By default `built-in` for the plugins that ship with fleetmeta, and `plugin` for the rest. */
  layer?: FieldLayer;
  /** Every field that it can offer, where that is known in advance. */
  names?: readonly string[];
  /** Runs `collect` again only when something that it read through the workspace changes. */
  watch?: boolean;
  /** Should be cheap, leaving the work to each `read`. Undefined means "does not apply". */
  collect(workspace: Workspace): Awaitable<Fields | undefined>;
}

/** A last known value; see {@link stale}. */
export class Stale {
  /** Marks the object in a way that another copy of fleetmeta recognises. */
  readonly [Symbol.toStringTag] = "fleetmeta.Stale";

  constructor(
    readonly value: Json,
    readonly since: Date,
    readonly reason: string,
  ) {}
}

/** For `read` to return when the present value cannot be had, but an earlier one is known. */
export function stale(value: Json, since: Date | number | string, reason: string): Stale {
  return new Stale(value, new Date(since), reason);
}
