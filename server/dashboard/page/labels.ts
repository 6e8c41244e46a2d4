// The small pieces that both the list and the detail panel show.
import { fewOf } from "../../../core/base/causes.js";
import type { Agent } from "../../../core/shapes/fleet.js";
import { stageOf } from "../../view/columns.js";
import { recordsIn, stringsIn, type Overlap } from "../../view/overlaps.js";
import { PARTS } from "../parts.js";
import {
  age,
  count,
  element,
  folded,
  joinFacts,
  line,
  link,
  prose,
  quiet,
  shorten,
  textOf,
  type Content,
} from "./dom.js";
import type { Verdict } from "./fleet.js";

const TOOLTIP_LENGTH = 500;
const NOTE_LENGTH = 160;
const NEARLY_FULL = 80;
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

export const note = (text: string | null | undefined, className = "note") =>
  text && prose(className, shorten(text, NOTE_LENGTH));

export const dollars = (amount: number) =>
  amount.toLocaleString("en", { style: "currency", currency: "USD" });

export const isNearlyFull = (percent: number) => percent >= NEARLY_FULL;

/** A percentage of a limit, which stands out when little is left. */
export function fullness(percent: number): Content {
  const tone = isNearlyFull(percent) ? "red" : "grey";
  return element("span", { class: "lines", "data-tone": tone }, `${Math.round(percent)}%`);
}

/** A word of warning, with the cause as its tooltip. */
export const mark = (word: Content, cause: string) =>
  element("span", { class: "doubt", title: shorten(cause, TOOLTIP_LENGTH) }, word);

/** A failure that is told once, for all that it `affects`. */
export const causeNote = (text: string, affects: string) =>
  element("div", { class: "cause" }, folded("text", text), prose("note", affects));

/** A background field that is being read has not failed. */
export const isRunning = (failure?: { code: string }) => failure?.code === "pending";

/**
 * A mark such as "stale", if any of these fields has an error. A narrow screen has no headings, so
 * there the mark begins with its `subject`.
 */
export function errorMark(agent: Agent, fields: string[], subject?: string): Content {
  const { errors = {}, failures = {} } = agent;
  const [name = "", error] = Object.entries(errors).find(([each]) => fields.includes(each)) ?? [];
  if (isRunning(failures[name])) return quiet("running");
  const lead = subject && element("span", { class: "subject" }, `${subject} `);
  return error && mark([lead, failures[name]?.stale_since ? "stale" : "unknown"], error);
}

export function statusLabel({
  status,
  status_since: since,
  status_detail: detail,
}: Agent): Content {
  if (status === "unknown" && !since && !detail) return quiet("not reporting");
  return [state(status), since && age(since)];
}

/** Such as `shop · claude`, or `shop · 2 sessions`. */
export function originOf({ name, project, role, metadata }: Agent): string {
  const { length } = recordsIn(metadata.agent_sessions);
  const program = length > 1 ? count(length, "session") : metadata.agent_program;
  return joinFacts(project !== name && project, role, program);
}

export function pullRequestLabel(agent: Agent): Content {
  const stage = stageOf(agent);
  const number = fieldText(agent, "pull_request_number");
  const checks = fieldText(agent, "pull_request_check_status");
  const warning = errorMark(
    agent,
    ["pull_request_number", "pull_request_check_status"],
    "pull request",
  );
  if (!number) return line(warning);
  return [
    line(
      link(agent.metadata.pull_request_url, `#${number}`),
      stage !== "merged" && stage !== "closed" && checks && state(checks),
      stage && quiet(stage),
      warning,
    ),
    note(fieldText(agent, "pull_request_title")),
  ];
}

/** Nothing where no agent has worked. The context is in tokens where its limit is not recorded. */
export function costLabel(agent: Agent): Content {
  const { usage_cost_usd: cost, context_percent: percent, context_tokens: tokens } = agent.metadata;
  const context =
    typeof percent === "number"
      ? fullness(percent)
      : typeof tokens === "number" && tokens.toLocaleString("en", { notation: "compact" });
  return [
    line(
      typeof cost === "number" && cost > 0 && dollars(cost),
      errorMark(agent, PARTS.cost, "cost"),
    ),
    context && element("div", { class: "note" }, context, " context"),
  ];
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
    .map(([paths, words, tone]) =>
      collision(tone, [words, " ", isolated(agent)], listPaths(paths)),
    );
}

/** Another agent's change goes on conflicting after it has been merged. */
export function baseConflictLabel(
  { metadata }: Agent,
  listPaths: (paths: string[]) => Content = fewOf,
): Content {
  const paths = stringsIn(metadata.change_base_conflicts);
  return paths.length > 0 && collision("red", "Conflicts with the base", listPaths(paths));
}

const collision = (tone: string, lead: Content, paths: Content) =>
  element(
    "div",
    { class: "overlap" },
    element("b", { "data-tone": tone }, lead),
    " in ",
    isolated(paths),
  );

/** Keeps words that read from the right from changing places with those around them. */
const isolated = (content: Content) => element("bdi", {}, content);

/** A field's value as text, or undefined when it has none. */
export function fieldText({ metadata }: Agent, name: string): string | undefined {
  const value = metadata[name] ?? undefined;
  return value === undefined ? undefined : textOf(value);
}
