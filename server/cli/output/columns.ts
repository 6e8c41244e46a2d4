import type { Json } from "../../../core/api/index.js";
import { isAgentKey } from "../../../core/shapes/values.js";
import type { Agent } from "../../../core/shapes/fleet.js";
import { doubtOf, failuresOf, type RowFailure } from "../../view/causes.js";
import { stageOf, TABLE_FIELDS } from "../../view/columns.js";
import { overlapSummaryOf } from "../../view/overlaps.js";
import type { Column } from "./grid.js";
import { age, type Span, type Style } from "./text.js";

/** The value is null. */
export const NONE: Span = { text: "-", style: "dim" };
/** The workspace does not offer the field. */
export const ABSENT: Span = { text: "" };

/** `failed` replaces a value, `stale` follows one, and `incomplete` follows a workspace's name. */
export const SIGNS = {
  failed: { text: "?", style: "red" },
  stale: { text: "~", style: "yellow" },
  incomplete: { text: "!", style: "red" },
} satisfies Record<RowFailure["kind"], Span>;

/** Marks an agent whose work conflicts with another's. */
export const CONFLICT_SIGN = "×";
/** In percent, of a context or a quota. */
const NEARLY_FULL = 85;

/** One column of the table of agents. */
interface AgentColumn extends Omit<Column, "cells"> {
  /** The fields that it shows. */
  fields?: readonly string[];
  cell(agent: Agent): Span;
}

type Format = (values: Json[], agent: Agent) => Span;

const WORD_STYLES = new Map<string, Style>(
  Object.entries({
    red: ["needs_input", "failed", "stuck", "conflict", "checks_failing", "failing", "waiting"],
    yellow: [
      "changes_requested",
      "blocked",
      "needs_review",
      "unpushed",
      "unmerged",
      "pending",
      "dirty",
    ],
    green: ["ready_to_merge", "finished", "passing"],
    magenta: ["merged"],
    cyan: ["busy"],
    dim: ["unknown", "offline", "clean"],
  }).flatMap(([style, words]) => words.map((word) => [word, style as Style])),
);

/** A string as it is, and any other value as JSON. */
export function valueSpan(value: Json | undefined): Span {
  if (value === null || value === undefined) return NONE;
  return { text: typeof value === "string" ? value : JSON.stringify(value) };
}

export function wordSpan(value: Json | undefined): Span {
  const span = valueSpan(value);
  return span === NONE ? span : { ...span, style: WORD_STYLES.get(span.text) };
}

/** A column that shows fields, and marks a failed or stale value as such. */
function fieldColumn(
  title: string,
  fields: string[],
  layout: Pick<Column, "priority" | "tier" | "readable"> = {},
  format: Format = ([value]) => valueSpan(value),
): AgentColumn {
  const cell = (agent: Agent): Span => {
    const { metadata } = agent;
    const offered = fields.filter((name) => Object.hasOwn(metadata, name));
    if (offered.length === 0) return ABSENT;
    const failures = failuresOf(agent).filter(({ subject }) => offered.includes(subject));
    if (failures.some(({ kind }) => kind !== "stale")) return SIGNS.failed;
    const span = format(
      fields.map((name) => (offered.includes(name) ? (metadata[name] ?? null) : null)),
      agent,
    );
    return failures.length > 0
      ? { ...span, mark: SIGNS.stale.text, style: SIGNS.stale.style }
      : span;
  };
  return { title, fields, cell, ...layout };
}

const changes: Format = ([dirty]) =>
  wordSpan(typeof dirty === "boolean" ? (dirty ? "dirty" : "clean") : dirty);

const sync: Format = ([ahead, behind]) => {
  if (ahead === null && behind === null) return NONE;
  const arrow = (sign: string, count: Json | undefined) =>
    count ? sign + valueSpan(count).text : [];
  const text = [arrow("↑", ahead), arrow("↓", behind)].flat().join(" ");
  return text ? { text } : { text: "=", style: "dim" };
};

const pullRequest: Format = ([number], agent) => {
  if (number === null) return NONE;
  const [stage, url] = [stageOf(agent), agent.metadata.pull_request_url];
  return {
    text: `#${valueSpan(number).text}${stage ? ` ${stage}` : ""}`,
    link: typeof url === "string" ? url : undefined,
  };
};

