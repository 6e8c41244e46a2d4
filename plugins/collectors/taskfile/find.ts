import { posix } from "node:path";
import type { Workspace } from "fleetmeta/plugin";

/** A file of the workspace. */
export interface SourceFile {
  path: string;
  text: string;
}

/** In Task's own order of preference. */
export const TASKFILE_NAMES = [".yml", ".yaml", ".dist.yml", ".dist.yaml"].flatMap((ending) => [
  `Taskfile${ending}`,
  `taskfile${ending}`,
]);

/** A workspace with `trust: true` can run anything, so it may also use files outside its folder. */
export async function readSource(
  workspace: Workspace,
  path: string,
): Promise<SourceFile | undefined> {
  const text = await workspace.readFile(path, { anywhere: workspace.trusted });
  return text === undefined ? undefined : { path, text };
}

/** The Taskfile in a folder. Unlike Task, this never searches parent folders. */
export async function findTaskfile(
  folder: string,
  read: (path: string) => Promise<SourceFile | undefined>,
): Promise<SourceFile | undefined> {
  // Read all names in parallel, to need only one round trip on a remote machine.
  const probes = await Promise.allSettled(
    TASKFILE_NAMES.map((name) => read(posix.join(folder, name))),
  );
  for (const probe of probes) {
    if (probe.status === "rejected") throw probe.reason;
    if (probe.value) return probe.value;
  }
  return undefined;
}
