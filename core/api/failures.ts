import type { Json } from "./fields.js";

/** Why something could not be read. Programs act on `code`; the wording may change. */
export interface Failure {
  /**
   * The kind of cause. The host gives `timeout`, `unreachable`, `untrusted`, `invalid` (a mistake in
   * a file), `pending` (a background run) and otherwise `failed`. A plugin may give its own.
   */
  code: string;
  /** The first cause, without the fields that it came through and without the remedy. */
  message: string;
  /** What to do about it, such as `run: git fetch --unshallow`. */
  remedy?: string;
}

/** What `workspace.field` rejects with when the field failed or is stale. */
export interface FieldError extends Error {
  /** The first cause. */
  failure: Failure;
  /** For a stale field: when `value` was last confirmed, in ISO 8601. */
  staleSince?: string;
  /** For a stale field: its last known value. */
  value?: Json;
}

/** An error for a plugin to throw, whose code and remedy reach other plugins and answers as data. */
export function failureError(failure: Failure): Error {
  return Object.assign(new Error(describeFailure(failure)), { failure });
}

/** The failure in one line. */
export function describeFailure({ message, remedy }: Failure): string {
  return remedy === undefined ? message : `${message}; ${remedy}`;
}
