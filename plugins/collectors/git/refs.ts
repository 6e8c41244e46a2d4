import { posix } from "node:path";
import { outputOf } from "fleetmeta/plugin";
import { watchFiles } from "./config.js";
import { shortName } from "./remotes.js";
import { perRepository, readGitFile, type Repository } from "./repository.js";
import { gitLines, tryGit } from "./run.js";

/** The branch that work is compared with. */
export interface Base {
  /** Such as `origin/main`. */
  name: string;
  /** Such as `main`. */
  branch: string;
  commit: string;
}

interface Refs {
  base: Base | undefined;
  /** The commits at the tips of remote-tracking branches. */
  remoteTips: ReadonlySet<string>;
}

const USUAL_DEFAULTS = ["main", "master"];
const MAX_SYMBOLIC_DEPTH = 5;

/** Watches just these refs and those that they point to, so that other branches' commits cost nothing. */
export async function watchRefs(repo: Repository, refs: readonly string[]): Promise<void> {
  const { workspace, gitDir, commonDir } = repo;
  await watchFiles(repo, [posix.join(commonDir, "packed-refs")]);
  if (!workspace.watching) return;
  await workspace.watch(posix.join(commonDir, "reftable"), posix.join(gitDir, "reftable"));
  for (let ref of refs) {
    for (let depth = 0; ref && depth < MAX_SYMBOLIC_DEPTH; depth++) {
      const text = await readGitFile(repo, ref === "HEAD" ? gitDir : commonDir, ref);
      ref = /^ref: (.+)/.exec(text ?? "")?.[1] ?? "";
    }
  }
}

/** Runs `work` once for what it reads from commits, which only a replacement or a graft can alter. */
export function perHistory<T>(repo: Repository, key: string, work: () => Promise<T>): Promise<T> {
  return perRepository(repo, key, async () => {
    const inGit = (name: string) => posix.join(repo.commonDir, name);
    await watchRefs(repo, []);
    await watchFiles(repo, [inGit("info/grafts")]);
    await repo.workspace.watch(inGit("refs/replace"));
    return work();
  });
}

/** The commit that a command finds. Exit 1 says that there is none; any other failure is thrown. */
export async function findCommit(repo: Repository, args: string[]): Promise<string | undefined> {
  const result = await tryGit(repo, args);
  return result.exitCode === 1 ? undefined : outputOf(result);
}

/** The commit that a ref stands for, if it exists. */
export async function resolveRef(repo: Repository, ref: string): Promise<string | undefined> {
  await watchRefs(repo, [ref]);
  return findCommit(repo, ["rev-parse", "--quiet", "--verify", ref]);
}

/** What all worktrees compare themselves with, from one process. */
export function readRefs(repo: Repository): Promise<Refs> {
  return perRepository(repo, "refs", async () => {
    const local = USUAL_DEFAULTS.map((name) => `refs/heads/${name}`);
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
    return { base: chooseBase(refs), remoteTips: new Set(remote.map(([, { commit }]) => commit)) };
  });
}

/** Only a clone records a remote's default branch, so for an added remote it is inferred. */
function chooseBase(refs: Map<string, { commit: string; target: string }>): Base | undefined {
  const recorded = (remote: string) =>
    refs.get(`refs/remotes/${remote}/HEAD`)?.target.slice(`refs/remotes/${remote}/`.length) || [];
  const candidates = [
    ...["upstream", "origin"].flatMap((remote) =>
      [recorded(remote), recorded("origin"), USUAL_DEFAULTS]
        .flat()
        .map((branch) => ({ branch, ref: `refs/remotes/${remote}/${branch}` })),
    ),
    ...USUAL_DEFAULTS.map((branch) => ({ branch, ref: `refs/heads/${branch}` })),
  ];
  for (const { branch, ref } of candidates) {
    const commit = refs.get(ref)?.commit;
    if (commit !== undefined) return { name: shortName(ref), branch, commit };
  }
  return undefined;
}
