import { posix } from "node:path";
import type { Workspace } from "fleetmeta/plugin";

/** A file of the workspace. */
export interface SourceFile {
  path: string;
  text: string;
}

/** In Task's own order of preference. */
const NAMES = [".yml", ".yaml", ".dist.yml", ".dist.yaml"].flatMap((ending) => [
  `Taskfile${ending}`,
  `taskfile${ending}`,
]);

/** The Taskfile in a folder. Unlike Task, this never climbs to a parent folder. */
export async function findTaskfile(
  workspace: Workspace,
  folder: string,
): Promise<SourceFile | undefined> {
  // All are asked for at once, since each costs a round trip on another machine.
  const probes = NAMES.map((name) => posix.join(folder, name)).map((path) => ({
    path,
    reading: workspace.readFile(path),
  }));
  for (const { path, reading } of probes) {
    const text = await reading;
    if (text !== undefined) return { path, text };
  }
  return undefined;
}
