// Under which names a remote may hold the work of a checkout.
import { posix } from "node:path";
import { readBase } from "./base.js";
import { readConfig, watchFiles } from "./config.js";
import { readHead } from "./head.js";
import { readRefFile, DEFAULT_BRANCHES, readRefs } from "./refs.js";
import { remotesOf, trackingRefOf, upstreamOf } from "./remotes.js";
import { readGitFile, perRepository, gitLines, type Repository } from "./repository.js";

/**
 * Whether a remote may hold this branch, other than as its default branch. If not, the branch can
 * have no open pull request. Reads only files where it can, since busy workspaces ask too.
 */
export async function isPublished(repo: Repository): Promise<boolean> {
  const [config, { branch }] = await Promise.all([readConfig(repo), readHead(repo)]);
  if (branch === null) return (await readBookmarks(repo)).length > 0;
  const remotes = remotesOf(config).map(({ name }) => name);
  const copies = remotes.map((remote) => trackingRefOf(config, remote, `refs/heads/${branch}`));
  const tracked = config.get(`branch.${branch}.merge`);
  const upstream = upstreamOf(config, branch);
  if (tracked !== undefined && upstream?.remote !== ".") copies.push(upstream?.ref);

  const defaults = (await Promise.all(remotes.map((name) => defaultRefs(repo, name)))).flat();
  const inFiles = config.get("extensions.refstorage") !== "reftable";
  const askGit = async (ref: string) => (await readRefs(repo)).remoteRefs.has(ref);
  for (const ref of copies) {
    // The clone keeps no copy, so a push would have left no trace.
    if (ref === undefined) return true;
    if (defaults.includes(ref)) continue;
    if (await (inFiles ? readRefFile(repo, ref).catch(() => askGit(ref)) : askGit(ref)))
      return true;
  }
  return false;
}

async function defaultRefs(repo: Repository, remote: string): Promise<string[]> {
  const prefix = `refs/remotes/${remote}/`;
  const recorded = await readGitFile(repo, repo.commonDir, `${prefix}HEAD`);
  return recorded ? [recorded.replace("ref: ", "")] : DEFAULT_BRANCHES.map((name) => prefix + name);
}

/**
 * The bookmarks at HEAD in a colocated Jujutsu repository, where HEAD is always detached and
 * bookmarks are git's branches. The base is left out. Any other repository has none.
 */
export async function readBookmarks(repo: Repository): Promise<string[]> {
  const { branch, commit } = await readHead(repo);
  if (branch !== null || commit === null || !(await isJujutsu(repo))) return [];
  // A default branch that is in doubt must not hide the bookmarks.
  const [refs, base] = await Promise.all([
    refsAt(repo, commit),
    readBase(repo).catch(() => undefined),
  ]);
  const names = refs.map((ref) => ref.replace(/^refs\/(heads|remotes\/[^/]+)\//, ""));
  return [...new Set(names)].filter((name) => name !== "HEAD" && name !== base?.branch);
}

/** `.jj` is a folder, which `readFile` cannot tell from nothing. */
async function isJujutsu(repo: Repository): Promise<boolean> {
  const folder = posix.join(repo.top, ".jj");
  await watchFiles(repo, [folder]);
  return (await repo.workspace.exec("test", ["-d", folder], { brief: true })).exitCode === 0;
}

function refsAt(repo: Repository, commit: string): Promise<string[]> {
  return perRepository(repo, `refs at ${commit}`, async () => {
    const inGit = (name: string) => posix.join(repo.commonDir, name);
    await watchFiles(repo, [inGit("packed-refs")]);
    await repo.workspace.watch({ path: inGit("refs"), depth: "tree" }, inGit("reftable"));
    const options = ["--format=%(refname)", `--points-at=${commit}`];
    return gitLines(repo, ["for-each-ref", ...options, "refs/heads", "refs/remotes"]);
  });
}
