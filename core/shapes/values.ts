// The values that a query names, compares and quotes. Every command loads this, so it holds no schema.
import type { Json } from "../api/fields.js";
import type { Agent } from "./fleet.js";

/**
 * The keys of an agent that a query can name as it names fields. The last four are not reserved: in
 * a workspace that has a field of that name, the field answers.
 */
export const AGENT_KEYS = [
  "name",
  "status",
  "project",
  "role",
  "id",
  "path",
  "current_task",
  "status_since",
] as const;

export type AgentKey = (typeof AGENT_KEYS)[number];

export const isAgentKey = (name: string): name is AgentKey =>
  AGENT_KEYS.some((key) => key === name);

/** A row's field or key. Undefined when it has neither. */
export function valueIn(agent: Agent, name: string): Json | undefined {
  if (Object.hasOwn(agent.metadata, name)) return agent.metadata[name];
  return isAgentKey(name) ? (agent[name] ?? null) : undefined;
}

const NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)$/;
const TIME = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$/;

/** A value that can be put in order. A time's amount is in milliseconds since the epoch. */
export interface Quantity {
  kind: "number" | "time";
  amount: number;
}

/** A number, or a string that holds a number or a time in ISO 8601. A time without a zone is local. */
export function toQuantity(value: Json): Quantity | undefined {
  if (typeof value === "number") return { kind: "number", amount: value };
  if (typeof value !== "string") return undefined;
  if (NUMBER.test(value)) return { kind: "number", amount: Number(value) };
  if (!TIME.test(value)) return undefined;
  // JavaScript would take a date alone as UTC.
  const amount = Date.parse(value.includes(":") ? value : `${value}T00:00`);
  return Number.isNaN(amount) || !isRealDay(value.slice(0, 10))
    ? undefined
    : { kind: "time", amount };
}

/** `Date` takes the 30th of February for a day in March. */
const isRealDay = (day: string) => new Date(day).toISOString().startsWith(day);

/** Escapes a string so that a `where` condition takes it as one literal value. */
export function escapeValue(value: string): string {
  return value.replace(/[\\,|=\s]|^null$/g, "\\$&");
}
