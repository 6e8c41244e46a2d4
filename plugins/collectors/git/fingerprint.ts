import { createHash } from "node:crypto";
import { readConfig, isOverlooked } from "./config.js";
import { guardFilters } from "./programs.js";
import { git, GIT_ENV, isGarbled, stdoutOf, type Repository } from "./repository.js";
import { readSubmodules } from "./submodules.js";
import { watchWorktree } from "./watch.js";

/**
 * Prints a line for each argument: the mode that git would give it, with a link's blob id. The line
 * is empty for a folder or a deleted file.
 */
const PRINT_MODES = `for path; do
  if [ -h "$path" ]; then echo "120000 $(printf %s "$(readlink "./$path")" | git hash-object --stdin)"
  elif [ ! -f "$path" ]; then echo
  elif [ -x "$path" ]; then echo 100755
  else echo 100644
  fi
done`;

const INDEX_ENTRY = /(\S) (\d+ \w+) \d\t([^\0]*)\0/g;
const FILE_MODE = /^100\d+$/;

/**
 * A digest of the name, mode and content of every file that git does not ignore, submodules
 * included. Touching, staging or committing a file leaves it the same.
 */
export async function readFingerprint(repo: Repository): Promise<string> {
  await watchWorktree(repo);
  // A file may be deleted between being listed and being read, so a failure gets a second attempt.
  const files = await listFiles(repo).catch(() => listFiles(repo));
  const submodules = await Promise.all((await readSubmodules(repo)).map(readFingerprint));
  const lines = [...files].map(([path, entry]) => `${entry} ${path}`).sort();
  return createHash("sha256")
    .update([...lines, ...submodules].join("\0"))
    .digest("hex");
}

/** Each file's mode and blob id, by path. The index supplies those of files that match it. */
async function listFiles(repo: Repository): Promise<Map<string, string>> {
  const config = await readConfig(repo);
  const { args, env } = guardFilters([config]);
  const differing = ["--modified", "--others", "--exclude-standard"];
  // In this order, a file that is staged in between is still found by one of the two.
  const changed = await git(repo, [...args, "ls-files", "-z", ...differing], { env });
  const index = await git(repo, ["ls-files", "-z", "-v", "--stage"]);
  if (isGarbled(changed))
    throw new Error("a changed file's name is not UTF-8; rename or ignore it");

  const files = new Map<string, string>();
  const toRead = new Set(changed.split("\0").filter(Boolean));
  for (const [, tag = "", entry = "", path = ""] of index.matchAll(INDEX_ENTRY)) {
    files.set(path, entry);
    if (isOverlooked(tag, config)) toRead.add(path);
  }
  const paths = [...toRead];
  const modes = await readModes(repo, paths);
  const regular = paths.filter((_, at) => FILE_MODE.test(modes[at] ?? ""));
  const ids = (await hashFiles(repo, regular)).values();
  for (const [at, path] of paths.entries()) {
    const mode = modes[at];
    if (!mode) files.delete(path);
    else files.set(path, FILE_MODE.test(mode) ? `${mode} ${ids.next().value}` : mode);
  }
  return files;
}

async function readModes({ workspace, top }: Repository, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const script = 'cd "$1" && xargs -0 /bin/sh -c "$2" sh';
  const result = await workspace.exec("/bin/sh", ["-c", script, "sh", top, PRINT_MODES], {
    env: GIT_ENV,
    stdin: paths.map((path) => `${path}\0`).join(""),
    maxOutput: 100 * paths.length + 4096,
  });
  return stdoutOf(result).split("\n");
}

/** Filters are off, because one may need trust, or write in the repository. */
async function hashFiles(repo: Repository, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const quote = (path: string) => `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"\n`;
  const stdin = paths.map(quote).join("");
  return (await git(repo, ["hash-object", "--no-filters", "--stdin-paths"], { stdin })).split("\n");
}
