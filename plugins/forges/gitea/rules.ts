import * as z from "zod";
import { escape, type Api } from "./api.js";

const branch = z.object({
  protected: z.boolean(),
  required_approvals: z.number(),
  enable_status_check: z.boolean(),
  status_check_contexts: z.array(z.string()).nullable(),
  /** Empty unless the token's user administers the repository. */
  effective_branch_protection_name: z.string(),
});

const protection = z
  .object({
    block_on_outdated_branch: z.boolean(),
    block_on_official_review_requests: z.boolean(),
    ignore_stale_approvals: z.boolean(),
  })
  .partial();

/** What a branch demands of a pull request. Only an administrator may read the optional parts. */
export type Rules = z.infer<typeof branch> & z.infer<typeof protection>;

/** Undefined when there is no such branch. */
export async function readRules(
  api: Api,
  repository: string,
  name: string,
): Promise<Rules | undefined> {
  const basic = await api.find(`${repository}/branches/${escape(name)}`, branch);
  const rule = basic?.effective_branch_protection_name;
  if (!rule) return basic;
  const path = `${repository}/branch_protections/${encodeURIComponent(rule)}`;
  return { ...basic, ...(await api.find(path, protection)) };
}
