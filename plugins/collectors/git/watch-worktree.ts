import { posix } from "node:path";
import { expandPath, readConfig, userFile, watchFiles, type Config } from "./config.js";
import { guardFilters } from "./filters.js";
import { watchRefs } from "./refs.js";
import { upstreamOf } from "./remotes.js";
import { readGitFile, type Repository } from "./repository.js";
import { git } from "./run.js";
import { readSubmodules } from "./submodules.js";

/** Watches everything that the answer of `git status` depends on. */
export async function watchWorktree(repo: Repository): Promise<void> {
  const { workspace, top, gitDir } = repo;
  const options = { watch: true, survivesRefresh: true };
  if (workspace.watching) {
    await workspace.share(`watches in ${gitDir}`, () => watchGitFiles(repo), options);
  }
  await workspace.watch({
    path: top,
    depth: "tree",
    exclude: { folders: () => irrelevantFolders(repo), decidedBy: [".gitignore", ".git"] },
  });
}

async function watchGitFiles(repo: Repository): Promise<void> {
  const { workspace, gitDir, commonDir } = repo;
  const config = await readConfig(repo);
  const head = await readGitFile(repo, gitDir, "HEAD");
  const upstream = upstreamOf(config, /^ref: refs\/heads\/(.+)/.exec(head ?? "")?.[1] ?? null);
  await watchRefs(repo, upstream?.ref === undefined ? ["HEAD"] : ["HEAD", upstream.ref]);
  await watchFiles(repo, [
    ...ignoreInputs(repo, config),
    ...["info/attributes", "info/grafts", "shallow"].map((name) => posix.join(commonDir, name)),
    configuredFile(repo, config, "core.attributesfile", "attributes"),
  ]);
  await workspace.watch(posix.join(commonDir, "refs/replace"));
}

/** The files outside the tree that decide what is ignored. A tracked file never is. */
function ignoreInputs(repo: Repository, config: Config): string[] {
  return [
    posix.join(repo.gitDir, "index"),
    posix.join(repo.commonDir, "info/exclude"),
    configuredFile(repo, config, "core.excludesfile", "ignore"),
  ];
}

function configuredFile(repo: Repository, config: Config, key: string, usual: string): string {
  const given = config.get(key);
  return given ? expandPath(repo, given, repo.top) : userFile(repo, usual);
}

/** The folders in which no change can alter the status, or that are watched as submodules. */
async function irrelevantFolders(repo: Repository): Promise<string[]> {
  const config = await readConfig(repo);
  await watchFiles(repo, ignoreInputs(repo, config));
  const { args, env } = guardFilters([config]);
  // `matching` names a folder only if a rule does; one that merely holds ignored files can gain others.
  const options = [
    "--ignored=matching",
    "--untracked-files=all",
    "--ignore-submodules=all",
    "--no-renames",
  ];
  const [output, submodules] = await Promise.all([
    git(repo, [...args, "status", "--porcelain=v2", "-z", ...options], { env }),
    readSubmodules(repo),
  ]);
  const folders = (mark: string) =>
    output
      .split("\0")
      .flatMap((entry) =>
        entry.startsWith(mark) && entry.endsWith("/") ? entry.slice(2, -1) : [],
      );

  // With all untracked files listed, a folder among them is another repository: one entry, whatever it holds.
  const nested = folders("? ");
  await watchFiles(
    repo,
    nested.map((folder) => posix.join(repo.top, folder, ".git")),
  );
  await Promise.all(submodules.map(watchWorktree));
  const linked = submodules.map(({ top }) => posix.relative(repo.top, top));
  return [".git", ...folders("! "), ...nested, ...linked];
}
