// The small pieces that both the list and the detail panel show.
import { fewOf } from "../../../core/base/causes.js";
import { isRecord } from "../../../core/base/records.js";
import type { Agent } from "../../../core/shapes/fleet.js";
import type { Overlap } from "../../view/overlaps.js";
import { age, element, quiet, count, shorten, textOf, type Content } from "./dom.js";
import type { Verdict } from "./fleet.js";

const TOOLTIP_LENGTH = 500;
const TONES = new Map(
  Object.entries({
    busy: "blue",
    waiting: "amber",
    failed: "red",
    passing: "green",
    failing: "red",
    pending: "amber",
  }),
);

/** A word with a dot of its colour. */
export const state = (word: string) =>
  element("span", { class: "state", "data-tone": TONES.get(word) ?? "grey" }, word);

export const pill = ({ label, tone }: Verdict) =>
  element("span", { class: "pill", "data-tone": tone }, label);

/** A word of warning, with the cause as its tooltip. */
export const mark = (word: string, cause: string) =>
  element("span", { class: "doubt", title: shorten(cause, TOOLTIP_LENGTH) }, word);

/** A "stale" or "unknown" mark, if any of these fields has an error. */
export function errorMark({ errors = {}, failures = {} }: Agent, ...fields: string[]): Content {
  const [name = "", error] = Object.entries(errors).find(([each]) => fields.includes(each)) ?? [];
  return error && mark(failures[name]?.stale_since ? "stale" : "unknown", error);
}

export function statusLabel({
  status,
  status_since: since,
  status_detail: detail,
}: Agent): Content {
  if (status === "unknown" && !since && !detail) return quiet("not reporting");
  return [state(status), since && age(since)];
}

/** Such as `3 files +20 −4`. Nothing when there is no change. */
export function sizeLabel({ metadata }: Agent): Content {
  const { change_files: files, change_additions: added, change_deletions: deleted } = metadata;
  if (typeof files !== "number" || files === 0) return undefined;
  const lines = (number: unknown, sign: string, tone: string) =>
    typeof number === "number" &&
    number > 0 &&
    element("span", { class: "lines", "data-tone": tone }, sign + number.toLocaleString("en"));
  return [
    element("span", {}, count(files, "file")),
    lines(added, "+", "green"),
    lines(deleted, "−", "red"),
  ];
}

/** What two agents' changes have in common, the worse first: `Conflicts with x in a.ts`. */
export function overlapLabels(
  { agent, conflicts, others, uncertain }: Overlap,
  listPaths: (paths: string[]) => Content = fewOf,
): Content[] {
  const kinds: [paths: string[], words: string, tone: string][] = [
    [conflicts, "Conflicts with", "red"],
    uncertain ? [others, "May conflict with", "amber"] : [others, "Overlaps", "grey"],
  ];
  return kinds
    .filter(([paths]) => paths.length > 0)
    .map(([paths, words, tone]) => {
      const lead = element("b", { "data-tone": tone }, `${words} ${agent}`);
      return element("div", { class: "overlap" }, lead, " in ", listPaths(paths));
    });
}

/** A user's own field can take the name of a built-in one, so each value's shape is checked. */
const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** A field's value as text, or undefined when it has none. */
export function fieldText({ metadata }: Agent, name: string): string | undefined {
  const value = metadata[name] ?? undefined;
  return value === undefined ? undefined : textOf(value);
}

export function resumeCommandsOf({ metadata }: Agent): string[] {
  return itemsOf(metadata.agent_sessions)
    .filter(isRecord)
    .flatMap(({ resume_command: command }) => (typeof command === "string" ? command : []));
}
