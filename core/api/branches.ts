import type { PullRequest, PullRequestFacts } from "./forges.js";

const LONG_LIVED =
  /^(main|master|trunk|dev|develop|development|next|qa|uat|staging|stable|prod|production|gh-pages|releases?[/-].+|v?[\d.]+\.x)$/;

/**
 * Whether this is a usual name for a branch that a team keeps, and not for one piece of work:
 * `main`, `master`, `trunk`, `dev`, `develop`, `development`, `next`, `qa`, `uat`, `staging`,
 * `stable`, `prod`, `production`, `gh-pages`, or one like `release/2`, `release-2` or `2.x`. Give
 * the name without its remote.
 */
export function isLongLivedBranch(name: string): boolean {
  return LONG_LIVED.test(name);
}

/** A branch that was merged this often, and still exists, is one like `develop`. */
const MERGES_OF_A_LASTING_BRANCH = 2;

/**
 * Tells a lasting base from a parent's branch in a stack, by the pull requests that come from it,
 * newest first. It is for a base that exists, and is neither protected nor the default branch.
 */
export function stackFacts(
  base: string,
  pullsFromBase: readonly Pick<PullRequest, "number" | "state">[],
): PullRequestFacts {
  const merges = pullsFromBase.filter(({ state }) => state === "MERGED").length;
  // A parent's branch may not have its pull request yet, and then only the name tells.
  const lasting =
    pullsFromBase.length === 0 ? isLongLivedBranch(base) : merges >= MERGES_OF_A_LASTING_BRANCH;
  const parent = lasting ? undefined : pullsFromBase.find(({ state }) => state === "OPEN");
  return { pull_request_base_lasting: lasting, pull_request_stacked_on: parent?.number ?? null };
}
