// The top of the panel: what the agent needs, why, and the way to it.
import type { FieldReading } from "../../../../core/shapes/fleet.js";
import { overlapsOf, recordsIn, stringsIn } from "../../../view/overlaps.js";
import { PARTS } from "../../parts.js";
import {
  age,
  closest,
  element,
  folded,
  isLong,
  joinFacts,
  line,
  link,
  prose,
  quiet,
  textOf,
  type Content,
} from "../dom.js";
import { sourceFailures, type JoinedAgent } from "../fleet.js";
import {
  baseConflictLabel,
  errorMark,
  fieldText,
  mark,
  overlapLabels,
  pill,
  sizeLabel,
  state,
  statusLabel,
} from "../labels.js";
import { seenButton } from "../seen.js";

const FEEDBACK_MS = 2000;

/** One of the fields that only the open panel reads, once it has been read. */
type Read = (name: string) => FieldReading | undefined;

/** What the agent's row knows shows at once, and the rest as it is read. */
export function summaryOf(agent: JoinedAgent, read: Read): Content {
  const { verdict, reason, failed, current_task: task, project, role, id, path } = agent;
  const facts = joinFacts(agent.status_detail, agent.metadata.agent_program, project, role);
  const message = fieldText(agent, "agent_last_message");
  return [
    line(
      verdict && pill(verdict),
      statusLabel(agent),
      quiet(joinFacts(facts, `id ${id}`)),
      seenButton(agent),
    ),
    reason && !failed && folded("reason", reason),
    task !== reason && prose("task", task),
    message !== reason && prose("message", message),
    sourceFailures(agent).map(({ subject, error }) => folded("problem", `${subject}: ${error}`)),
    agent.status !== "unknown" && copyable("Copy attach command", attachCommandOf(agent)),
    sectionOf("Failing checks", read("pull_request_failures"), (value) =>
      recordsIn(value).map(failingCheck),
    ),
    sectionOf("Review comments", read("pull_request_comments"), (value) =>
      recordsIn(value).map(comment),
    ),
    section("Sessions", sessionsOf(agent)),
    sectionOf(
      "Ports",
      read("listening_ports"),
      (value) => Array.isArray(value) && value.map(textOf).join(", "),
    ),
    sectionOf("What keeps it from removal", read("keep_reasons"), (value) =>
      stringsIn(value).map((text) => prose("item", text)),
    ),
    section("Change", changeOf(agent, read)),
    path && copyable("Copy path", path),
  ];
}

/** A name that a shell would not take as it is gives way to the id. */
const attachCommandOf = ({ name, id }: JoinedAgent) =>
  `fleetmeta attach ${/^\w[\w./:@-]*$/.test(name) ? name : id}`;

/** Nothing when there is no content. */
function section(title: string, content: Content): Content {
  const node = element("section", { "data-key": title }, element("h3", {}, title), content);
  return node.childNodes.length > 1 && node;
}

/** The section of one field. Its error is told with the fields, so this only marks it. */
function sectionOf(
  title: string,
  reading: FieldReading | undefined,
  draw: (value: unknown) => Content,
): Content {
  const { value, error, stale_since: staleSince } = reading ?? {};
  const content = section(title, draw(value));
  if (content instanceof Element && error && staleSince) content.append(mark("stale", error));
  return content;
}

const optionalText = (value: unknown) => (typeof value === "string" ? value : undefined);

function failingCheck({ name, url, excerpt, error }: Record<string, unknown>): Content {
  return element(
    "div",
    { class: "item" },
    link(url, textOf(name)),
    typeof excerpt === "string" && element("pre", { tabindex: "0" }, excerpt),
    prose("note", optionalText(error)),
  );
}

function comment({ path, line: number, author, text, url }: Record<string, unknown>): Content {
  const place = [path, number].filter(Boolean).map(textOf).join(":");
  return element(
    "div",
    { class: "item" },
    line(link(url, place || "Comment"), quiet(optionalText(author))),
    folded("message", optionalText(text) ?? ""),
  );
}

/** Each with its own status, which tells the one that waits from the others. */
function sessionsOf({ metadata }: JoinedAgent): Content {
  return recordsIn(metadata.agent_sessions).map((session) => {
    const { program, status, since, tmux_pane: pane, pid } = session;
    const command = optionalText(session.resume_command);
    const place = joinFacts(program, pane && `pane ${textOf(pane)}`, pid && `pid ${textOf(pid)}`);
    return element(
      "div",
      { class: "item" },
      line(state(textOf(status)), typeof since === "string" && age(since), quiet(place)),
      prose("message", optionalText(session.question)),
      command && copyable("Copy resume command", command),
    );
  });
}

function changeOf(agent: JoinedAgent, read: Read): Content {
  const all = read("change_overlaps");
  const overlaps = all
    ? overlapsOf({ metadata: { change_overlaps: all.value } })
    : agent.overlaps?.worst;
  return [
    line(sizeLabel(agent), errorMark(agent, PARTS.change)),
    baseConflictLabel(agent, listPaths),
    overlaps?.map((overlap) => overlapLabels(overlap, listPaths)),
  ];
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