const word: Format = ([value]) => wordSpan(value);

const reason: Format = ([value], agent) => {
  const doubt = doubtOf(agent);
  if (doubt) return { text: `${doubt.summary}; see below` };
  const { status_detail: error, metadata } = agent;
  const span = reasonSpan(value);
  return metadata.attention === "failed" && error && span.text.includes(error)
    ? { ...span, gist: error }
    : span;
};

/** Of a message that ends in a question, that question is what matters. */
export function reasonSpan(value: Json | undefined): Span {
  const span = valueSpan(value);
  const [, ...later] = span.text.endsWith("?") ? span.text.split(/(?<=[.!]) (?=\p{Lu})/u) : [];
  return later.length > 0 ? { ...span, gist: `…${later.at(-1)}` } : span;
}

/** The agents that it conflicts with, or else those that changed the same files. */
const collisions: Format = (_, agent) => {
  const { count, conflicting, worst } = overlapSummaryOf(agent);
  const [first] = worst;
  if (!first) return NONE;
  const others = (conflicting || count) - 1;
  const mark = others > 0 ? ` +${others}` : undefined;
  return conflicting > 0
    ? { text: `${CONFLICT_SIGN} ${first.agent}`, mark, style: "red" }
    : { text: first.agent, mark };
};

const dollars: Format = ([value]) =>
  typeof value === "number" ? { text: `$${value.toFixed(2)}` } : valueSpan(value);

const percent: Format = ([value]) => {
  if (typeof value !== "number") return valueSpan(value);
  return { text: `${Math.round(value)}%`, style: value >= NEARLY_FULL ? "red" : undefined };
};

function nameCell(agent: Agent): Span {
  const incomplete = failuresOf(agent).some(({ kind }) => kind === "incomplete");
  const mark = overlapSummaryOf(agent).conflicting > 0 ? ` ${CONFLICT_SIGN}` : "";
  return incomplete
    ? { text: agent.name, mark: SIGNS.incomplete.text + mark, style: SIGNS.incomplete.style }
    : { text: agent.name, mark, style: "bold" };
}

export function statusSpan({
  status,
  status_since: since,
  status_detail: detail,
}: Pick<Agent, "status" | "status_since" | "status_detail">): Span {
  if (since === undefined) return status === "unknown" && !detail ? NONE : wordSpan(status);
  return { ...wordSpan(status), text: `${status} ${age(since)}` };
}

/** The columns for an agent's own properties, whose names no field may take. */
const PROPERTY_COLUMNS = {
  name: { title: "NAME", readable: 20, cell: nameCell },
  project: { title: "PROJECT", cell: ({ project }) => valueSpan(project) },
  role: { title: "ROLE", cell: ({ role }) => valueSpan(role) },
  status: { title: "STATUS", cell: statusSpan },
} satisfies Record<string, AgentColumn>;

/** What an agent is on and why it needs someone are dropped last. */
const LAYOUT = {
  reason: { priority: 16, tier: "essential", readable: 24 },
  task: { priority: 15, tier: "essential", readable: 22 },
  status: { priority: 14, tier: "essential" },
  pullRequest: { priority: 13 },
  checks: { priority: 12 },
  project: { priority: 11 },
  ownField: { priority: 10 },
  collisions: { priority: 9 },
  cost: { priority: 8 },
  context: { priority: 7 },
  quota: { priority: 6 },
  tree: { priority: 5 },
  branch: { priority: 4 },
  role: { priority: 3 },
  sync: { priority: 2 },
  repeatedBranch: { priority: 1, tier: "spare" },
  commit: { priority: 0, tier: "spare" },
} satisfies Record<string, Pick<Column, "priority" | "tier" | "readable">>;

const BRANCH = fieldColumn("BRANCH", ["git_branch"], LAYOUT.branch);

