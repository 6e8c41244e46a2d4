// Checks what `collect` returned. It runs for every field of every workspace, so it is written by
// hand: a schema would also copy each field.
import { toMilliseconds, type Field, type Json, type Noted, type Stale } from "../api/index.js";
import { messageOf } from "../base/errors.js";
import { LIMITS } from "../base/limits.js";
import { isRecord } from "../base/records.js";
import { redactStrings, type Redact } from "../plugins/results.js";
import { isReservedName, type CollectorResult } from "./field-set.js";

const TYPES = ["string", "number", "boolean", "enum", "json"];
/** Commas and operators are syntax in `fields` and `where`. */
const USABLE_NAME = /^[^\s,=!|\\]+$/;

/** Sorts what `collect` returned into usable fields, and messages about the rest. */
export function checkFields(
  returned: unknown,
  redact: Redact,
): Pick<CollectorResult, "fields" | "problems"> {
  if (returned !== undefined && returned !== null && !isRecord(returned)) {
    throw new Error("collect must return fields by name, or undefined");
  }
  const entries = Object.entries(returned ?? {});
  const count = entries.filter(([, field]) => !(isRecord(field) && field.internal)).length;
  if (count > LIMITS.fields) {
    throw new Error(`defines ${count} fields, and the limit is ${LIMITS.fields}`);
  }
  const fields = new Map<string, Field | false>();
  const problems: string[] = [];
  for (const [name, field] of entries) {
    try {
      fields.set(name, field === false ? field : checkField(name, field, redact));
    } catch (error) {
      problems.push(redact(`field ${JSON.stringify(name)} ${messageOf(error)}`));
    }
  }
  return { fields, problems };
}

function checkField(name: string, field: unknown, redact: Redact): Field {
  if (isReservedName(name)) throw new Error("has a reserved name");
  if (!USABLE_NAME.test(name)) throw new Error("needs a name without spaces or any of , = ! | \\");
  if (!isRecord(field) || typeof field.read !== "function") {
    throw new Error("needs a read function");
  }
  if (!TYPES.includes(field.type as string)) throw new Error(`needs a type: ${TYPES.join(", ")}`);
  const { type, values, description = "" } = field;
  if (type === "enum" && !(Array.isArray(values) && values.every((v) => typeof v === "string"))) {
    throw new Error("is an enum, and needs its values as a list of text");
  }
  if (typeof description !== "string") throw new Error("needs text as its description");
  const checked = field as unknown as Field;
  for (const duration of [checked.ttl, checked.timeout]) toMilliseconds(duration ?? 0);
  const shown = type === "enum" ? [description, ...(checked.values ?? [])].join(" ") : description;
  if (redact(shown) === shown) return checked;
  const clean = redactStrings({ description, values: checked.values }, redact);
  return { ...checked, ...clean, read: (workspace) => checked.read(workspace) };
}

/** The result of reading a field: a value, an error, or a last known value with the error. */
export interface FieldResult {
  value: Json;
  error?: Error;
  /** ISO 8601 text. */
  staleSince?: string;
  note?: string;
}

const isStale = (value: unknown): value is Stale =>
  Object.prototype.toString.call(value) === "[object fleetmeta.Stale]";
const isNoted = (value: unknown): value is Noted =>
  Object.prototype.toString.call(value) === "[object fleetmeta.Noted]";

/** Checks what `read` returned against the field's type, and gives a copy free of secrets. */
export function toFieldResult(returned: unknown, field: Field, redact: Redact): FieldResult {
  if (isNoted(returned)) {
    return { value: toValue(returned.value, field, redact), note: redact(returned.note) };
  }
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
