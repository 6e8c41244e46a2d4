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

/**
 * One fact about a workspace. By default it is read for every request, which is always right and can
 * be slow. To cache it in a host that keeps running, start with `watch` or `ttl`; `fleetmeta explain
 * FIELD` shows the effect. Failures are not cached, and `--refresh` bypasses every cache.
 *
 * Use `workspace.share` for work that several fields need, and `host.batch` for one request that
 * serves many workspaces; examples/plugins/checklist.js and ticket-status.js show them.
 */
export interface Field {
  /** The type of the value. A value of another type becomes the field's error. */
  type: FieldType;
  /** One line that tells users what the field means. */
  description?: string;
  /** The values that an `enum` may take. */
  values?: readonly string[];
  /** Whether lists show the field without being asked for it. */
  includeInList?: boolean;
  /** For a costly field: a request for all fields, such as a plain `show`, leaves it out. */
  onlyByName?: boolean;
  /** For other plugins only: `workspace.field(name, { from })` reads it, and users never see it. */
  internal?: boolean;
  /** Replaces the operator's `timeouts.field`, and holds even beyond `timeouts.collection`. */
  timeout?: Duration;
  /**
   * Caches the value until something changes that `read` or its `collect` got through `readFile`,
   * `field`, `share`, `agent` or `watch`, and for five minutes at most. The host cannot see what a
   * program reads, so name those paths instead of `true`; they need not exist yet. Where they are
   * known only inside `read`, await `workspace.watch(path)` before reading them.
   *
   * Where files cannot be watched, as over SSH or on macOS, the field is read every time.
   *
   * @example
   * ```js
   * dist_kb: {
   *   type: "number",
   *   watch: [{ path: "dist", depth: "tree" }],
   *   read: async () => parseInt(outputOf(await workspace.exec("du", ["-sk", "dist"]))),
   * }
   * ```
   */
  watch?: boolean | readonly WatchTarget[];
  /**
   * Caches the value for this long, such as `"2m"`: for what changes with no file changing, like a
   * ticket's status. Time asleep counts. It ends sooner when the branch or commit changes, or a field
   * that `read` read, or a file that `collect` read to define the field; also at `workspace.expireAt`.
   * Together with `watch`, whichever comes first ends it.
   *
   * A command such as `fleetmeta list` is never given a value that only a `ttl` keeps, unless the
   * field has a `cacheKey`.
   */
  ttl?: Duration;
  /** Fields that `read` does not read, but whose change ends a value cached by `watch` or `ttl`. */
  dependsOn?: readonly string[];
  /**
   * A change of this field ends every value cached by `ttl` in the workspace. The git plugin's branch
   * and commit are anchors.
   */
  anchor?: boolean;
  /**
   * For work that takes minutes, which `watch` would repeat whenever a file is touched. The value is
   * kept while this returns the same string, and the fields that `read` read stay the same; see
   * {@link fingerprintFiles}. It is called for each request, unless it uses `readFile`, `field`,
   * `share` or `watch`: it is then cached as under `watch: true`.
   *
   * A change during a run costs another run. After three such runs in a row, the host suspects `read`
   * of making the changes: it gives the value as stale, and waits for another change or for five
   * minutes, then ten, and so on.
   */
  fingerprint?(): Awaitable<string>;
  /**
   * A server calls `read` outside the request, and meanwhile gives the last value as stale, with the
   * failure `pending`. Commands such as `list` still wait for the true value; `wait` does not.
   *
   * The field runs only after a request has asked for it, once its inputs have been the same for 2 s,
   * under `nice`, and one at a time for every four cores. Its `ttl` counts from the end of the run;
   * with nothing else to keep it, a value holds for 5 s. A failure is kept until a change, or for
   * five times the run's length and at least a minute.
   */
  background?: boolean;
  /**
   * Makes `ttl` hold across processes, by storing the value on disk, where only the user can read it.
   * The string must change whenever the field's definition does; only its digest is stored.
   * Environment variables are not compared. It has no effect together with `watch`.
   */
  cacheKey?: string;
  /** Where the field is defined, for `fleetmeta explain`. */
  origin?: Origin;
  /**
   * Returns the value, or null or undefined when there is none. Throws when the value cannot be
   * known. An error named `ConfigError`, such as one from `Located.error`, points at a mistake in a
   * file and also appears in `meta.errors`.
   */
  read(workspace: Workspace): Awaitable<Json | Stale | Noted | undefined>;
}

/**
 * Fields by name, 1,000 at most. A name has no spaces and none of `, = ! | \`, and is not `name`,
 * `status`, `project` or `role`. A field replaces a lower one of its name, and `false` masks that.
 */
export type Fields = Record<string, Field | false>;

/** The layers of fields, lowest first. Within a layer, a later plugin is higher. */
export type FieldLayer = "built-in" | "plugin" | "operator" | "taskfile" | "workspace";

/** Decides which fields a workspace has. */
export interface Collector {
  /** By default `built-in` for the plugins that ship with fleetmeta, and `plugin` for the rest. */
  layer?: FieldLayer;
  /**
   * Every field that it can offer, where that is known in advance. YAML commands that use them are
   * then checked at start-up, and to ask for one is no mistake while no workspace has it.
   */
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

/** A value with a note; see {@link withNote}. */
export interface Noted {
  /** Marks the object in a way that another copy of fleetmeta recognises. */
  readonly [Symbol.toStringTag]: "fleetmeta.Noted";
  /** The value. */
  readonly value: Json;
  /** What its reader should know. */
  readonly note: string;
}

/**
 * For `read` to return when the value is good to use but its reader should know more, such as that a
 * sum leaves out a damaged line. Conditions and metrics take the value as it is.
 */
export function withNote(value: Json, note: string): Noted {
  return { [Symbol.toStringTag]: "fleetmeta.Noted", value, note };
}
