// What the output of `git status` depends on, for a host that watches files.
import { posix } from "node:path";
import {
  expandPath,
  userFile,
  watchFiles,
  Config,
  readConfig,
  type ConfigEntry,
} from "./config.js";
import { IgnoreRules, TrackedPaths } from "./ignored.js";
import { guardFilters, extendsLfs } from "./programs.js";
import { followRef, readPackedRefs, watchReplacements } from "./refs.js";
import { upstreamOf } from "./remotes.js";
import { perCheckout, readGitFile, repositoryAt, git, type Repository } from "./repository.js";
import { linkedIn, listIndex, submodulesAt } from "./submodules.js";

/** Settings that reach a status through its upstream at most. Any other setting is taken to matter. */
const NOT_ABOUT_FILES = /^(?:branch|user)\.|^remote\.(?!.*\.(?:promisor|partialclonefilter)$)/s;
const BRANCH = "refs/heads/";

/** Watches everything that the output of `git status` depends on. What cannot be watched is not cached. */
export const watchStatus = (repo: Repository) => watchIfPossible(repo, true);

/** Like {@link watchStatus}, for what goes by the files and the index, wherever the branch is. */
export const watchWorktree = (repo: Repository) => watchIfPossible(repo, false);

function watchIfPossible(repo: Repository, withBranch: boolean): Promise<void> {
  // Where nothing is watched, one call is enough to keep the result out of the cache.
  const { workspace, top } = repo;
  return workspace.watching
    ? watchAll(repo, withBranch)
    : workspace.watch({ path: top, depth: "tree" });
}

async function watchAll(repo: Repository, withBranch: boolean): Promise<void> {
  const { workspace, host, top, gitDir } = repo;
  const options = { watch: true, survivesRefresh: true, timeout: host.timeouts.field };
  try {
    const key = `${withBranch ? "all" : "file"} watches in ${gitDir}`;
    await workspace.share(key, () => watchGitFiles(repo, withBranch), options);
  } catch {
    // Git may still answer, and the failure already keeps that answer out of the cache.
    return;
  }
  await workspace.watch({
    path: top,
    depth: "tree",
    paced: true,
    exclude: {
      folders: () => excludedFolders(repo),
      entries: () => ignoredEntries(repo),
      decidedBy: [".gitignore", ".git"],
      decidedFromAbove: true,
    },
  });
}

async function watchGitFiles(repo: Repository, withBranch: boolean): Promise<void> {
  const { commonDir } = repo;
  const config = await readFileSettings(repo);
  await (withBranch ? watchBranch(repo) : watchReplacements(repo));
  await watchIndex(repo);
  await watchFiles(repo, [
    ...ignoreFiles(repo, config),
    ...["info/attributes", "shallow"].map((name) => posix.join(commonDir, name)),
    configuredFile(repo, config, "core.attributesfile", "attributes"),
  ]);
}

/** An agent rewrites the index with every `git add`, and with most runs of `git status`. */
function watchIndex({ workspace, gitDir }: Repository): Promise<void> {
  return workspace.watch({ path: posix.join(gitDir, "index"), depth: "entry", paced: true });
}

/** Only for choosing what to watch: a listener may get an older one, which would not do for a guard. */
function readIndex(repo: Repository): Promise<{ linked: string[]; tracked: TrackedPaths }> {
  return perCheckout(repo, `index of ${repo.top}`, async () => {
    await watchIndex(repo);
    const index = await listIndex(repo);
    const tracked = new TrackedPaths(index.match(/(?<=\t)[^\0]*/g) ?? []);
    return { linked: linkedIn(repo, index), tracked };
  });
}

/** The files outside the tree that decide what is ignored, unless it is tracked. */
function ignoreFiles(repo: Repository, config: Config): string[] {
  return [
    posix.join(repo.commonDir, "info/exclude"),
    configuredFile(repo, config, "core.excludesfile", "ignore"),
  ];
}

function configuredFile(repo: Repository, config: Config, key: string, usual: string): string {
  const given = config.get(key);
  return given === undefined ? userFile(repo, usual) : expandPath(repo, given, repo.top);
}

async function ignoredEntries(repo: Repository): Promise<(path: string) => boolean> {
  const [config, { tracked }] = await Promise.all([readFileSettings(repo), readIndex(repo)]);
  await watchFiles(repo, ignoreFiles(repo, config));
  const rules = new IgnoreRules(repo.top, ignoreFiles(repo, config), tracked);
  return (path) => rules.ignores(path);
}

