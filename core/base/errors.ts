import type { Failure, FieldError } from "../api/index.js";

/** The request itself is wrong: exit 2, or HTTP 400. */
export class UsageError extends Error {
  override readonly name = "UsageError";
}

/** The request names something that does not exist: exit 1, or HTTP 404. */
export class NotFoundError extends Error {
  override readonly name = "NotFoundError";
}

/** A file or a plugin is set up wrongly. At start-up that is exit 2. */
export class ConfigError extends Error {
  override readonly name = "ConfigError";
}

/** A workspace's machine cannot be reached, so its last known values may be served as stale. */
export class UnreachableError extends Error {
  override readonly name = "UnreachableError";
}

/** By name, because a plugin makes this error with the API's `unreachable`, perhaps from another copy. */
export function isUnreachable(thrown: unknown): boolean {
  return thrown instanceof Error && thrown.name === "UnreachableError";
}

/** Work ran past its time limit. */
export class TimeoutError extends Error {
  override readonly name = "TimeoutError";
}

/** Anything that was thrown, as an Error. */
export function toError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(messageOf(thrown));
}

/** The message of anything that was thrown. */
export function messageOf(thrown: unknown): string {
  if (thrown instanceof Error) return thrown.message || thrown.name;
  return typeof thrown === "string" && thrown ? thrown : "failed without a message";
}

const CODES = new Map([
  ["TimeoutError", "timeout"],
  ["UnreachableError", "unreachable"],
  ["ConfigError", "invalid"],
]);

/** The failure that an error carries, or else one made from its name and message. */
export function failureOf(thrown: unknown): Failure {
  const error: Partial<FieldError> & Error = toError(thrown);
  const { code, message, remedy } = error.failure ?? {};
  // Another library's error may have a property of that name.
  if (typeof code !== "string" || typeof message !== "string")
    return { code: CODES.get(error.name) ?? "failed", message: messageOf(error) };
  return { code, message, ...(typeof remedy === "string" && { remedy }) };
}

/** Whether a system call failed with one of these codes. */
export function hasCode(thrown: unknown, ...codes: string[]): boolean {
  return codes.includes((thrown as NodeJS.ErrnoException | undefined)?.code ?? "");
}
