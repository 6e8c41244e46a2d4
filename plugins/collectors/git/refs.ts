import { posix } from "node:path";
import { outputOf } from "fleetmeta/plugin";
import { watchFiles } from "./config.js";
import {
  hasBareCommonDir,
  perRepository,
  readGitFile,
  gitLines,
  tryGit,
  type Repository,
} from "./repository.js";

export interface Refs {
  /** By full name: the remote-tracking branches, and the local ones that may be the default. */
  all: ReadonlyMap<string, { commit: string; target: string }>;
  /** The branch that a bare repository's HEAD names, which `git clone` copied from the remote. */
  bareHead: string | undefined;
  /** The full names of the remote-tracking branches. */
  remoteRefs: ReadonlySet<string>;
  /** The commits at the tips of remote-tracking branches. */
  remoteTips: ReadonlySet<string>;
}

export interface PackedRefs {
  /** By full name. */
  commits: ReadonlyMap<string, string>;
  /** The lines of the replace refs. */
  replacements: readonly string[];
}

export const DEFAULT_BRANCHES = ["main", "master"];
const MAX_SYMBOLIC_DEPTH = 5;
/** Names that git forbids. They include path traversal and reftable's placeholder, `.invalid`. */
const INVALID_NAME = /(^|\/)(\.|\/|$)|\.\.|\.lock(\/|$)|@\{|[\p{Cc} ~^:?*[\\]/u;

/** Watches only these refs and their targets, so that commits on other branches invalidate nothing. */
export async function watchRefs(repo: Repository, refs: readonly string[]): Promise<void> {
  await watchFiles(repo, [posix.join(repo.commonDir, "packed-refs")]);
  if (!repo.workspace.watching) return;
  await watchReftables(repo);
  for (const ref of refs) await followRef(repo, ref);
}

function watchReftables({ workspace, gitDir, commonDir }: Repository): Promise<void> {
  return workspace.watch(posix.join(commonDir, "reftable"), posix.join(gitDir, "reftable"));
}

/** The ref at the end of any symbolic refs, with the text of its file or else its packed commit. */
export async function followRef(
  repo: Repository,
  ref: string,
  packed?: PackedRefs,
): Promise<{ name: string; value: string | undefined }> {
  for (let name = ref, depth = 1; ; depth++) {
    const text = await readGitFile(repo, name === "HEAD" ? repo.gitDir : repo.commonDir, name);
    const target = /^ref: (.+)/.exec(text ?? "")?.[1];
    if (target === undefined || depth === MAX_SYMBOLIC_DEPTH) {
      return { name, value: text ?? packed?.commits.get(name) };
    }
    name = target;
  }
}

/** Undefined when the file cannot be read, as when it is too large. */
export function readPackedRefs(repo: Repository): Promise<PackedRefs | undefined> {
  return perRepository(repo, "packed refs", async () => {
    await watchFiles(repo, [posix.join(repo.commonDir, "packed-refs")]);
    const text = await readGitFile(repo, repo.commonDir, "packed-refs").catch(() => null);
    if (text === null) return undefined;
    const lines = [...(text ?? "").matchAll(/^(\w+) ([^\n]+)/gm)];
    return {
      commits: new Map(lines.map(([, commit = "", ref = ""]) => [ref, commit])),
      replacements: lines.flatMap(([line]) => (line.includes(" refs/replace/") ? line : [])),
    };
  });
}

/** Caches a result computed from fixed commits. Only a replace ref or a graft can change one. */
export function perHistory<T>(repo: Repository, key: string, work: () => Promise<T>): Promise<T> {
  return perRepository(repo, key, async () => {
    await watchReplacements(repo);
    return work();
  });
}

/** Watches the grafts and the replace refs, loose or packed. */
export async function watchReplacements(repo: Repository): Promise<void> {
  const { workspace, commonDir } = repo;
  await watchFiles(repo, [posix.join(commonDir, "info/grafts")]);
  if (!workspace.watching) return;
  await watchReftables(repo);
  await workspace.watch(posix.join(commonDir, "refs/replace"));
  const packed = await workspace.share(
    `packed replace refs of ${commonDir}`,
    async () => (await readPackedRefs(repo))?.replacements,
    { watch: true, compare: true },
  );
  // A `packed-refs` that is too large to read cannot be compared, so any write to it counts.
  if (!packed) await watchFiles(repo, [posix.join(commonDir, "packed-refs")]);
}

/** The commit that a git command prints, or undefined if it exits 1. Throws on any other failure. */
export async function findCommit(repo: Repository, args: string[]): Promise<string | undefined> {
  const result = await tryGit(repo, args);
  return result.exitCode === 1 ? undefined : outputOf(result);
}

/** The commit that a ref points to, if it exists. */
export async function resolveRef(repo: Repository, ref: string): Promise<string | undefined> {
  await watchRefs(repo, [ref]);
  return findCommit(repo, ["rev-parse", "--quiet", "--verify", ref]);
}

/** The refs that all worktrees compare with, from one process. */
export function readRefs(repo: Repository): Promise<Refs> {
  return perRepository(repo, "refs", async () => {
    const bareHead = await readBareHead(repo);
    const local = [bareHead ?? [], DEFAULT_BRANCHES].flat().map((name) => `refs/heads/${name}`);
    await watchRefs(repo, local);
    await repo.workspace.watch({ path: posix.join(repo.commonDir, "refs/remotes"), depth: "tree" });

    const format = "--format=%(refname) %(objectname) %(symref)";
    const lines = await gitLines(repo, ["for-each-ref", format, "refs/remotes", ...local]);
    const refs = new Map(
      lines
        .map((line) => line.split(" "))
        .map(([ref = "", commit = "", target = ""]) => [ref, { commit, target }]),
    );
    const remote = [...refs].filter(([ref]) => ref.startsWith("refs/remotes/"));
    return {
      all: refs,
      bareHead,
      remoteRefs: new Set(remote.map(([ref]) => ref)),
      remoteTips: new Set(remote.map(([, { commit }]) => commit)),
    };
  });
}

async function readBareHead(repo: Repository): Promise<string | undefined> {
  if (!(await hasBareCommonDir(repo))) return undefined;
  const head = (await readGitFile(repo, repo.commonDir, "HEAD")) ?? "";
  // With reftable the file holds a placeholder.
  const ref = head.endsWith("/.invalid")
    ? (await tryGit(repo, [`--git-dir=${repo.commonDir}`, "symbolic-ref", "HEAD"])).stdout
    : head;
  return /refs\/heads\/(.+)/.exec(ref)?.[1];
}

/** Whether the string is a full SHA-1 or SHA-256 id, other than git's all-zero null id. */
export function isObjectId(text: string): boolean {
  return /^(?!0+$)[0-9a-f]{40}([0-9a-f]{24})?$/.test(text);
}

/**
 * A branch's commit, read from its loose ref file or from `packed-refs` without starting git.
 * Undefined when the files give no plain answer, in which case the caller must ask git.
 */
export function readBranchFile(repo: Repository, branch: string): Promise<string | undefined> {
  if (INVALID_NAME.test(branch)) return Promise.resolve(undefined);
  return readRefFile(repo, `refs/heads/${branch}`).then(
    (commit) => (commit !== undefined && isObjectId(commit) ? commit : undefined),
    (error: unknown) => {
      if ((error as Error).name === "UnreachableError") throw error;
      return undefined;
    },
  );
}

/** A ref's commit, or `ref: TARGET` for a symbolic one. Finds nothing with reftable. */
export async function readRefFile(repo: Repository, ref: string): Promise<string | undefined> {
  const loose = await readGitFile(repo, repo.commonDir, ref);
  if (loose !== undefined) return loose;
  const packed = await readPackedRefs(repo);
  if (!packed) throw new Error("packed-refs cannot be read");
  return packed.commits.get(ref);
}