/** The folders in which no change can alter the status, or that are watched as submodules. */
async function excludedFolders(repo: Repository): Promise<string[]> {
  const config = await readFileSettings(repo);
  await Promise.all([watchIndex(repo), watchFiles(repo, ignoreFiles(repo, config))]);
  const { args, env } = guardFilters([config]);
  // `matching` lists a folder only if a rule ignores it. One that merely holds ignored files needs a watch.
  const options = [
    "--ignored=matching",
    "--untracked-files=all",
    "--ignore-submodules=all",
    "--no-renames",
  ];
  const [output, submodules] = await Promise.all([
    git(repo, [...args, "status", "--porcelain=v2", "-z", ...options], { env }),
    readIndex(repo).then(({ linked }) => submodulesAt(repo, linked)),
  ]);
  const folders = (mark: string) =>
    output
      .split("\0")
      .flatMap((entry) =>
        entry.startsWith(mark) && entry.endsWith("/") ? entry.slice(2, -1) : [],
      );

  // When all untracked files are listed, a folder among them is a nested repository, which counts
  // as one entry whatever it holds.
  const nested = await Promise.all(
    folders("? ").map(async (folder) => ((await watchNested(repo, folder)) ? [folder] : [])),
  );
  await Promise.all(submodules.map(watchStatus));
  const linked = submodules.map(({ top }) => posix.relative(repo.top, top));
  return [".git", ...folders("! "), ...nested.flat(), ...linked];
}

/**
 * Watches the files that make a folder a nested repository. Returns whether it still is one, since
 * it may have changed between git's listing and the start of the watch.
 */
async function watchNested(repo: Repository, folder: string): Promise<boolean> {
  // A repository that cannot be read is watched as an ordinary folder.
  const nested = await repositoryAt(repo, posix.join(repo.top, folder)).catch(() => undefined);
  if (!nested) return false;
  await watchFiles(
    repo,
    ["objects", "refs"].map((name) => posix.join(nested.commonDir, name)),
  );
  return (await readGitFile(repo, nested.gitDir, "HEAD")) !== undefined;
}

/**
 * All worktrees share the configuration and `packed-refs`. What `git status` takes from those files is
 * read as compared values, so that a write about another branch costs this worktree no status.
 */
function compared<T>(repo: Repository, key: string, work: () => Promise<T>): Promise<T> {
  return repo.workspace.share(`${key} in ${repo.gitDir}`, work, { watch: true, compare: true });
}

/** The part of the configuration that can decide how files compare, and which are ignored. */
export function readFileSettings(repo: Repository): Promise<Config> {
  if (!repo.workspace.watching) return readConfig(repo);
  const read = async () => (await readConfig(repo)).once(entriesAboutFiles);
  return compared(repo, "file settings", read).then((entries) => new Config(entries));
}

function entriesAboutFiles({ entries }: Config): ConfigEntry[] {
  return entries.filter((entry) => !NOT_ABOUT_FILES.test(entry.key) || extendsLfs(entry));
}

/** Makes the caller depend on the branch, its upstream and the history of both. */
async function watchBranch(repo: Repository): Promise<void> {
  // This also watches the refs that cannot be read below: reftables, and a very large `packed-refs`.
  await watchReplacements(repo);
  await compared(repo, "branch and upstream", async () => {
    const [config, packed] = await Promise.all([readConfig(repo), readPackedRefs(repo)]);
    const head = await followRef(repo, "HEAD", packed);
    const branch = head.name.startsWith(BRANCH) ? head.name.slice(BRANCH.length) : null;
    const upstream = upstreamOf(config, branch)?.ref;
    return {
      head,
      upstream: upstream && (await followRef(repo, upstream, packed)),
      tracking: trackingSettings(config, branch),
    };
  });
}

/** The settings from which git works out the branch's upstream. */
function trackingSettings(config: Config, branch: string | null): unknown {
  const headHidesBranch =
    config.get("extensions.refstorage") === "reftable" ||
    config.get("core.prefersymlinkrefs") !== undefined;
  if (headHidesBranch) return config.matching(/^(?:branch|remote)\./);
  if (branch === null) return undefined;
  const remote = config.get(`branch.${branch}.remote`);
  return [remote, config.all(`branch.${branch}.merge`), config.all(`remote.${remote}.fetch`)];
}
