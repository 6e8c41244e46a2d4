import type { ForgeConnection } from "fleetmeta/plugin";
import { ProjectError } from "./api.js";

/** A page holds this many merge requests at most. */
const MAX_BATCH = 100;

/** Gathers the workspaces' keys, and gives `load` those of one project at a time, to answer in order. */
export function batchByProject<K, V>(
  connection: ForgeConnection,
  projectOf: (key: K) => string,
  load: (project: string, keys: K[]) => Promise<(V | Error)[]>,
): (key: K) => Promise<V> {
  async function loadMany(keys: K[]): Promise<(V | Error)[]> {
    const answers = new Map<K, V | Error>();
    const loads = [...new Set(keys.map(projectOf))].map(async (project) => {
      const own = keys.filter((key) => projectOf(key) === project);
      const values = await load(project, own).catch((thrown: unknown) => {
        if (thrown instanceof ProjectError) return own.map(() => thrown);
        throw thrown;
      });
      own.forEach((key, index) => answers.set(key, values[index] as V | Error));
    });
    await Promise.all(loads);
    return keys.map((key) => answers.get(key) as V | Error);
  }
  return connection.batch(loadMany, { maxSize: MAX_BATCH });
}
