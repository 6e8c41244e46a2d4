import { posix } from "node:path";
import { perCheckout, perRepository, git, type Repository } from "./repository.js";

export interface ConfigEntry {
  /** Section and name are in lower case, as git prints them. */
  key: string;
  value: string;
  /** True for the repository's own configuration, which an agent can edit; false for the user's. */
  fromRepository: boolean;
  file: string | undefined;
}

type NamedEntry = ConfigEntry & { name: string };

/** Git's configuration, lowest precedence first. */
export class Config {
  private readonly values = new Map<string, string[]>();
  private readonly matches = new Map<string, NamedEntry[]>();
  private readonly derived = new Map<unknown, unknown>();

  constructor(readonly entries: readonly ConfigEntry[]) {
    for (const { key, value } of entries) this.values.set(key, [...this.all(key), value]);
  }

  get(key: string): string | undefined {
    return this.values.get(key)?.at(-1);
  }

  all(key: string): readonly string[] {
    return this.values.get(key) ?? [];
  }

  /** What `derive` makes of it, worked out once for all the worktrees that share it. */
  once<T>(derive: (config: Config) => T): T {
    if (!this.derived.has(derive)) this.derived.set(derive, derive(this));
    return this.derived.get(derive) as T;
  }

  /** The entries whose key matches, with the pattern's first capture group as `name`. */
  matching(pattern: RegExp): readonly NamedEntry[] {
    // Cached, because hundreds of worktrees may share a configuration with entries for every branch.
    let found = this.matches.get(pattern.source);
    if (!found) {
      found = this.entries.flatMap((entry) => {
        const match = pattern.exec(entry.key);
        return match ? [{ ...entry, name: match[1] ?? "" }] : [];
      });
      this.matches.set(pattern.source, found);
    }
    return found;
  }
}

const INCLUDE = /^include(?:if\..*)?\.path$/s;

/** The configuration, read once for all worktrees unless it can differ between them. */
export async function readConfig(repo: Repository): Promise<Config> {
  const shared = await perRepository(repo, "config", async () => {
    const config = await load(repo);
    const varies = config.matching(/^(includeif\.|extensions\.worktreeconfig$)/).length > 0;
    return varies ? undefined : config;
  });
  return (
    shared ??
    perCheckout(repo, "config", async () => {
      await watchFiles(
        repo,
        ["HEAD", "config.worktree"].map((name) => posix.join(repo.gitDir, name)),
      );
      return load(repo);
    })
  );
}

export function watchFiles({ workspace }: Repository, paths: readonly string[]): Promise<void> {
  return workspace.watch(...paths.map((path) => ({ path, depth: "entry" as const })));
}

/** A file in the user's git folder, such as `ignore`. */
export function userFile({ host: { env } }: Repository, name: string): string {
  return posix.join(env.XDG_CONFIG_HOME || `${env.HOME ?? ""}/.config`, "git", name);
}

/** Makes a path from the configuration absolute, expanding a leading `~`. */
export function expandPath({ host }: Repository, path: string, dir: string): string {
  return posix.resolve(dir, path.replace(/^~(?=\/)/, host.env.HOME ?? ""));
}

/** Included files are only discovered by reading, so reread until every file was watched first. */
async function load(repo: Repository): Promise<Config> {
  const { env } = repo.host;
  const watched = new Set<string>();
  let files = [
    posix.join(repo.commonDir, "config"),
    env.GIT_CONFIG_SYSTEM || "/etc/gitconfig",
    env.GIT_CONFIG_GLOBAL || `${env.HOME ?? ""}/.gitconfig`,
    userFile(repo, "config"),
  ];
  for (;;) {
    await watchFiles(repo, files);
    for (const file of files) watched.add(file);
    const config = await list(repo);
    const included = config
      .matching(INCLUDE)
      .map(({ value, file }) => expandPath(repo, value, posix.dirname(file ?? "/")));
    const sources = new Set([...config.entries.flatMap(({ file }) => file ?? []), ...included]);
    files = [...sources].filter((file) => !watched.has(file));
    if (files.length === 0 || !repo.workspace.watching) return config;
  }
}

async function list(repo: Repository): Promise<Config> {
  const output = await git(repo, ["config", "--list", "-z", "--show-scope", "--show-origin"]);
  const entries = [...output.matchAll(/([^\0]*)\0([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)].map(
    ([, scope, origin = "", key = "", value = "true"]): ConfigEntry => ({
      key,
      value,
      fromRepository: scope === "local" || scope === "worktree",
      file: origin.startsWith("file:") ? posix.resolve(repo.top, origin.slice(5)) : undefined,
    }),
  );
  // `git config` silently skips a repository that it cannot open; rev-parse fails with the reason.
  if (!entries.some((entry) => entry.fromRepository)) await git(repo, ["rev-parse", "--git-dir"]);
  return new Config(entries);
}

/**
 * Whether git overlooks edits to a file with this tag of `ls-files -v`. Lower case means
 * assume-unchanged. S means skip-worktree, which a sparse checkout sets on files that are not there.
 */
export function isOverlooked(tag: string, config: Config): boolean {
  return /^[a-z]$/.test(tag) || (tag === "S" && config.get("core.sparsecheckout") !== "true");
}
