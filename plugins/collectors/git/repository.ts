import { posix } from "node:path";
import type { PluginHost, Workspace } from "fleetmeta/plugin";

/** A checkout, or a bare repository, as seen from one workspace. All paths are absolute. */
export interface Repository {
  workspace: Workspace;
  host: PluginHost;
  /** The top of the working tree; for a bare repository, its own folder. */
  top: string;
  gitDir: string;
  /** The git folder that all of the repository's worktrees share. */
  commonDir: string;
  bare: boolean;
  /** How many `git status` runs are under way, whose answer others may use. */
  statusRuns: number;
}

type Place = Pick<Repository, "workspace" | "host">;

const CONFIGS = ["config", "config.worktree"];
const IS_BARE = /^\s*bare\s*=\s*true\s*$/im;

/** One of git's own small files, without its line ending. */
export async function readGitFile(
  { workspace }: Place,
  ...path: string[]
): Promise<string | undefined> {
  return (await workspace.readFile(path.join("/"), { anywhere: true }))?.trimEnd();
}

/** Finds the repository around the workspace from its files, as git would, so naming costs no process. */
export async function findRepository(place: Place): Promise<Repository | undefined> {
  const { path } = place.workspace;
  const own = await repositoryAt(place, path);
  if (own) return own;
  const above: string[] = [];
  for (let folder = path; folder !== posix.dirname(folder);)
    above.push((folder = posix.dirname(folder)));
  return (await Promise.all(above.map((folder) => repositoryAt(place, folder)))).find(Boolean);
}

/** The repository whose top is exactly this folder. */
export async function repositoryAt(place: Place, top: string): Promise<Repository | undefined> {
  const read = (...path: string[]) => readGitFile(place, ...path);
  const [pointer, dotGitHead, ownHead] = await Promise.all([
    read(top, ".git"),
    read(top, ".git/HEAD"),
    read(top, "HEAD").catch(() => undefined),
  ]);

  let gitDir = top;
  if (pointer !== undefined) gitDir = posix.resolve(top, pointer.replace(/^gitdir: /, ""));
  else if (dotGitHead !== undefined) gitDir = posix.join(top, ".git");
  else if (ownHead === undefined) return undefined;

  // Git would pass over such a folder, and answer for a repository that encloses it.
  if (dotGitHead !== undefined && !/^(ref: |[0-9a-f]{40})/.test(dotGitHead)) {
    throw new Error(".git/HEAD is damaged");
  }

  const readConfigs = () => Promise.all(CONFIGS.map((name) => read(gitDir, name)));
  // Only a git folder that is pointed to is likely to be a linked worktree's, which needs no
  // configuration. Any other is read in one go, since each wait is a round trip on a remote machine.
  const [common, early] = await Promise.all([
    read(gitDir, "commondir"),
    pointer === undefined ? readConfigs() : undefined,
  ]);
  const texts = common === undefined ? (early ?? (await readConfigs())) : [];
  const bare = texts.some((text) => IS_BARE.test(text ?? ""));
  // A file named HEAD does not make a folder a repository.
  if (gitDir === top && !bare) return undefined;
  const { workspace, host } = place;
  const commonDir = posix.resolve(gitDir, common ?? ".");
  return { workspace, host, top, gitDir, commonDir, bare, statusRuns: 0 };
}

/** Runs `work` once for the checkout, until something that it read or watched changes. */
export function perCheckout<T>(repo: Repository, key: string, work: () => Promise<T>): Promise<T> {
  return repo.workspace.share(`${key} in ${repo.gitDir}`, work, { watch: true });
}

/** Like {@link perCheckout}, but once for all of the repository's worktrees. */
export function perRepository<T>(
  repo: Repository,
  key: string,
  work: () => Promise<T>,
): Promise<T> {
  return (
    repo.workspace
      .share(`${key} of ${repo.commonDir}`, work, { watch: true, across: "machine" })
      // Another worktree may have run it, and that one's failure says nothing about this one.
      .catch(() => perCheckout(repo, `own ${key}`, work))
  );
}
