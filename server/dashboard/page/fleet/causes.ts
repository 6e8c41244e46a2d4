import { causeOf, fewOf, groupByCause } from "../../../../core/base/causes.js";
import { doubtOf } from "../../../app/doubt.js";
import type { JoinedAgent } from "./join.js";

/** A cause of failures in several agents. Its message includes the remedy, if there is one. */
export interface SharedCause {
  cause: string;
  /** Such as `attention in a, b and 3 more`. */
  affects: string;
  agentCount: number;
  /** The ids of the agents whose verdict is unknown because of it. */
  unknownIds: string[];
}

function failuresOf(agent: JoinedAgent) {
  const failures = Object.entries(agent.failures ?? {}).map(([subject, failure]) => ({
    ...failure,
    agent,
    subject,
    decides: agent.errors?.[subject] === agent.failure,
  }));
  const cause = doubtOf(agent)?.failure;
  return cause ? [{ ...cause, agent, subject: "attention", decides: true }, ...failures] : failures;
}

/** The causes that more than one agent has, the most widespread first. */
export function sharedCauses(agents: readonly JoinedAgent[]): SharedCause[] {
  return groupByCause(agents.flatMap(failuresOf))
    .map((group) => {
      const names = group.map(({ agent }) => agent.name);
      return {
        cause: causeOf(group),
        affects: `${fewOf(group.map(({ subject }) => subject))} in ${fewOf(names)}`,
        agentCount: new Set(names).size,
        unknownIds: group.filter(({ decides }) => decides).map(({ agent }) => agent.id),
      };
    })
    .filter(({ agentCount }) => agentCount > 1)
    .sort((a, b) => b.agentCount - a.agentCount);
}
