// Finds the repository of a workspace, reads its files, and runs git in it without leaving a trace.
import { posix } from "node:path";
import {
  failureError,
  outputOf,
  type Failure,
  type PluginHost,
  type Workspace,
  type ExecOptions,
  type ExecResult,
} from "fleetmeta/plugin";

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
}

type Context = Pick<Repository, "workspace" | "host">;

const CONFIGS = ["config", "config.worktree"];
const ANYWHERE = { anywhere: true };
const IS_BARE = /^\s*bare\s*=\s*true\s*$/im;

/** Reads a small file in a git folder, without its trailing line break. */
export function readGitFile(
  { workspace }: Context,
  ...path: string[]
): Promise<string | undefined> {
  return workspace.readFile(path.join("/"), ANYWHERE).then((text) => text?.trimEnd());
}

/** Finds the repository that contains the workspace, as git would but without starting a process. */
export async function findRepository(context: Context): Promise<Repository | undefined> {
  const { path } = context.workspace;
  const own = await repositoryAt(context, path);
  if (own) return own;
  const above: string[] = [];
  for (let folder = path; folder !== posix.dirname(folder);)
    above.push((folder = posix.dirname(folder)));
  return (await Promise.all(above.map((folder) => repositoryAt(context, folder)))).find(Boolean);
}

/** The repository whose top is exactly this folder. */
export async function repositoryAt(context: Context, top: string): Promise<Repository | undefined> {
  const read = (...path: string[]) => readGitFile(context, ...path);
  const readHeads = () =>
    Promise.all([read(top, ".git/HEAD"), read(top, "HEAD").catch(() => undefined)]);
  // Most of a fleet are linked worktrees, which need neither HEAD. But a round trip costs more than a read.
  const [pointer, heads] =
    context.workspace.machineId === "local"
      ? [await read(top, ".git")]
      : await Promise.all([read(top, ".git"), readHeads()]);
  const [dotGitHead, ownHead] = pointer === undefined ? (heads ?? (await readHeads())) : [];

  let gitDir = top;
  if (pointer !== undefined) gitDir = posix.resolve(top, pointer.replace(/^gitdir: /, ""));
  else if (dotGitHead !== undefined) gitDir = posix.join(top, ".git");
  else if (ownHead === undefined) return undefined;

  // Git would skip a folder with a damaged HEAD, and answer for an enclosing repository.
  if (dotGitHead !== undefined && !/^(ref: |[0-9a-f]{40})/.test(dotGitHead)) {
    throw new Error(".git/HEAD is damaged");
  }

  const readConfigs = () => Promise.all(CONFIGS.map((name) => read(gitDir, name)));
  // A `.git` file usually means a linked worktree, which is never bare, so its configuration is not
  // needed. Otherwise read the configuration at once, to save a round trip on a remote machine.
  const [common, early] =
    pointer === undefined
      ? await Promise.all([read(gitDir, "commondir"), readConfigs()])
      : [await read(gitDir, "commondir")];
  const texts = common === undefined ? (early ?? (await readConfigs())) : [];
  const bare = texts.some((text) => IS_BARE.test(text ?? ""));
  // A file named HEAD does not make a folder a repository.
  if (gitDir === top && !bare) return undefined;
  const { workspace, host } = context;
  // A worktree's `.git` may be a link to its git folder, and `commondir` starts from where that is.
  if (pointer === undefined && common !== undefined) {
    gitDir = outputOf(await workspace.exec("sh", ["-c", 'cd "$1" && pwd -P', "sh", gitDir]));
  }
  const commonDir = posix.resolve(gitDir, common ?? ".");
  return { workspace, host, top, gitDir, commonDir, bare };
}

/** Whether the repository that this worktree belongs to is bare. */
export async function hasBareCommonDir(repo: Repository): Promise<boolean> {
  const texts = await Promise.all(CONFIGS.map((name) => readGitFile(repo, repo.commonDir, name)));
  return texts.some((text) => IS_BARE.test(text ?? ""));
}

/** Caches the result of `work` for this checkout, until a file that it read or watched changes. */
export function perCheckout<T>(repo: Repository, key: string, work: () => Promise<T>): Promise<T> {
  return repo.workspace.share(`${key} in ${repo.gitDir}`, work, { watch: true });
}

