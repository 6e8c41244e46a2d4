// One agent in a few lines: what `show` prints, and the live list's details.
import type { Json } from "../../../core/api/index.js";
import { fewOf } from "../../../core/base/causes.js";
import { oneLine } from "../../../core/base/format.js";
import { isRecord } from "../../../core/base/records.js";
import type { Agent, AgentDetail } from "../../../core/shapes/fleet.js";
import { causesOf, doubtOf } from "../../view/causes.js";
import { stageOf } from "../../view/columns.js";
import { SIGNS, statusSpan, valueSpan, wordSpan } from "./columns.js";
import { labelled, type Row } from "./grid.js";
import { fieldSpan } from "./metadata.js";
import type { Terminal } from "./terminal.js";
import { age, type Span } from "./text.js";

const SHOWN = { failures: 3, lines: 8, comments: 5, commentLength: 300 };
/** Verdicts that are as old as the agent's status, and those that are as new as the forge's answer. */
const SINCE_STATUS = ["needs_input", "failed", "finished"];
const FROM_FORGE = [
  "checks_failing",
  "changes_requested",
  "blocked",
  "ready_to_merge",
  "needs_review",
];

type Values = Agent["metadata"];
type Item = Record<string, Json | undefined>;
/** A string is a plain line, and anything falsy is none. */
type Line = Span | string | false | null | undefined;

interface Section {
  label: string;
  /** What it reads. It is marked when the first of these has failed or is stale. */
  fields: string[];
  lines(values: Values, agent: Agent): Line[];
}

const SECTIONS: Section[] = [
  {
    label: "attention",
    fields: ["attention", "attention_reason", "attention_doubt"],
    lines: verdict,
  },
  { label: "failing", fields: ["pull_request_failures"], lines: failures },
  { label: "comments", fields: ["pull_request_comments"], lines: comments },
  { label: "status", fields: ["agent_sessions"], lines: sessions },
  { label: "task", fields: [], lines: (values, agent) => [unlessSaid(agent.current_task, values)] },
  {
    label: "last message",
    fields: ["agent_last_message"],
    lines: (values) => [unlessSaid(values.agent_last_message, values)],
  },
  {
    label: "pull request",
    fields: [
      "number",
      "title",
      "state",
      "draft",
      "url",
      "check_status",
      "review",
      "checked_at",
    ].map((name) => `pull_request_${name}`),
    lines: pullRequest,
  },
  {
    label: "branch",
    fields: ["git_branch", "git_sha", "git_dirty", "git_unpushed"],
    lines: branch,
  },
  {
    label: "change",
    fields: ["change_files", "change_additions", "change_deletions", "change_base"],
    lines: change,
  },
  {
    label: "usage",
    fields: ["usage_tokens", "usage_cost_usd", "agent_model", "context_percent"],
    lines: usage,
  },
  {
    label: "ports",
    fields: ["listening_ports"],
    lines: ({ listening_ports: ports }) => [Array.isArray(ports) && phrase(...ports.map(textOf))],
  },
];

/** What the `agent` operation must be asked for. It adds the fields that lists show. */
export const SUMMARY_QUERY = { extraFields: SECTIONS.flatMap(({ fields }) => fields) };

/** The lines are wrapped to the terminal's width. Each cause of a failure is given once, at the end. */
export function formatSummary(detail: AgentDetail, terminal: Terminal): string[] {
  const data = Object.entries(detail.metadata.data);
  const metadata = Object.fromEntries(data.map(([name, { value }]) => [name, value]));
  const agent = { ...detail, metadata };
  const others = data.filter(([name]) => !SUMMARY_QUERY.extraFields.includes(name));
  const rows: Row[] = [
    [
      { text: agent.name, style: "bold" },
      { text: detail.path ?? "", style: "dim" },
    ],
    ...SECTIONS.flatMap((section) => rowOf(section, agent, detail.metadata.data)),
    ...others.map(([name, field]): Row => [{ text: name, style: "bold" }, fieldSpan(field)]),
    ...causesOf([agent]).flatMap(({ text, failures }): Row[] => {
      const subjects = failures.map(({ subject }) => subject);
      if (subjects.every((subject) => others.some(([name]) => name === subject))) return [];
      return [[{ text: "not read", style: "red" }, { text: `${fewOf(subjects)}: ${text}` }]];
    }),
  ];
  return labelled(rows, terminal);
}

function rowOf(section: Section, agent: Agent, data: AgentDetail["metadata"]["data"]): Row[] {
  const label: Span = { text: section.label, style: "bold" };
  const failure = agent.failures?.[section.fields[0] ?? ""];
  if (failure && !failure.stale_since) return [[label, SIGNS.failed]];
  const spans = section
    .lines(agent.metadata, agent)
    .flatMap((line) => (line ? (typeof line === "string" ? { text: line } : line) : []));
  if (spans.length === 0) return [];
  const notes = new Set(section.fields.flatMap((name) => data[name]?.note ?? []));
  spans.push(...[...notes].map((text): Span => ({ text, style: "yellow" })));
  if (failure?.stale_since) {
    const text = `${SIGNS.stale.text} last known ${age(failure.stale_since)} ago`;
    spans.push({ ...SIGNS.stale, text });
  }
  return [[label, ...spans]];
}

