import { stackFacts, type PullRequestFacts } from "fleetmeta/plugin";
import * as z from "zod";
import { listOf, type Api } from "./api.js";
import { completeListing, LISTING, listing, stateOf, type Summary } from "./listing.js";

/** The project's protected branches, and the merge requests from the bases in `$branches`. */
export const BASES = `${LISTING} branchRules(first: 100) { nodes { name } }`;

/** The rules are empty for a user who may not read them. */
export const bases = listing.extend({
  branchRules: listOf(z.object({ name: z.string() })).nullable(),
});

/** Gives a function that tells whether each of the bases is lasting, or a parent's branch in a stack. */
export async function judgeBases(api: Api, first: z.infer<typeof bases>, names: string[]) {
  const isOwn = ({ sourceProject }: Summary) => sourceProject?.fullPath === first.fullPath;
  const byBranch = await completeListing(api, first, new Map(names.map((name) => [name, [isOwn]])));
  const rules = first.branchRules?.nodes ?? [];

  return (base: string, exists: boolean): PullRequestFacts => {
    const isKept =
      base === first.repository?.rootRef || rules.some(({ name }) => covers(name, base));
    if (isKept || !exists) return { pull_request_base_lasting: exists };
    const found = byBranch.get(base) ?? [];
    if (found instanceof Error)
      return { pull_request_base_lasting: found, pull_request_stacked_on: found };
    const pulls = found
      .filter(isOwn)
      .map((each) => ({ number: Number(each.iid), state: stateOf(each) }));
    return stackFacts(base, pulls);
  };
}

/** In a rule's name, `*` stands for any text. */
function covers(rule: string, branch: string): boolean {
  const parts = rule.split("*").map((part) => part.replace(/\W/g, "\\$&"));
  return new RegExp(`^${parts.join(".*")}$`).test(branch);
}
