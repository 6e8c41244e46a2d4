import { permanentError, type PullRequestFacts } from "fleetmeta/plugin";
import * as z from "zod";
import { listOf } from "./api.js";

const MAX_FAILED = 100;
/** GitLab stops counting one past this. */
const MAX_COUNT = 1000;

/**
 * GitLab gives the pipeline only while it is the head commit's. Its own commit is not compared, since
 * that is a temporary merge in a merged-results pipeline or a merge train.
 */
export const PIPELINE = `headPipeline { status all: jobs(retried: false, first: 1) { count }
  failed: jobs(retried: false, statuses: [FAILED, CANCELED], first: ${MAX_FAILED}) {
    pageInfo { hasNextPage } nodes { name allowFailure webPath detailedStatus { detailsPath } } } }`;

const job = z.object({
  name: z.string().nullable(),
  allowFailure: z.boolean(),
  webPath: z.string().nullable(),
  detailedStatus: z.object({ detailsPath: z.string().nullable() }).nullable(),
});

export const pipeline = z.object({
  status: z.string(),
  /** Both lists are null where the token may read the pipeline, but not its jobs. */
  all: z.object({ count: z.number() }).nullable(),
  failed: listOf(job)
    .extend({ pageInfo: z.object({ hasNextPage: z.boolean() }) })
    .nullable(),
});

type Pipeline = z.infer<typeof pipeline>;

const PASSED = ["SUCCESS", "SKIPPED"];
const FAILED = ["FAILED", "CANCELED", "CANCELING"];

/** The fields that describe the checks. `page` is the merge request's, which links are relative to. */
export function pipelineFacts(head: Pipeline | null, page: string): PullRequestFacts {
  if (!head) return { pull_request_check_count: 0, pull_request_failing_checks: [] };
  const { status, all, failed } = head;
  const failing = (failed?.nodes ?? []).filter(({ allowFailure }) => !allowFailure);
  // A pipeline goes on running after a job has failed.
  const unfailed = PASSED.includes(status) ? "passing" : "pending";
  const facts = {
    pull_request_check_status: FAILED.includes(status) || failing.length > 0 ? "failing" : unfailed,
  };
  if (!all || !failed) {
    const refusal = permanentError("the token may not read the pipeline's jobs");
    return { ...facts, pull_request_check_count: refusal, pull_request_failing_checks: refusal };
  }
  return {
    ...facts,
    pull_request_check_count:
      all.count > MAX_COUNT ? permanentError(`more than ${MAX_COUNT} jobs`) : all.count,
    pull_request_failing_checks: failed.pageInfo.hasNextPage
      ? permanentError(`more than ${MAX_FAILED} failed jobs`)
      : failing.map((each) => ({ name: each.name ?? "", url: linkTo(each, page) })),
  };
}

/** A trigger job has no `webPath`, and an external status has a whole URL of its own. */
function linkTo({ detailedStatus, webPath }: z.infer<typeof job>, page: string): string | null {
  const path = detailedStatus?.detailsPath ?? webPath;
  return path && URL.canParse(path, page) ? new URL(path, page).href : null;
}
