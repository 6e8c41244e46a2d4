// What the panel draws: the summary, the history and the fields.
import { isRecord } from "../../../../core/base/records.js";
import type { TaskPage } from "../../../../core/shapes/fleet.js";
import { overlapsOf } from "../../../view/overlaps.js";
import {
  element,
  line,
  prose,
  quiet,
  folded,
  isLong,
  joinFacts,
  closest,
  age,
  byId,
  link,
  showDisabled,
  directionOf,
  isWebAddress,
  textOf,
  type Content,
} from "../dom.js";
import { sourceFailures, type JoinedAgent } from "../fleet.js";
import {
  fieldText,
  resumeCommandsOf,
  errorMark,
  overlapLabels,
  pill,
  sizeLabel,
  statusLabel,
  state,
} from "../labels.js";
import { patch } from "../patch.js";
import type { Field } from "./loaders.js";

const FEEDBACK_MS = 2000;

/** What the list already knows about an agent, in full. It needs no request of its own. */
export function summaryOf(agent: JoinedAgent): Content {
  const { verdict, reason, failed, current_task: task, project, role, id, path } = agent;
  const facts = joinFacts(agent.status_detail, agent.metadata.agent_program, project, role);
  const message = fieldText(agent, "agent_last_message");
  return [
    line(verdict && pill(verdict), statusLabel(agent), quiet(joinFacts(facts, `id ${id}`))),
    reason && !failed && folded("reason", reason),
    task !== reason && prose("task", task),
    message !== reason && prose("message", message),
    sourceFailures(agent).map(({ subject, error }) => folded("problem", `${subject}: ${error}`)),
    path && copyable("Copy path", path),
    resumeCommandsOf(agent).map((command) => copyable("Copy resume command", command)),
    changeOf(agent),
  ];
}

function changeOf(agent: JoinedAgent): Content {
  const size = line(sizeLabel(agent), errorMark(agent, "change_files", "change_overlaps"));
  const overlaps = overlapsOf(agent).map((overlap) => overlapLabels(overlap, listPaths));
  if (!size && overlaps.length === 0) return undefined;
  return element("section", {}, element("h3", {}, "Change"), size, overlaps);
}

function listPaths(paths: string[]): Content {
  const lines = paths.join("\n");
  return isLong(lines) ? folded("paths", lines) : paths.join(", ");
}

/** A line of text, with a button that copies it. */
const copyable = (label: string, text: string) =>
  element(
    "div",
    { class: "copyable", "data-key": text },
    element("code", {}, text),
    element("button", { "data-copy": text, "aria-live": "polite" }, label),
  );

export function listenToCopyButtons(container: HTMLElement): void {
  container.addEventListener("click", ({ target }) => {
    const button = closest(target, "[data-copy]");
    if (button) void copy(button);
  });
}

async function copy(button: HTMLElement): Promise<void> {
  const label = (button.dataset.label ??= button.textContent);
  try {
    await navigator.clipboard.writeText(button.dataset.copy ?? "");
    button.textContent = "Copied";
  } catch {
    // A page from another machine over plain http has no clipboard, so the reader must copy.
    getSelection()?.selectAllChildren(button.previousElementSibling ?? button);
    button.textContent = "Selected; copy it";
  }
  setTimeout(() => (button.textContent = label), FEEDBACK_MS);
}

export function drawHistory(answer: TaskPage | undefined): void {
  const { page = 1, total_pages: pages = 0 } = answer ?? {};
  patch(byId("history"), answer && itemsOf(answer));
  byId("pages").hidden = pages < 2;
  byId("page").textContent = `${page} of ${pages}`;
  showDisabled(byId("newer"), page <= 1);
  showDisabled(byId("older"), page >= pages);
}

function itemsOf({ tasks, total_count: total }: TaskPage): Content {
  if (total === 0) {
    const command = element("code", {}, "fleetmeta init hooks PROGRAM --install");
    return element("li", { class: "quiet" }, "No reports yet. ", command, " sets them up.");
  }
  return tasks.map(({ state: word, message, uri, created_at: time }) =>
    element(
      "li",
      { "data-key": time },
      state(word),
      element("span", { dir: directionOf(message) }, link(uri, message || (uri ?? ""))),
      age(time),
    ),
  );
}

const hasFailed = ({ reading }: Field) => Number(reading?.error !== undefined);

/** One item for each field, with failed fields first. */
export function fieldItems(fields: readonly Field[]): Content {
  return fields.toSorted((a, b) => hasFailed(b) - hasFailed(a)).map(fieldItem);
}

function fieldItem({ name, description, reading }: Field): Content {
  const time = reading?.stale_since ?? reading?.read_at;
  return element(
    "div",
    { "data-key": name, "data-field": name },
    element("dt", {}, element("code", {}, name), element("p", { class: "quiet" }, description)),
    element("dd", {}, reading ? readingOf(reading) : quiet("Reading…")),
    element("dd", {}, time && age(time)),
  );
}

function readingOf({ value, error, stale_since: staleSince }: Required<Field>["reading"]): Content {
  return [
    value === null ? quiet(error ? "unknown" : "none") : valueOf(value),
    error && folded("problem", staleSince ? `Stale: ${error}` : error),
  ];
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
