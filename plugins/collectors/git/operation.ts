import { readConfig } from "./config.js";
import { watchRefs } from "./refs.js";
import { readGitFile, type Repository } from "./repository.js";
import { tryGit } from "./run.js";

export const OPERATIONS = ["rebase", "merge", "cherry-pick", "revert", "bisect"] as const;

/** The ref that a rebase under way started from, or `detached HEAD`. */
export async function rebasedRef(repo: Repository): Promise<string | undefined> {
  const names = ["rebase-merge", "rebase-apply"].map((dir) =>
    readGitFile(repo, repo.gitDir, dir, "head-name"),
  );
  return (await Promise.all(names)).find(Boolean);
}

export async function readOperation(repo: Repository): Promise<(typeof OPERATIONS)[number] | null> {
  const read = (name: string) => readGitFile(repo, repo.gitDir, name);
  const [config, rebase, merge, sequence, bisect] = await Promise.all([
    readConfig(repo),
    rebasedRef(repo),
    read("MERGE_HEAD"),
    read("sequencer/todo"),
    read("BISECT_START"),
  ]);
  if (rebase !== undefined) return "rebase";
  if (merge !== undefined) return "merge";

  const exists = async (ref: string) => {
    if (config.get("extensions.refstorage") !== "reftable") return (await read(ref)) !== undefined;
    await watchRefs(repo, []);
    return (await tryGit(repo, ["rev-parse", "--quiet", "--verify", ref])).exitCode === 0;
  };
  const [picking, reverting] = await Promise.all(["CHERRY_PICK_HEAD", "REVERT_HEAD"].map(exists));
  // Between the commits of a series, only the list of those to come is left.
  if (picking || sequence?.startsWith("pick ")) return "cherry-pick";
  if (reverting || sequence?.startsWith("revert ")) return "revert";
  return bisect === undefined ? null : "bisect";
}
