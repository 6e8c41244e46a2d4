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

/** Whoever is trusted outright may run anything, and so may also name a file outside the workspace. */
export async function readSource(
  workspace: Workspace,
  path: string,
): Promise<SourceFile | undefined> {
  const text = await workspace.readFile(path, { anywhere: workspace.trusted });
  return text === undefined ? undefined : { path, text };
}

/** The Taskfile in a folder. Unlike Task, this never climbs to a parent folder. */
export async function findTaskfile(
  workspace: Workspace,
  folder: string,
): Promise<SourceFile | undefined> {
  // All are asked for at once, since each costs a round trip on another machine.
  const probes = await Promise.allSettled(
    NAMES.map((name) => readSource(workspace, posix.join(folder, name))),
  );
  for (const probe of probes) {
    if (probe.status === "rejected") throw probe.reason;
    if (probe.value) return probe.value;
  }
  return undefined;
}
