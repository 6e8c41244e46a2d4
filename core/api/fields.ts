import type { Duration } from "./duration.js";
import { describeFailure, type Failure } from "./failures.js";
import type { WatchTarget, Workspace } from "./workspace.js";

/** Any value that JSON can hold. */
export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** A value, or a promise of it. */
export type Awaitable<T> = T | Promise<T>;

/** What a field's value must be when it is not null. */
export type FieldType = "string" | "number" | "boolean" | "enum" | "json";

/** Where a field is defined, for `fleetmeta explain`. */
export interface Origin {
  /** The file that defines the field. */
  file?: string;
  /** The line in that file, counted from 1. */
  line?: number;
  /** The command that computes the field. */
  command?: string;
}

/** One fact about a workspace. */
export interface Field {
  /** The type of the value. A value of another type becomes the field's error. */
  type: FieldType;
  /** One line that tells users what the field means. */
  description?: string;
  /** The values that an `enum` may take. */
  values?: readonly string[];
  /** Whether lists show the field without being asked for it. */
  includeInList?: boolean;
  /** For other plugins only: `workspace.field(name, { from })` reads it, and users never see it. */
  internal?: boolean;
  /** Replaces the operator's `timeouts.field`, and holds even beyond `timeouts.collection`. */
  timeout?: Duration;
  /**
   * Caches the value for this long. A change to a file that `collect` read, a field that `read`
   * read, a field in `dependsOn` or an anchor field invalidates it sooner.
   */
  ttl?: Duration;
  /** More fields whose change invalidates a value cached by `ttl` or `watch`. */
  dependsOn?: readonly string[];
  /**
   * A change of this field invalidates every value cached by `ttl` in the workspace. The git
   * plugin's branch and commit are anchors.
   */
  anchor?: boolean;
  /**
   * Caches the value until these paths change, or anything that `read` got through `readFile`,
   * `field`, `share`, `agent` or `watch`, and for five minutes at most. `true` adds no paths. Where
   * files cannot be watched, a field with only `watch` is read every time.
   */
  watch?: boolean | readonly WatchTarget[];
  /**
   * Keeps the value for as long as this returns the same string, and the fields that `read` read
   * stay the same. It should be far cheaper than `read`; see {@link fingerprintFiles}.
   */
  fingerprint?(): Awaitable<string>;
  /**
   * A host that keeps running calls `read` outside the request, and meanwhile gives the last value
   * as stale. Its commands run at low priority.
   */
  background?: boolean;
  /**
   * Makes `ttl` hold across processes, by storing the value on disk. The string must change whenever
   * the field's definition does; only its digest is stored. It has no effect together with `watch`.
   */
  cacheKey?: string;
  /** Where the field is defined, for `fleetmeta explain`. */
  origin?: Origin;
  /**
   * Returns the value, or null or undefined when there is none. Throws when the value cannot be
   * known. An error named `ConfigError`, such as one from `Located.error`, points at a mistake in a
   * file and also appears in `meta.errors`.
   */
  read(workspace: Workspace): Awaitable<Json | Stale | undefined>;
}

/** Fields by name. `false` masks a field of a lower layer. */
export type Fields = Record<string, Field | false>;

/** The layers of fields, lowest first. */
export type FieldLayer = "built-in" | "plugin" | "operator" | "taskfile" | "workspace";

/** Decides which fields a workspace has. */
export interface Collector {
  /** By default `built-in` for the plugins that ship with fleetmeta, and `plugin` for the rest. */
  layer?: FieldLayer;
  /** Every field that it can offer, where that is known in advance. */
  names?: readonly string[];
  /** A field that `fleetmeta doctor` reads in each workspace, to see that it works and is watched. */
  probe?: string;
  /** Caches the result of `collect` until something that it read through the workspace changes. */
  watch?: boolean;
  /** The collector applies only where one of these files exists, so the host may skip `collect`. */
  onlyWithFiles?: readonly string[];
  /**
   * Decides from nothing but which fields the lower collectors define, so the host asks once for all
   * the workspaces that have the same ones. Where it returns undefined, `collect` decides.
   */
  offerFields?(has: (name: string) => boolean): Fields | undefined;
  /**
   * Returns the workspace's fields, or undefined when the collector does not apply. Keep it cheap,
   * and do the work in each field's `read`.
   */
  collect?(workspace: Workspace): Awaitable<Fields | undefined>;
}

/**
 * Marks fields that are the same in every workspace that has them. Call it once, and return the
 * result from `collect` or `offerFields`: the host then checks and stacks them once for the whole fleet.
 * Each `read` takes its workspace as the argument.
 */
export function defineFields(fields: Fields): Fields {
  return Object.freeze(
    Object.defineProperty({ ...fields }, Symbol.toStringTag, { value: "fleetmeta.Fields" }),
  );
}

/**
 * For `collect` to return under the name of another collector's field: adds that field to lists, or
 * takes it out of them, and leaves its definition as it is.
 */
export function includeInList(included: boolean): Field {
  const field: Field = { type: "json", internal: true, includeInList: included, read: () => null };
  return Object.assign(field, { listingOnly: true });
}

/** A last known value; see {@link stale}. */
export class Stale {
  /** Marks the object in a way that another copy of fleetmeta recognises. */
  readonly [Symbol.toStringTag] = "fleetmeta.Stale";

  /** The last known value. */
  readonly value: Json;
  /** When that value was read. */
  readonly since: Date;
  /** Why the current value could not be read. */
  readonly reason: string;
  /** The same as data. */
  readonly failure: Failure;

  /** Plugins call {@link stale} instead. */
  constructor(value: Json, since: Date, reason: string | Failure) {
    this.value = value;
    this.since = since;
    this.failure = typeof reason === "string" ? { code: "failed", message: reason } : reason;
    this.reason = describeFailure(this.failure);
  }
}

/** For `read` to return when the current value cannot be read, but an earlier one is known. */
export function stale(value: Json, since: Date | number | string, reason: string | Failure): Stale {
  return new Stale(value, new Date(since), reason);
}
