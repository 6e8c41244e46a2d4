// Every command loads this file, so it holds no schema.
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
