import { findCommit } from "./refs.js";
import type { Repository } from "./repository.js";
import { git, gitLines } from "./run.js";

/** How many of the base's commits that touch the same files are looked at, oldest first. */
const MAX_CANDIDATES = 300;
/** With more changed files than this, naming them all could overflow a command line. */
const MAX_PATHS = 500;

const DIFF = ["--literal-pathspecs", "diff-tree", "-r", "--no-renames", "--ignore-submodules=none"];
const PATCH = [...DIFF, "--patch", "--unified=0", "--full-index", "--no-ext-diff", "--no-textconv"];

/** Whether some of git's bytes were not UTF-8, and so were lost in reading. */
const isGarbled = (text: string) => text.includes("\uFFFD");

/**
 * Whether the base at some point held every change that the commit makes since they parted, as it
 * does after a squash or rebase merge. `git merge-tree` could tell, but it touches the times of the
 * repository's objects even when it writes elsewhere; and patch ids overlook changes of whitespace.
 */
export async function baseHasChanges(
  repo: Repository,
  commit: string,
  base: string,
): Promise<boolean> {
  const fork = await findCommit(repo, ["merge-base", commit, base]);
  if (fork === undefined) return false;
  const changed = (await git(repo, [...DIFF, "--name-only", "-z", fork, commit]))
    .split("\0")
    .filter(Boolean);
  if (changed.length === 0) return mergedTheBaseBack(repo, commit, base);

  const nameable = changed.length <= MAX_PATHS && !changed.some(isGarbled);
  const paths = ["--", ...(nameable ? changed : [])];
  const touching = await gitLines(repo, [
    "--literal-pathspecs",
    "rev-list",
    "--reverse",
    `${fork}..${base}`,
    ...paths,
  ]);
  if (touching.length === 0) return false;

  const tips = new Set([commit, ...touching.slice(0, MAX_CANDIDATES), base]);
  const stdin = [...tips].map((tip) => `${tip} ${fork}\n`).join("");
  const output = await git(repo, [...PATCH, "--stdin", ...paths], { stdin });
  const [own = [], ...candidates] = output
    .split(/^[0-9a-f]{40,}\n/m)
    .slice(1)
    .map(changesOf);
  return candidates
    .map((changes) => new Set(changes))
    .some((theirs) => own.every((change) => theirs.has(change)));
}

/** A branch with no difference left has either been merged with its own squash, or changed nothing. */
async function mergedTheBaseBack(repo: Repository, commit: string, base: string): Promise<boolean> {
  const own = await gitLines(repo, ["rev-list", "--parents", `${base}..${commit}`, "--"]);
  const merges = own.filter((line) => line.split(" ").length > 2).length;
  return merges > 0 && merges < own.length;
}

/** Each change of a patch as text: its file, where it is in the old version, and what it does. */
function changesOf(patch: string): string[] {
  return patch
    .split(/^diff --git /m)
    .slice(1)
    .flatMap((file) => {
      const [header = "", ...hunks] = file.split(/^@@ /m);
      const [name, ...facts] = header.trimEnd().split("\n");
      // Where no hunk shows the exact content, as in a binary file, the blob's id stands for it.
      const opaque = hunks.length === 0 || hunks.some(isGarbled);
      const kept = facts.filter(
        (fact) => / mode /.test(fact) || (opaque && fact.startsWith("index ")),
      );
      const edits = hunks.map((hunk) => hunk.replace(/ \+[^\n]*/, ""));
      return [...kept, ...edits].map((change) => `${name}\n${change}`);
    });
}
