// What git does not track, and `git worktree remove` deletes or breaks without a word.
import { posix } from "node:path";
import { outputOf, type ExecResult, type Workspace } from "fleetmeta/plugin";

/** Names of build output that are also ordinary words, so that someone's own folder may have one. */
const COMMON_NAMES = ["build", "dist", "target", "obj", "vendor", "coverage"];

/** Names of folders that hold installed packages, build output or a tool's cache. */
const OUTPUT_FOLDERS = `node_modules bower_components .pnpm-store Pods .venv venv .eggs
  _build .build DerivedData .next .nuxt .svelte-kit .astro .output .docusaurus .react-router
  .cache .turbo .vite .parcel-cache .angular .gradle .dart_tool .zig-cache zig-out .task .nx .swc
  .stack-work dist-newstyle .elixir_ls storybook-static playwright-report .hypothesis
  __pycache__ .mypy_cache .pytest_cache .ruff_cache .tox .nox htmlcov .nyc_output`
  .split(/\s+/)
  .concat(COMMON_NAMES);

/** Other output, as patterns of `.gitignore`. */
const OUTPUT_FILES = `*.o *.class *.pyc *.egg-info/ *.tsbuildinfo .eslintcache .coverage .DS_Store
  .stylelintcache .phpunit.result.cache .last-run.json npm-debug.log yarn-error.log cmake-build-*/
  next-env.d.ts .pnp.* **/.yarn/cache/ **/.yarn/unplugged/ **/.yarn/install-state.gz **/.husky/_/`.split(
  /\s+/,
);

const PLACEHOLDER = /\/\.(gitkeep|keep|gitignore)$/;
const MAX_OUTPUT = 256 * 1024 * 1024;

/**
 * Given a checkout and the one that stays, prints the first three of the files on its input that hold
 * something and have no copy. A link from the other checkout to the file itself is no copy.
 */
const WITHOUT_COPY = `cd "$1" && xargs -0 sh -c '
  other=$1 found=; shift
  for path do
    file=./$path copy=$other/$path
    if [ -h "$file" ] || { [ -f "$file" ] && [ ! -s "$file" ]; }; then continue; fi
    if [ -n "$other" ] && cmp -s "$file" "$copy"; then
      [ "$file" -ef "$copy" ] && [ -z "$(find "$file" -links +1)" ] || continue
    fi
    printf "%s\\0" "$path"
    found=$found.; [ "$found" != ... ] || break
  done' sh "$2"`;

/**
 * Prints each link, its target, and the real folder that it leads to or into. It skips the many links
 * that a package manager makes within one `node_modules`.
 */
const DESCRIBE_LINKS = `for link do
  real=
  { cd -P "$link" || { cd -P "\${link%/*}" && cd -P "$(dirname "$(readlink "$link")")"; }; } 2>/dev/null && real=$PWD
  case $real in "\${link%%/./*}"/node_modules/*) continue ;; esac
  printf '%s\\0%s\\0%s\\0' "$link" "$(readlink "$link")" "$real"
done`;

/** A linked package lies directly in `node_modules`, or in a scope there. */
const NOT_SEARCHED = [
  ...["*/node_modules/[!@]*", "*/node_modules/@*/*"].map((path) => ["-path", path]),
  ...[".git", ...OUTPUT_FOLDERS.filter((name) => name !== "node_modules")].map((name) => [
    "-name",
    name,
  ]),
].flatMap((test, index) => (index === 0 ? test : ["-o", ...test]));

interface Folders {
  top: string;
  common_dir: string;
}

interface Worktree {
  path: string;
  lasting: boolean;
}

export interface GitCommand {
  args: string[];
  env: Record<string, string | null>;
}

export const gitField = <T>(workspace: Workspace, name: string) =>
  workspace.field(name, { from: "git" }) as Promise<T>;

export async function isLasting(workspace: Workspace): Promise<boolean> {
  const worktrees = await gitField<Worktree[]>(workspace, "git_worktrees");
  return worktrees.some(({ lasting, path }) => lasting && path === workspace.path);
}

