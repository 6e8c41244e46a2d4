import type { Field, Json, Stale } from "../api/index.js";
import { LIMITS } from "../base/limits.js";
import { redactStrings, type Redact } from "../plugins/results.js";

/** The result of reading a field: a value, an error, or a last known value with the error. */
export interface FieldResult {
  value: Json;
  error?: Error;
  /** ISO 8601 text. */
  staleSince?: string;
}

const isStale = (value: unknown): value is Stale =>
  Object.prototype.toString.call(value) === "[object fleetmeta.Stale]";

/** Checks what `read` returned against the field's type, and gives a copy free of secrets. */
export function toFieldResult(returned: unknown, field: Field, redact: Redact): FieldResult {
  if (!isStale(returned)) return { value: toValue(returned, field, redact) };
  return {
    value: toValue(returned.value, field, redact),
    error: Object.assign(new Error(redact(returned.reason)), {
      failure: redactStrings(returned.failure, redact),
    }),
    staleSince: returned.since.toISOString(),
  };
}

function toValue(returned: unknown, { type, values = [] }: Field, redact: Redact): Json {
  const value = toJson(returned ?? null, redact);
  if (value === null || type === "json") return value;
  if (type === "enum" ? values.some((allowed) => allowed === value) : typeof value === type) {
    return value;
  }
  const expected = type === "enum" ? `one of ${values.join(", ")}` : `a ${type}`;
  throw new Error(`expected ${expected}, got ${JSON.stringify(value).slice(0, 60)}`);
}

/** A copy of a JSON value, without secrets. Throws for anything that JSON cannot hold. */
export function toJson(value: unknown, redact: Redact, depth = 0): Json {
  if (typeof value === "string") return redact(value);
  if (value === null || typeof value === "boolean") return value;
  if (typeof value === "number") {
    if (Number.isFinite(value)) return value;
    throw new Error(`${value} is not JSON`);
  }
  if (typeof value !== "object") throw new Error(`a value of type ${typeof value} is not JSON`);
  if (depth >= LIMITS.nesting) {
    throw new Error(`the value holds itself, or is nested deeper than ${LIMITS.nesting} levels`);
  }
  if (Array.isArray(value)) return Array.from(value, (item) => toJson(item, redact, depth + 1));

  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype !== null && prototype !== Object.prototype) {
    throw new Error(`an instance of ${value.constructor.name} is not JSON`);
  }
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, item]) => item !== undefined)
      .map(([key, item]) => [redact(key), toJson(item, redact, depth + 1)]),
  );
}
