import { isAgentKey, type AgentKey } from "../../../core/shapes/values.js";
import type { AgentDetail, FieldValue } from "../../../core/shapes/fleet.js";
import { SIGNS, statusSpan, valueSpan } from "./columns.js";
import { labelled, type Row } from "./grid.js";
import type { Terminal } from "./terminal.js";
import { age, type Span } from "./text.js";

/** The keys and fields that a person looks for first. */
const FIRST = ["name", "status", "current_task", "attention", "attention_reason", "path"];

/** Formats an agent's `chosen` keys and fields, or else all. It wraps long values and truncates none. */
export function formatAgent(
  agent: AgentDetail,
  chosen: readonly string[] | undefined,
  terminal: Terminal,
): string[] {
  const { data, meta } = agent.metadata;
  const fields = new Map(Object.entries(data));
  const all = [...FIRST, ...(["project", "role"] as const).filter((key) => agent[key] !== null)];
  const names = [...new Set(chosen ?? [...all, ...fields.keys()])];

  const sayCauseOnce = (name: string, field: FieldValue): FieldValue => {
    if (field.error === undefined) return field;
    const first = names.find((other) => fields.get(other)?.error === field.error);
    return first === name ? field : { ...field, error: `see ${first}` };
  };
  const rowsFor = (name: string): Row[] => {
    const [label, field] = [{ text: name, style: "bold" } as const, fields.get(name)];
    if (field) return [[label, fieldSpan(sayCauseOnce(name, field))]];
    return isAgentKey(name) ? [[label, ...keySpans(agent, name, chosen !== undefined)]] : [];
  };
  const rows = [
    ...names.flatMap(rowsFor),
    ...(meta.errors ?? []).map(({ source, message }): Row => [
      { text: source, mark: SIGNS.incomplete.text, style: SIGNS.incomplete.style },
      { text: message },
    ]),
  ];
  const lines = labelled(rows, terminal);
  const isEmpty = chosen ? rows.length === 0 : fields.size === 0 && !meta.errors;
  return isEmpty ? [...lines, "This workspace offers no fields."] : lines;
}

function keySpans(agent: AgentDetail, key: AgentKey, plain: boolean): Span[] {
  if (key !== "status" || plain) return [valueSpan(agent[key])];
  const { status_detail: detail } = agent;
  return [statusSpan(agent), ...(detail ? [{ text: detail, style: "dim" } as const] : [])];
}

/** A value, with its note, or with the error if it failed or is stale. */
export function fieldSpan(field: Omit<FieldValue, "schema">): Span {
  const { value, error, stale_since: since, note } = field;
  const span = valueSpan(value);
  if (error === undefined) return note ? { ...span, text: `${span.text} (${note})` } : span;
  if (since === undefined) return { ...SIGNS.failed, text: `${SIGNS.failed.text} ${error}` };
  return {
    ...SIGNS.stale,
    text: `${span.text}${SIGNS.stale.text} last known ${age(since)} ago: ${error}`,
  };
}
