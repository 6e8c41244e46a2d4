import { causeOf, fewOf, groupByCause } from "../../../../core/base/causes.js";
import { isRecord } from "../../../../core/base/records.js";
import type { FieldReading, FollowedField } from "../../../../core/shapes/fleet.js";
import {
  age,
  byId,
  element,
  folded,
  isLong,
  isWebAddress,
  link,
  prose,
  quiet,
  textOf,
  type Content,
} from "../dom.js";
import { causeNote, isRunning, mark } from "../labels.js";
import { patch } from "../patch.js";

/** A cause that several fields share is given once, above them. Fields that failed alone come first. */
export function drawFields(fields: readonly FollowedField[]): void {
  const failures = fields.flatMap(({ name, reading: { failure } = {} }) =>
    failure && !isRunning(failure) ? { ...failure, name } : [],
  );
  const groups = groupByCause(failures);
  const alone = new Set(groups.flatMap(([first, second]) => (second ? [] : first.name)));
  const notes = groups
    .filter((group) => group.length > 1)
    .map((group) => causeNote(causeOf(group), fewOf(group.map(({ name }) => name))));
  const items = fields
    .toSorted((a, b) => Number(alone.has(b.name)) - Number(alone.has(a.name)))
    .map((field) => fieldItem(field, alone.has(field.name)));
  patch(byId("field-notes"), notes);
  patch(byId("fields"), items);
}

function fieldItem({ name, description, reading }: FollowedField, failedAlone: boolean): Content {
  const time = reading?.stale_since ?? reading?.read_at;
  return element(
    "div",
    { "data-key": name, "data-field": name },
    element("dt", {}, element("code", {}, name), element("p", { class: "quiet" }, description)),
    element("dd", {}, reading ? readingOf(reading, failedAlone) : quiet("Reading…")),
    element("dd", {}, time && age(time)),
  );
}

function readingOf(reading: FieldReading, failedAlone: boolean): Content {
  const { value, note, error, failure, stale_since: staleSince } = reading;
  const known = value !== null && valueOf(value);
  if (error === undefined) return [known || quiet("none"), prose("note", note)];
  if (isRunning(failure)) return [known, prose("note", error)];
  if (!failedAlone) return [known, mark(staleSince ? "stale" : "unknown", error)];
  return [known || quiet("unknown"), folded("problem", staleSince ? `Stale: ${error}` : error)];
}

/** All of a field's value. A list has a line for each item, and a long value is folded. */
function valueOf(value: unknown): Content {
  const items = Array.isArray(value) && value.length > 0 ? value : [value];
  const lines = items.map(textOf).join("\n");
  if (!isLong(lines)) return items.map(itemOf);
  return folded("value", isRecord(value) ? JSON.stringify(value, null, 2) : lines);
}

function itemOf(item: unknown): Content {
  if (isWebAddress(item)) return element("div", { class: "value" }, link(item, item));
  if (!isRecord(item) || Object.keys(item).length === 0) return prose("value", textOf(item));
  // A name with an address, as a failing check has, is shown as one link.
  const { name, url, ...rest } = item;
  const title = typeof name === "string" && name !== "" && isWebAddress(url) && link(url, name);
  const pairs = Object.entries(title ? rest : item).map(([key, value]) =>
    element("span", {}, quiet(`${key}: `), link(value, textOf(value))),
  );
  return element("div", { class: "line" }, title, pairs);
}