// A user's own field may have any of these names, so no value's type is taken on trust.

const textOf = (value: Json | undefined) =>
  value === null || value === undefined ? "" : valueSpan(value).text;
const itemsOf = (value: Json | undefined) =>
  (Array.isArray(value) ? value.filter(isRecord) : []) as Item[];
const phrase = (...parts: (string | false | null | undefined)[]) =>
  parts.filter(Boolean).join(", ");
const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const dim = (text: string): Line => text !== "" && { text, style: "dim" };
const linkTo = (url: Json | undefined): Line =>
  typeof url === "string" && { text: url, link: url, style: "dim" };

/** The verdict's reason may quote the question or the last message. */
function unlessSaid(value: Json | undefined, { attention_reason: reason }: Values): Line {
  return !textOf(reason).includes(textOf(value)) && textOf(value);
}

function verdict(values: Values, agent: Agent): Line[] {
  const { attention, attention_reason: reason, pull_request_checked_at: checkedAt } = values;
  if (attention === undefined) return [];
  if (attention === null) return [dim("none needed")];
  const span = wordSpan(attention);
  const when = [
    SINCE_STATUS.includes(span.text) && agent.status_since && ` for ${age(agent.status_since)}`,
    FROM_FORGE.includes(span.text) && checkedAt && `, as of ${age(textOf(checkedAt))} ago`,
  ].find(Boolean);
  return [{ ...span, text: span.text + (when || "") }, doubtOf(agent)?.summary ?? textOf(reason)];
}

function failures({ pull_request_failures: value }: Values): Line[] {
  const all = itemsOf(value);
  const explained = all
    .slice(0, SHOWN.failures)
    .flatMap(({ name, url, excerpt, error }): Line[] => [
      { text: textOf(name), style: "red" },
      ...textOf(excerpt)
        .split("\n")
        .slice(-SHOWN.lines)
        .map((line) => line && `│ ${line}`),
      dim(textOf(error)),
      linkTo(url),
    ]);
  const rest = all.slice(SHOWN.failures).map(({ name }) => textOf(name));
  return [...explained, rest.length > 0 && `also ${fewOf(rest)}`];
}

function comments({ pull_request_comments: value }: Values): Line[] {
  const all = itemsOf(value);
  const shown = all.slice(0, SHOWN.comments).flatMap(({ path, line, author, text }): Line[] => {
    const place = [path, line].map(textOf).filter(Boolean).join(":");
    return [dim(phrase(textOf(author), place)), oneLine(textOf(text), SHOWN.commentLength)];
  });
  return [...shown, all.length > SHOWN.comments && dim(`and ${all.length - SHOWN.comments} more`)];
}

/** With several sessions, each has a line, so that it is clear which one waits. */
function sessions(values: Values, agent: Agent): Line[] {
  const all = itemsOf(values.agent_sessions);
  const where = ({ program, tmux_pane: pane }: Item) =>
    phrase(textOf(program), typeof pane === "string" && `tmux ${pane}`);
  const span = statusSpan(agent);
  const [only] = all.length === 1 ? all : [];
  return [
    { ...span, text: phrase(span.text, only && where(only)) },
    unlessSaid(agent.status_detail, values),
    ...(only ? [] : all).map((each) =>
      dim(phrase(`${textOf(each.status)} ${age(textOf(each.since))}`, where(each))),
    ),
  ];
}

function pullRequest(values: Values, agent: Agent): Line[] {
  const { pull_request_number: number, pull_request_check_status: checks } = values;
  if (number === null || number === undefined) return [];
  const review = textOf(values.pull_request_review).replace("_", " ");
  return [
    `#${textOf(number)} ${textOf(values.pull_request_title)}`,
    phrase(stageOf(agent) ?? "open", typeof checks === "string" && `checks ${checks}`, review),
    linkTo(values.pull_request_url),
  ];
}

function branch({
  git_branch: name,
  git_sha: sha,
  git_dirty: dirty,
  git_unpushed: unpushed,
}: Values) {
  if (name === undefined) return [];
  return [
    phrase(
      `${textOf(name) || "detached"}${sha ? ` at ${textOf(sha)}` : ""}`,
      typeof dirty === "boolean" && (dirty ? "dirty" : "clean"),
      typeof unpushed === "number" && unpushed > 0 && `${counted(unpushed, "commit")} unpushed`,
    ),
  ];
}

function change(values: Values): Line[] {
  const { change_files: files, change_additions: added, change_deletions: deleted } = values;
  if (typeof files !== "number" || files === 0) return [];
  const lines = added !== null && deleted !== null && `+${textOf(added)} -${textOf(deleted)}`;
  return [`${phrase(counted(files, "file"), lines)} against ${textOf(values.change_base)}`];
}

function usage(values: Values): Line[] {
  const { usage_tokens: tokens, usage_cost_usd: cost, context_percent: context } = values;
  if (typeof tokens !== "number" || tokens === 0) return [];
  return [
    phrase(
      typeof cost === "number" && `$${cost.toFixed(2)} at list prices`,
      `${tokens.toLocaleString("en", { notation: "compact" })} tokens`,
      textOf(values.agent_model),
      typeof context === "number" && `context ${Math.round(context)}% full`,
    ),
  ];
}
