import type { PullRequest } from "fleetmeta/plugin";
import * as z from "zod";

const named = z.object({ id: z.number(), full_name: z.string() });

export const repositoryInfo = named.extend({
  default_branch: z.string(),
  has_pull_requests: z.boolean(),
  mirror: z.boolean(),
  archived: z.boolean(),
  parent: named.nullish(),
});

export const pullInfo = z.object({
  number: z.number(),
  html_url: z.string(),
  title: z.string(),
  state: z.enum(["open", "closed"]),
  draft: z.boolean(),
  mergeable: z.boolean(),
  merged: z.boolean(),
  merge_commit_sha: z.string().nullish(),
  merge_base: z.string(),
  user: z.object({ login: z.string() }).nullable(),
  base: z.object({ label: z.string(), sha: z.string() }),
  /** `label` is the branch's name. `ref` is too, until the branch is deleted. */
  head: z.object({ label: z.string(), ref: z.string(), sha: z.string(), repo: named.nullish() }),
});

export type RepositoryInfo = z.infer<typeof repositoryInfo>;
export type PullInfo = z.infer<typeof pullInfo>;

export function stateOf({ merged, state }: PullInfo): PullRequest["state"] {
  if (merged) return "MERGED";
  return state === "open" ? "OPEN" : "CLOSED";
}
