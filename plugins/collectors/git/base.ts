import { failureError } from "fleetmeta/plugin";
import { readConfig } from "./config.js";
import { DEFAULT_BRANCHES, perHistory, readRefs, type Refs } from "./refs.js";
import { fetchAllCommand, shortName } from "./remotes.js";
import { gitLines, perRepository, type Repository } from "./repository.js";

/** The branch that work is compared with. */
export interface Base {
  /** Such as `origin/main`. */
  name: string;
  /** Such as `main`. */
  branch: string;
  commit: string;
}

const REMOTES = ["upstream", "origin"];
/** Names that a default branch often has instead, in a repository that may still have an old `master`. */
const OTHER_DEFAULTS = ["develop", "development", "devel", "dev", "trunk", "next", "canary"];

/** The default branch. Throws if a remote has one, but the clone does not show which it is. */
export function readBase(repo: Repository): Promise<Base | undefined> {
  return perRepository(repo, "base", () => findBase(repo));
}

async function findBase(repo: Repository): Promise<Base | undefined> {
  const refs = await readRefs(repo);
  for (const remote of REMOTES) {
    const prefix = `refs/remotes/${remote}/`;
    const recorded = [recordedHead(refs, remote), recordedHead(refs, "origin"), refs.bareHead];
    const [known] = existing(refs, prefix, recorded);
    if (known) return known;
    // Only `git clone` records a remote's default branch, so guess it for a remote added later.
    const [guess, rival] = existing(refs, prefix, DEFAULT_BRANCHES);
    if (!guess) continue;
    const isOutgrown = await lacksCommitsOf(repo, guess, existing(refs, prefix, OTHER_DEFAULTS));
    if (isOutgrown || (rival && rival.commit !== guess.commit))
      throw await unknownDefault(repo, remote);
    return guess;
  }

  const [local] = existing(refs, "refs/heads/", [refs.bareHead, ...DEFAULT_BRANCHES]);
  const fetched = REMOTES.find((remote) =>
    [...refs.remoteRefs].some((ref) => ref.startsWith(`refs/remotes/${remote}/`)),
  );
  if (fetched === undefined) return local;
  // A branch that tracks one which the remote has deleted is a former default branch.
  const config = await readConfig(repo);
  if (local && config.get(`branch.${local.branch}.remote`) !== fetched) return local;
  throw await unknownDefault(repo, fetched);
}

async function lacksCommitsOf(repo: Repository, base: Base, others: Base[]): Promise<boolean> {
  if (others.length === 0) return false;
  const args = ["rev-list", "-1", ...others.map(({ commit }) => commit), `^${base.commit}`, "--"];
  return (await perHistory(repo, args.join(" "), () => gitLines(repo, args))).length > 0;
}

function recordedHead({ all }: Refs, remote: string): string | undefined {
  const prefix = `refs/remotes/${remote}/`;
  return all.get(`${prefix}HEAD`)?.target.slice(prefix.length);
}

function existing({ all }: Refs, prefix: string, branches: (string | undefined)[]): Base[] {
  return branches.flatMap((branch = "") => {
    const commit = all.get(prefix + branch)?.commit;
    return commit === undefined ? [] : { name: shortName(prefix + branch), branch, commit };
  });
}

async function unknownDefault(repo: Repository, remote: string): Promise<Error> {
  const refspecs = (await readConfig(repo)).all(`remote.${remote}.fetch`);
  const fetchesAll = refspecs.some((refspec) => refspec.includes("refs/heads/*"));
  const fetch = fetchesAll ? `git fetch ${remote}` : fetchAllCommand(remote);
  return failureError({
    code: "default_branch_unknown",
    message: `this clone does not record the default branch of ${remote}`,
    remedy: `run: ${fetch} && git remote set-head ${remote} --auto`,
  });
}
