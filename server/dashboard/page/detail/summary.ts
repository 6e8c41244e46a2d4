// The top of the panel: what the agent needs, why, and the way to it.
import type { FieldReading } from "../../../../core/shapes/fleet.js";
import { overlapsIn, overlapSummaryOf, recordsIn, stringsIn } from "../../../view/overlaps.js";
import { PARTS } from "../../parts.js";
import {
  age,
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
  costLabel,
  errorMark,
  fieldText,
  isRunning,
  mark,
  originOf,
  overlapLabels,
  pill,
  pullRequestLabel,
  sizeLabel,
  state,
  statusLabel,
} from "../labels.js";
import { seenButton } from "../seen.js";
import { copyable } from "./copy.js";

/** One of the fields that only the open panel reads, once it has been read. */
type Read = (name: string) => FieldReading | undefined;

/** What the agent's row knows shows at once, and the rest as it is read. */
export function summaryOf(agent: JoinedAgent, attach: string | undefined, read: Read): Content {
  const { verdict, reason, failed, current_task: task, id, path } = agent;
  const message = fieldText(agent, "agent_last_message");
  const branch = fieldText(agent, "git_branch");
  return [
    line(
      verdict && pill(verdict),
      statusLabel(agent),
      quiet(joinFacts(agent.status_detail, originOf(agent), `id ${id}`)),
      seenButton(agent),
    ),
    reason && !failed && folded("reason", reason),
    task !== reason && prose("task", task),
    message !== reason && prose("message", message),
    sourceFailures(agent).map(({ subject, error }) => folded("problem", `${subject}: ${error}`)),
    attach && copyable("attach command", attach),
    fieldText(agent, "pull_request_number") && [
      listSection("Failing checks", read("pull_request_failures"), (value) =>
        recordsIn(value).map(failingCheck),
      ),
      listSection("Review comments", read("pull_request_comments"), (value) =>
        recordsIn(value).map(comment),
      ),
    ],
    section("Sessions", sessionsOf(agent)),
    listSection("Ports", read("listening_ports"), (value) => value.map(textOf).join(", ")),
    listSection("Kept from removal", read("keep_reasons"), (value) =>
      stringsIn(value).map((text) => prose("keep", text)),
    ),
    section("Pull request", pullRequestLabel(agent)),
    section("Change", changeOf(agent, read)),
    section("Branch", branch && element("code", {}, branch)),
    section("Cost", costLabel(agent)),
    section("Folder", path && copyable("path", path)),
  ];
}

/** Nothing when there is no content. */
function section(title: string, ...content: Content[]): Content {
  const body = element("div", {}, content);
  return (
    body.hasChildNodes() &&
    element("section", { "data-key": title }, element("h3", {}, title), body)
  );
}

/** The section of a field that is a list. Its error is told with the fields, so this only marks it. */
function listSection(
  title: string,
  reading: FieldReading | undefined,
  draw: (items: unknown[]) => Content,
): Content {
  const { value, error, failure, stale_since: staleSince } = reading ?? {};
  const doubt = error && !isRunning(failure) && mark(staleSince ? "stale" : "unknown", error);
  return section(title, line(doubt), Array.isArray(value) && draw(value));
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
    line(link(url, place || "Review"), quiet(optionalText(author))),
    folded("message", optionalText(text) ?? ""),
  );
}

/** Each with its own status, which tells the one that waits from the others. */
function sessionsOf({ metadata }: JoinedAgent): Content {
  return recordsIn(metadata.agent_sessions).map((session) => {
    const { program, status, since, tmux_pane: pane, pid } = session;
    // `attach` goes to one that has a pane, where resuming would open it a second time.
    const command = !pane && optionalText(session.resume_command);
    const place = joinFacts(program, pane && `pane ${textOf(pane)}`, pid && `pid ${textOf(pid)}`);
    return element(
      "div",
      { class: "item" },
      line(state(textOf(status)), typeof since === "string" && age(since), quiet(place)),
      prose("message", optionalText(session.question)),
      command && copyable("resume command", command),
    );
  });
}

function changeOf(agent: JoinedAgent, read: Read): Content {
  const all = read("change_overlaps");
  const overlaps = all ? overlapsIn(all.value) : overlapSummaryOf(agent).worst;
  return [
    line(sizeLabel(agent), errorMark(agent, PARTS.change)),
    baseConflictLabel(agent, listPaths),
    overlaps.map((overlap) => overlapLabels(overlap, listPaths)),
  ];
}

function listPaths(paths: string[]): Content {
  const lines = paths.join("\n");
  return isLong(lines) ? folded("paths", lines) : paths.join(", ");
}
