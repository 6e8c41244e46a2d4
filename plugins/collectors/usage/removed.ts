// Finds the repository of a worktree that was removed, so that its usage still counts there.
import { posix } from "node:path";
import {
  isLongLivedBranch,
  outputOf,
  type Agent,
  type FleetReader,
  type RemovedWorkspace,
} from "fleetmeta/plugin";
import { compact } from "./format.js";
import { groupBy, sum, tokensOf, type Share } from "./totals.js";

/**
 * Prints those of the folders on its input that are gone, and were not within another checkout. A
 * home folder is often one, for its settings alone.
 */
const GONE = `while IFS= read -r folder; do
  [ ! -e "$folder" ] || continue
  above=$folder
  until [ -z "$above" ] || [ -e "$above/.git" ]; do above=\${above%/*}; done
  [ -n "$above" ] && [ "$above" != "$HOME" ] || printf '%s\\n' "$folder"
done`;

/** A workspace, or one that was removed. That has an `id` only if it was once listed. */
export type Owner = Pick<Agent, "name" | "project"> & { id?: string; removed?: boolean };

/** A workspace of the fleet. One whose folder is missing is not usable, but keeps its usage. */
export interface Member extends Pick<Agent, "id" | "name" | "project"> {
  machine: string;
  isUsable: boolean;
}

interface Scene {
  fleet: FleetReader;
  /** The machine's workspaces. */
  agents: Member[];
  /** The id of one of them, through which the machine is reached. */
  entrance: string;
  notes: Set<string>;
}

const isInside = (outer: string, path: string) => `${path}/`.startsWith(`${outer}/`);

/** The owners of those folders that were in a removed worktree which was once listed. */
export function rememberedOwners(
  removed: readonly RemovedWorkspace[],
  agents: Member[],
  folders: string[],
): Map<string, Owner> {
  const outermostFirst = removed.toSorted((a, b) => a.path.length - b.path.length);
  return new Map(
    outermostFirst.flatMap(({ id, name, path, sibling }) => {
      const member = agents.find((it) => it.id === sibling);
      if (!member) return [];
      const owner = { id, name, project: member.project, removed: true };
      return folders.filter((it) => isInside(path, it)).map((folder) => [folder, owner] as const);
    }),
  );
}

/** Takes the shares of the folders that have no owner, and infers the owners of some that are gone. */
export async function inferOwners(
  scene: Scene,
  unowned: Map<string, Share[]>,
): Promise<Map<string, Owner>> {
  const { fleet, notes } = scene;
  const owners = new Map<string, Owner>();
  if (unowned.size === 0) return owners;

  const stdin = `${[...unowned.keys()].sort().join("\n")}\n`;
  const output = await fleet.withWorkspace(scene.entrance, (it) =>
    it.exec("sh", ["-c", GONE], { stdin }),
  );
  const gone = outputOf(output)
    .split("\n")
    .filter((folder) => unowned.has(folder));
  const repositories = gone.length > 0 ? await repositoriesOf(scene) : [];
  const rootOf = (folder: string) => gone.find((it) => isInside(it, folder)) ?? folder;

  const unplaced: Share[] = [];
  for (const [root, folders] of groupBy(gone, rootOf)) {
    const shares = folders.flatMap((folder) => unowned.get(folder) ?? []);
    const project = infer(root, shares, repositories);
    if (project === undefined) unplaced.push(...shares);
    else {
      notes.add(`${root} is gone, and is taken for a worktree of ${project} by its name or branch`);
      const owner = { name: posix.basename(root), project, removed: true };
      for (const folder of folders) owners.set(folder, owner);
    }
  }
  if (unplaced.length > 0) {
    const tokens = compact(tokensOf(sum(unplaced)));
    notes.add(
      `${tokens} tokens are left out: their folders, such as ${unplaced[0]?.label.folder}, are gone and of no known repository`,
    );
  }
  return owners;
}

interface Repository {
  project: string;
  /** Its own and its remotes', without the remote's name. */
  branches: Set<string>;
}

async function repositoriesOf({ fleet, agents }: Scene): Promise<Repository[]> {
  const oneOfEach = new Map(
    agents.flatMap(({ id, project, isUsable }) => (project && isUsable ? [[project, id]] : [])),
  );
  const found = [...oneOfEach].map(async ([project, id]) => {
    const args = ["for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"];
    const { stdout } = await fleet.withWorkspace(id, (it) =>
      it.exec("git", args, { maxOutput: 2 ** 24 }),
    );
    const names = stdout
      .split("\n")
      .map((ref) => ref.replace(/^refs\/(heads|remotes\/[^/]+)\//, ""));
    return { project, branches: new Set(names) };
  });
  return Promise.all(found);
}

/** The one repository that has a branch of the folder's, or else after which the folder is named. */
function infer(folder: string, shares: Share[], repositories: Repository[]): string | undefined {
  const branches = shares.flatMap(({ label }) => label.branch || []);
  const ownBranches = branches.filter((branch) => !isLongLivedBranch(branch));
  // Work on `main` alone is rather that of a repository of its own.
  if (branches.length > 0 && ownBranches.length === 0) return undefined;
  const byBranch = repositories.filter((it) =>
    ownBranches.some((branch) => it.branches.has(branch)),
  );
  const byName = (byBranch.length > 0 ? byBranch : repositories).filter(({ project }) =>
    folder
      .split("/")
      .slice(-2)
      .some((part) => part.startsWith(project) && /^($|[-._])/.test(part.slice(project.length))),
  );
  return [byBranch, byName].find((matches) => matches.length === 1)?.[0]?.project;
}
