import { stackFacts, type PullRequestFacts } from "fleetmeta/plugin";
import * as z from "zod";
import { failureUnder, listOf, optional, type Answer } from "./query.js";

export const BASE = `baseRefName repository { defaultBranchRef { name } }
  baseRef { refUpdateRule { allowsDeletions }
    ${optional("rules", "(first: 50) { nodes { type } }")}
    associatedPullRequests(first: 10, orderBy: { field: CREATED_AT, direction: DESC }) {
      nodes { number state } } }`;

const baseRef = z.object({
  refUpdateRule: z.object({ allowsDeletions: z.boolean() }).nullable(),
  rules: listOf(z.object({ type: z.string() })).nullish(),
  associatedPullRequests: listOf(
    z.object({ number: z.number(), state: z.enum(["OPEN", "CLOSED", "MERGED"]) }),
  ),
});

export const base = z.object({
  baseRefName: z.string(),
  repository: z.object({ defaultBranchRef: z.object({ name: z.string() }).nullable() }),
  /** Null once the branch is deleted. */
  baseRef: baseRef.nullable(),
});

/** Whether the base is lasting, or a parent's branch in a stack. */
export function baseFacts(answer: Answer<z.infer<typeof base>>): PullRequestFacts {
  const { baseRefName, repository, baseRef: ref } = answer.data;
  const facts = (lasting: boolean | Error, parent: Error | null = null) => ({
    pull_request_base: baseRefName,
    pull_request_base_lasting: lasting,
    pull_request_stacked_on: parent,
  });
  if (baseRefName === repository.defaultBranchRef?.name || (ref && isProtected(ref))) {
    return facts(true);
  }
  const failure = failureUnder(answer, ref ? "associatedPullRequests" : "baseRef");
  if (failure) return facts(failure, failure);
  if (!ref) return facts(false);

  const pulls = ref.associatedPullRequests.nodes?.filter((pull) => pull !== null) ?? [];
  return { pull_request_base: baseRefName, ...stackFacts(baseRefName, pulls) };
}

function isProtected({ refUpdateRule, rules }: z.infer<typeof baseRef>): boolean {
  const byRuleset = rules?.nodes?.some((rule) => rule?.type === "DELETION") ?? false;
  return byRuleset || refUpdateRule?.allowsDeletions === false;
}