const STATE_COLUMNS: AgentColumn[] = [
  { ...PROPERTY_COLUMNS.status, ...LAYOUT.status },
  BRANCH,
  fieldColumn("COMMIT", ["git_sha"], LAYOUT.commit),
  fieldColumn("TREE", ["git_dirty"], LAYOUT.tree, changes),
  fieldColumn("SYNC", ["git_ahead", "git_behind"], LAYOUT.sync, sync),
  fieldColumn("PR", ["pull_request_number"], LAYOUT.pullRequest, pullRequest),
  fieldColumn("CHECKS", ["pull_request_check_status"], LAYOUT.checks, word),
  fieldColumn("OVERLAPS", ["change_overlap_summary"], LAYOUT.collisions, collisions),
  fieldColumn("COST", ["usage_cost_usd"], LAYOUT.cost, dollars),
  fieldColumn("CONTEXT", ["context_percent"], LAYOUT.context, percent),
  fieldColumn("QUOTA", ["quota_percent"], LAYOUT.quota, percent),
];

const ATTENTION = fieldColumn("ATTENTION", ["attention"], {}, word);
const REASON = fieldColumn("REASON", ["attention_reason"], LAYOUT.reason, reason);

const TASK: AgentColumn = {
  title: "TASK",
  ...LAYOUT.task,
  // A waiting agent's message is already shown as its reason.
  cell: ({ current_task: task, metadata: { attention_reason: reason } }) =>
    task && typeof reason === "string" && reason.includes(task) ? ABSENT : valueSpan(task),
};

const REASON_OR_TASK: AgentColumn = {
  ...REASON,
  title: "REASON OR TASK",
  readable: 30,
  cell(agent) {
    const cell = REASON.cell(agent);
    return cell === NONE || cell === ABSENT ? TASK.cell(agent) : cell;
  },
};

/** Every field that the standard columns use. */
const STANDARD_FIELDS = [
  ...[...STATE_COLUMNS, ATTENTION, REASON].flatMap(({ fields = [] }) => fields),
  ...TABLE_FIELDS,
];

/** The standard columns, and one for each other field that the agents carry. `compact` joins the last two. */
export function standardColumns(agents: readonly Agent[], compact: boolean): AgentColumn[] {
  const varies = (key: "project" | "role") => new Set(agents.map((agent) => agent[key])).size > 1;
  const present = new Set(agents.flatMap(({ metadata }) => Object.keys(metadata)));
  const mostlyRepeats = 2 * agents.filter(branchRepeatsName).length >= agents.length;
  const branch = mostlyRepeats ? { ...BRANCH, ...LAYOUT.repeatedBranch } : BRANCH;
  return [
    PROPERTY_COLUMNS.name,
    ...(["project", "role"] as const)
      .filter(varies)
      .map((key) => ({ ...PROPERTY_COLUMNS[key], ...LAYOUT[key] })),
    ...STATE_COLUMNS.map((column) => (column === BRANCH ? branch : column)),
    ...[...present]
      .filter((name) => !STANDARD_FIELDS.includes(name))
      .map((name) => fieldColumn(name.toUpperCase(), [name], LAYOUT.ownField)),
    ATTENTION,
    ...(compact ? [REASON_OR_TASK] : [REASON, TASK]),
  ];
}

/** Such as `agent/fix-login` or `login` in the folder `fix-login`. */
function branchRepeatsName({ name, metadata: { git_branch: branch } }: Agent): boolean {
  if (typeof branch !== "string") return false;
  const [a = "", b = ""] = [name, branch].map((text) => text.toLowerCase().split("/").at(-1));
  return a.includes(b) || b.includes(a);
}

/** The name, then each of these fields with its plain value. */
export function chosenColumns(fields: readonly string[]): AgentColumn[] {
  const properties = new Map<string, AgentColumn>(Object.entries(PROPERTY_COLUMNS));
  return [...new Set(["name", ...fields])].map((name) => properties.get(name) ?? plainColumn(name));
}

/** A field or, in a workspace without that field, the agent's key of that name. */
function plainColumn(name: string): AgentColumn {
  const column = fieldColumn(name.toUpperCase(), [name]);
  const cell = (agent: Agent) =>
    isAgentKey(name) && !Object.hasOwn(agent.metadata, name)
      ? valueSpan(agent[name])
      : column.cell(agent);
  return { ...column, cell };
}
