import { permanentError, type PullRequestFacts } from "fleetmeta/plugin";
import * as z from "zod";
import { listOf } from "./api.js";
import type { Pull } from "./search.js";

const MAX_FAILED = 100;
/** GitLab stops counting one past this. */
const MAX_COUNT = 1000;

export const FAILED_JOBS = `jobs(retried: false, statuses: [FAILED, CANCELED], first: ${MAX_FAILED})`;

/**
 * GitLab gives the pipeline only while it is the head commit's. Its own commit is not compared, since
 * that is a temporary merge in a merged-results pipeline or a merge train.
 */
export const PIPELINE = `headPipeline { status all: jobs(retried: false, first: 100) {
    count nodes { name } }
  failed: ${FAILED_JOBS} {
    pageInfo { hasNextPage } nodes { name allowFailure webPath detailedStatus { detailsPath } } } }`;

export const job = z.object({
  name: z.string().nullable(),
  allowFailure: z.boolean(),
  webPath: z.string().nullable(),
  detailedStatus: z.object({ detailsPath: z.string().nullable() }).nullable(),
});

export const pipeline = z.object({
  status: z.string(),
  /** Both lists are null where the token may read the pipeline, but not its jobs. */
  all: listOf(job.pick({ name: true }))
    .extend({ count: z.number() })
    .nullable(),
  failed: listOf(job)
    .extend({ pageInfo: z.object({ hasNextPage: z.boolean() }) })
    .nullable(),
});

/** GitLab withholds this permission from exactly those who may not read a project's pipelines. */
export const ACCESS = "userPermissions { readCommitStatus }";

export const access = z.object({ userPermissions: z.object({ readCommitStatus: z.boolean() }) });

type Access = z.infer<typeof access>;
type Pipeline = z.infer<typeof pipeline>;

const PASSED = ["SUCCESS", "SKIPPED"];
const FAILED = ["FAILED", "CANCELED", "CANCELING"];

/** The fields that describe the checks. `page` is the merge request's, which links are relative to. */
export function pipelineFacts(head: Pipeline, page: string): PullRequestFacts {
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
    pull_request_check_names: all.nodes.flatMap(({ name }) => name ?? []),
    pull_request_check_count:
      all.count > MAX_COUNT ? permanentError(`more than ${MAX_COUNT} jobs`) : all.count,
    pull_request_failing_checks: failed.pageInfo.hasNextPage
      ? permanentError(`more than ${MAX_FAILED} failed jobs`)
      : failing.map((each) => ({ name: each.name ?? "", url: linkTo(each, page) })),
  };
}

/** A hidden pipeline looks like none. A fork's runs in the fork, which is null when it is hidden or deleted. */
export function withoutPipeline(
  { state }: Pull,
  target: Access,
  source: Access | null,
): PullRequestFacts {
  const isSourceReadable = source ? source.userPermissions.readCommitStatus : state !== "OPEN";
  if (target.userPermissions.readCommitStatus && isSourceReadable) {
    return { pull_request_check_count: 0, pull_request_failing_checks: [] };
  }
  const refusal = permanentError("the token may not read the merge request's pipelines");
  return {
    pull_request_check_status: refusal,
    pull_request_check_count: refusal,
    pull_request_failing_checks: refusal,
  };
}

/** A trigger job has no `webPath`, and an external status has a whole URL of its own. */
export function linkTo(
  { detailedStatus, webPath }: z.infer<typeof job>,
  page: string,
): string | null {
  const path = detailedStatus?.detailsPath ?? webPath;
  return path && URL.canParse(path, page) ? new URL(path, page).href : null;
}
