import { isDeepStrictEqual } from "node:util";
import type { AgentList, ListChange } from "./fleet.js";

/** The new list's counts, with only its new and changed agents, and the ids of those that left. */
export function difference(before: AgentList, after: AgentList): ListChange {
  const earlier = new Map(before.agents.map((agent) => [agent.id, agent]));
  const agents = after.agents.filter((agent) => !isDeepStrictEqual(agent, earlier.get(agent.id)));
  for (const { id } of after.agents) earlier.delete(id);
  return { ...after, agents, removed: [...earlier.keys()] };
}
