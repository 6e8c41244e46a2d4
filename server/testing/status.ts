import type { AgentState, Plugin } from "../../core/api/index.js";
import { Requests } from "../../core/engine/requests.js";
import { AgentStatus } from "../../core/status/agent-status.js";
import { Observer } from "../../core/agents/observer.js";
import { WorkspaceFinder } from "../../core/workspaces/workspace-finder.js";
import { withScenario, type Scenario } from "./run.js";

/**
 * Runs a plugin's status providers through the real host, and returns the state of the workspace's
 * agent, with the files that were not understood. Rejects if a provider failed.
 */
export function runStatusProvider(
  plugin: Plugin | string,
  scenario: Scenario = {},
): Promise<AgentState & { notUnderstood: string[] }> {
  return withScenario(plugin, scenario, (runtime, path) =>
    runtime.get(Requests).run({}, async (job) => {
      const workspace = await runtime.get(WorkspaceFinder).resolve(job, { path });
      const observations = await runtime.get(Observer).observe(job, workspace.machine);
      for (const { error } of observations) if (error) throw error;
      const notUnderstood = observations.flatMap((observation) =>
        observation.notUnderstood.map(({ message }) => message),
      );
      return { ...(await runtime.get(AgentStatus).of(job, workspace)), notUnderstood };
    }),
  );
}
