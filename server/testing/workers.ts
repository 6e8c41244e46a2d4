import type { Plugin } from "../../core/api/index.js";
import { Statuses } from "../../core/status/statuses.js";
import { Workers } from "../../core/features/workers/workers.js";
import { withScenario, type Scenario } from "./run.js";

/** The workspace that running workers follow. */
export interface WorkerTest {
  /** Its folder, in which the test may change files. */
  readonly folder: string;
  /** Reports a status for its agent, as `fleetmeta report` does. */
  report(status: "busy" | "waiting" | "idle" | "failed", message?: string): Promise<void>;
}

/**
 * Runs a plugin's workers in the real host for as long as `use` runs, then stops them and waits for
 * them. Rejects as soon as one fails, where a server would start it again.
 */
export function runWorkers<T>(
  plugin: Plugin | string,
  scenario: Scenario,
  use: (test: WorkerTest) => Promise<T>,
): Promise<T> {
  return withScenario(plugin, scenario, async (runtime, folder) => {
    const workers = runtime.get(Workers);
    if (workers.all.length === 0) throw new Error("the plugin has no workers");
    const report: WorkerTest["report"] = async (status, message) => {
      await runtime.get(Statuses).report({ path: folder }, status, message);
    };

    const stopping = new AbortController();
    const running = Promise.all(workers.all.map((each) => workers.runOnce(each, stopping.signal)));
    const using = use({ folder, report }).finally(() => stopping.abort());
    try {
      return (await Promise.all([using, running]))[0];
    } finally {
      stopping.abort();
    }
  });
}