/** Up to three ignored files that are not disposable, and that the main checkout has no copy of. */
export async function onlyCopies(workspace: Workspace, disposable: readonly string[]) {
  // Ignored folders are not watched.
  workspace.expireAt(0);
  const [tracked, ignoredFolders] = await Promise.all([
    listFiles(workspace, []),
    findIgnoredFolders(workspace),
  ]);
  const except = (folder: string) => `!/${folder.replace(/[*?[\\]/g, "\\$&")}`;
  const patterns = [
    ...OUTPUT_FOLDERS.map((name) => `${name}/`),
    ...OUTPUT_FILES,
    ...[...sourceFolders(tracked), ...ignoredFolders.filter(hasCommonName)].map(except),
    // In an ignored `data/`, `data/target/` is data too.
    ...ignoredFolders.flatMap((folder) =>
      COMMON_NAMES.map((name) => `${except(folder)}**/${name}/`),
    ),
    ...disposable,
  ];
  const others = await listFiles(workspace, [
    "--others",
    ...patterns.map((it) => `--exclude=${it}`),
  ]);
  if (others.length === 0) return [];

  const [untracked, { top }, worktrees] = await Promise.all([
    listFiles(workspace, ["--others", "--exclude-standard"]).then((paths) => new Set(paths)),
    gitField<Folders>(workspace, "git_folders"),
    gitField<Worktree[]>(workspace, "git_worktrees"),
  ]);
  // A folder is listed only if it is another repository, which is a reason of its own.
  const ignored = others.filter((path) => !untracked.has(path) && !path.endsWith("/"));
  if (ignored.length === 0) return [];
  const other = worktrees.find(({ lasting, path }) => lasting && path !== top)?.path ?? "";
  const stdin = ignored.map((path) => `${path}\0`).join("");
  const unique = await workspace.exec("sh", ["-c", WITHOUT_COPY, "sh", top, other], { stdin });
  return entriesOf(unique).slice(0, 3);
}

/** The folders that are named like build output, but hold tracked files. Each ends in a slash. */
function sourceFolders(tracked: readonly string[]): string[] {
  const folders = new Set(
    tracked.filter((path) => !PLACEHOLDER.test(path)).map((path) => posix.dirname(path)),
  );
  for (const folder of folders) folders.add(posix.dirname(folder));
  return [...folders]
    .filter((it) => OUTPUT_FOLDERS.includes(posix.basename(it)))
    .map((it) => `${it}/`);
}

/** The folders that are ignored whole, other than as build output. Each ends in a slash. */
async function findIgnoredFolders(workspace: Workspace): Promise<string[]> {
  const options = ["--ignored=matching", "--untracked-files=normal", "--ignore-submodules=all"];
  const status = await runGit(workspace, ["status", "--porcelain", "-z", ...options]);
  const folders = entriesOf(status).flatMap((entry) => /^!! (.*\/)$/s.exec(entry)?.[1] ?? []);
  const others = folders.filter((folder) => !OUTPUT_FOLDERS.includes(posix.basename(folder)));
  const stdin = folders
    .filter(hasCommonName)
    .map((folder) => `./${folder.slice(0, -1)}\0`)
    .join("");
  if (stdin === "") return others;

  // A pattern such as `data/*` does not say that `data/target/` is output.
  const rules = entriesOf(await runGit(workspace, ["check-ignore", "-vz", "--stdin"], stdin));
  // Each answer has a file, a line, a pattern and the path.
  const swept = rules.filter((_, at) => at % 4 === 3 && /(^|\/)\*+\/?$/.test(rules[at - 1] ?? ""));
  return [...others, ...swept.map((path) => `${posix.normalize(path)}/`)];
}

const hasCommonName = (folder: string) => COMMON_NAMES.includes(posix.basename(folder));

const listFiles = async (workspace: Workspace, options: string[]) =>
  entriesOf(await runGit(workspace, ["ls-files", "-z", ...options]));

async function runGit(workspace: Workspace, words: string[], stdin?: string): Promise<ExecResult> {
  const { args, env } = await gitField<GitCommand>(workspace, "git_command");
  return workspace.exec("git", [...args, ...words], {
    env,
    stdin,
    brief: true,
    maxOutput: MAX_OUTPUT,
  });
}

function entriesOf(result: ExecResult): string[] {
  return (result.exitCode === 0 ? result.stdout : outputOf(result)).split("\0").filter(Boolean);
}

/** The symbolic links in the repository's other checkouts that would break without this one. */
export async function linksInto(workspace: Workspace): Promise<string[]> {
  const { top, common_dir } = await gitField<Folders>(workspace, "git_folders");
  const links = await workspace.share(`links of ${common_dir}`, () => findLinks(workspace), {
    across: "machine",
  });
  const isInside = (path: string) => `${path}/`.startsWith(`${top}/`);
  const found = links.filter(({ path, targets }) => !isInside(path) && targets.some(isInside));
  return [...new Set(found.map(({ path }) => path))];
}

async function findLinks(workspace: Workspace) {
  const worktrees = await gitField<Worktree[]>(workspace, "git_worktrees");
  // The dot keeps a worktree that is itself named like build output from being skipped.
  const args = [
    ...worktrees.map(({ path }) => `${path}/.`),
    ...["-type", "l", "-exec", "sh", "-c", DESCRIBE_LINKS, "sh", "{}", "+"],
    ...["-o", "(", ...NOT_SEARCHED, ")", "-prune"],
  ];
  const result = await workspace.exec("find", args, { maxOutput: MAX_OUTPUT });
  // It exits 1 for a worktree whose folder is gone, having searched the others.
  if (result.exitCode > 1) outputOf(result);
  return [...result.stdout.matchAll(/([^\0]*)\0([^\0]*)\0([^\0]*)\0/g)].map(
    ([, link = "", target = "", real = ""]) => ({
      path: posix.normalize(link),
      targets: [posix.resolve(link, "..", target), real],
    }),
  );
}