/** Like {@link perCheckout}, but shared by all of the repository's worktrees. */
export function perRepository<T>(
  repo: Repository,
  key: string,
  work: () => Promise<T>,
): Promise<T> {
  return (
    repo.workspace
      .share(`${key} of ${repo.commonDir}`, work, { watch: true, across: "machine" })
      // The shared run may have failed because of another worktree, so retry in this one.
      .catch(() => perCheckout(repo, `own ${key}`, work))
  );
}

/** Inherited variables that would point git elsewhere, change its answers or make it write. */
const UNSET = `GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_OBJECT_DIRECTORY
  GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_CEILING_DIRECTORIES GIT_NAMESPACE GIT_CONFIG GIT_GRAFT_FILE
  GIT_SHALLOW_FILE GIT_REPLACE_REF_BASE GIT_NO_REPLACE_OBJECTS GIT_ATTR_SOURCE GIT_DIFF_OPTS
  GIT_EXTERNAL_DIFF GIT_LITERAL_PATHSPECS GIT_GLOB_PATHSPECS GIT_NOGLOB_PATHSPECS
  GIT_ICASE_PATHSPECS GIT_TRACE GIT_TRACE2 GIT_TRACE_PERFORMANCE GIT_TRACE_SETUP`.split(/\s+/);

/** Makes git take no locks, fetch no missing objects and print its messages in English. */
export const GIT_ENV: Readonly<Record<string, string | null>> = Object.freeze({
  ...Object.fromEntries(UNSET.map((name) => [name, null])),
  GIT_OPTIONAL_LOCKS: "0",
  GIT_NO_LAZY_FETCH: "1",
  GIT_ALLOW_PROTOCOL: "",
  LC_ALL: "C",
});

export const NO_PROGRAMS = ["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"];

/** Git's output grows with the repository, so this limit only protects memory. */
const MAX_OUTPUT = 256 * 1024 * 1024;

/** Runs git in the repository's top folder. Throws only if git cannot open the repository at all. */
export async function tryGit(
  repo: Repository,
  args: string[],
  options?: ExecOptions,
): Promise<ExecResult> {
  const { workspace, top } = repo;
  const folder = top === workspace.path ? [] : ["-C", top];
  const result = await workspace.exec("git", [...folder, ...NO_PROGRAMS, ...args], {
    brief: true,
    maxOutput: MAX_OUTPUT,
    ...options,
    env: options?.env ? { ...GIT_ENV, ...options.env } : GIT_ENV,
  });
  const problem = result.exitCode === 0 ? undefined : describeSetupProblem(result);
  if (problem !== undefined) throw failureError(problem);
  return result;
}

/** Git's output, untrimmed. Throws if it failed. */
export async function git(
  repo: Repository,
  args: string[],
  options?: ExecOptions,
): Promise<string> {
  return stdoutOf(await tryGit(repo, args, options));
}

export function stdoutOf(result: ExecResult): string {
  return result.exitCode === 0 ? result.stdout : outputOf(result);
}

/** The non-empty lines of git's output. */
export async function gitLines(repo: Repository, args: string[]): Promise<string[]> {
  return (await git(repo, args)).split("\n").filter(Boolean);
}

/** Whether git printed bytes that are not UTF-8, which decoding has replaced. */
export function isGarbled(text: string): boolean {
  return text.includes("\uFFFD");
}

function describeSetupProblem({ exitCode, stderr }: ExecResult): Failure | undefined {
  if (exitCode === 127)
    return { code: "git_missing", message: "git is not installed, or not on the PATH" };
  if (stderr.includes("dubious ownership")) {
    const fix = /git config --global --add safe\.directory .*/.exec(stderr)?.[0];
    return {
      code: "dubious_ownership",
      message: "git refuses a repository that another user owns (dubious ownership)",
      remedy: `if you trust it, run: ${fix ?? "git config --global --add safe.directory FOLDER"}`,
    };
  }
  const extension = /unknown repository extensions? found:\s*(\S+)/.exec(stderr)?.[1];
  if (extension === undefined) return undefined;
  const message = `git is too old for this repository, which uses the ${extension} extension`;
  return { code: "git_too_old", message, remedy: "upgrade git" };
}
