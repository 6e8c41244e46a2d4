import { scene } from "../../../support/gitlab/scene.js";
import { test } from "../../../support/test.js";

const JOBS = "https://gitlab.com/acme/team/app/-/jobs";

test("the checks are the pipeline's jobs, without retried ones and allowed failures", async (t) => {
  const { gitlab, commit, expect } = await scene(t);
  const made = gitlab.mergeRequest({ commit, number: 12 });
  await expect({ number: 12, check_status: null, check_count: 0, failing_checks: [] });

  made.jobs = [
    { name: "test", status: "FAILED", retried: true },
    { name: "test" },
    { name: "audit", status: "FAILED", allowFailure: true },
  ];
  await expect({
    check_status: "passing",
    check_count: 2,
    failing_checks: [],
    merge_state: "clean",
  });

  made.jobs.push(
    { name: "slow", status: "RUNNING" },
    { name: "lint", status: "FAILED" },
    { name: "trigger", status: "CANCELED", webPath: null },
    { name: "external", status: "FAILED", detailsPath: "https://ci.example.com/1" },
  );
  await expect({
    check_status: "failing",
    merge_state: "unstable",
    failing_checks: [
      { name: "lint", url: `${JOBS}/5` },
      { name: "trigger", url: null },
      { name: "external", url: "https://ci.example.com/1" },
    ],
  });

  made.jobs = [{ name: "deploy", status: "MANUAL" }];
  await expect({
    check_status: "pending",
    attention_reason: "A workflow awaits approval; approve its run",
  });

  made.jobs = Array.from({ length: 1200 }, (_, index) => ({
    name: `job ${index}`,
    status: "FAILED",
  }));
  await expect({
    check_status: "failing",
    check_count: { value: 1, error: "more than 1000 jobs" },
    failing_checks: { value: [], error: "more than 100 failed jobs" },
  });
});

test("GitLab's first obstacle gives the merge state, and hides no other", async (t) => {
  const { gitlab, commit, expect } = await scene(t);
  const made = gitlab.mergeRequest({ commit, obstacle: "NEED_REBASE" });
  await expect({ merge_state: "behind", attention_reason: "Behind main; update the branch" });
  Object.assign(made, { obstacle: "DISCUSSIONS_NOT_RESOLVED", threads: [true, false, false] });
  await expect({
    unresolved_threads: 2,
    attention_reason: "2 unresolved threads; answer and resolve each",
  });
  Object.assign(made, { obstacle: "A_FUTURE_RULE", reviews: ["APPROVED"], approvalsRequired: 2 });
  await expect({ merge_state: "blocked", review: "review_required" });
  Object.assign(made, { obstacle: undefined, draft: true, mergeStatus: "CANNOT_BE_MERGED" });
  await expect({ merge_state: "draft", attention: "conflict" });
  Object.assign(made, {
    draft: false,
    mergeStatus: "CAN_BE_MERGED",
    approvalsRequired: 1,
    autoMerge: "merge_train",
  });
  await expect({ review: "approved", queued: true, attention: null });
  made.state = "locked";
  await expect({ state: "OPEN", merge_state: "unknown" });
});

test("a pipeline that is awaited needs nobody, and another's silence answers no objection", async (t) => {
  const { gitlab, commit, expect } = await scene(t);
  const made = gitlab.mergeRequest({ commit, obstacle: "CI_STILL_RUNNING", jobs: [] });
  await expect({ check_status: "pending", attention: null });
  Object.assign(made, { obstacle: "REQUESTED_CHANGES", reviews: ["REVIEWED", "UNREVIEWED"] });
  await expect({ attention: "changes_requested" });
  made.reviews = ["UNREVIEWED", "UNREVIEWED"];
  await expect({ attention: "needs_review" });
});

test("pipelines that the token may not read are an error, in the project or its fork", async (t) => {
  const { gitlab, git, commit, expect } = await scene(t);
  git("remote", "rename", "origin", "upstream");
  git("remote", "add", "origin", "https://gitlab.com/me/app");
  gitlab.mergeRequest({ commit, source: "me/app", jobs: [{ name: "test" }] });
  const error = "the token may not read the merge request's pipelines";
  for (const path of ["acme/team/app", "me/app"]) {
    gitlab.project(path, { hidesPipelines: true });
    await expect({ check_status: { value: null, error }, attention: "unknown" });
    gitlab.project(path, {});
  }
  await expect({ check_status: "passing", attention: "ready_to_merge" });
});

test("auto-merge that a rule stops is blocked, where a merge train needs nobody", async (t) => {
  const { gitlab, commit, expect } = await scene(t);
  const made = gitlab.mergeRequest({
    commit,
    jobs: [{ name: "test" }],
    obstacle: "JIRA_ASSOCIATION",
  });
  made.autoMerge = "merge_when_checks_pass";
  await expect({ queued: true, attention: "blocked" });
  made.autoMerge = "merge_train";
  await expect({ queued: true, attention: null });
});

test("a merge that GitLab has not tried is unknown, and GitLab is asked to try it", async (t) => {
  const { gitlab, commit, read, expect } = await scene(t);
  const made = gitlab.mergeRequest({ commit: null });
  t.is((await read(["number"])).number.error, "GitLab is still preparing merge request !1");
  Object.assign(made, { commit, mergeStatus: "CANNOT_BE_MERGED_RECHECK" });
  await expect({ mergeable: "unknown", merge_state: "unknown", attention: "unknown" });
  t.is(
    gitlab.requests.at(-1).path,
    "/api/v4/projects/acme%2Fteam%2Fapp/merge_requests?with_merge_status_recheck=true&per_page=100&iids[]=1",
  );
});

test("work is merged only if its base is protected or otherwise lasts", async (t) => {
  const { gitlab, commit, expect } = await scene(t);
  gitlab.mergeRequest({ commit, state: "merged", base: "live/eu" });
  await expect({ attention: "unmerged" });
  gitlab.project("acme/team/app", { rules: ["All branches", "live/*"] });
  await expect({ attention: "merged" });
  gitlab.project("acme/team/app", { rules: ["live/eu"], hidesRules: true });
  await expect({ attention: "merged" });
  gitlab.project("acme/team/app", { rules: ["live/*"], deletedBranches: ["live/eu"] });
  await expect({ attention: "unmerged" });
});

test("an older server is asked without the fields that it lacks, and names a parent by REST", async (t) => {
  const missingFields = ["forkedFrom", "resolvableDiscussionsCount", "resolvedDiscussionsCount"];
  const { gitlab, git, commit, read, expect } = await scene(t, {
    missingFields,
    enterprise: false,
  });
  gitlab.project("me/app", { parent: "acme/team/app" });
  git("remote", "set-url", "origin", "git@gitlab.com:Me/App.git");
  gitlab.mergeRequest({
    commit,
    source: "me/app",
    reviews: ["APPROVED"],
    jobs: [{ name: "test" }],
  });
  await expect({
    number: 1,
    review: "approved",
    unresolved_threads: null,
    attention: "ready_to_merge",
  });

  missingFields.push("detailedMergeStatus");
  t.regex((await read(["review"])).review.error, /Field 'detailedMergeStatus' doesn't exist/);
});

test("a project or fork that has moved is an error, and a deleted fork still matches", async (t) => {
  const { gitlab, git, commit, read, expect } = await scene(t);
  const moved = /has no project me\/old that the token from GITLAB_TOKEN may read; if it has moved/;
  const made = gitlab.mergeRequest({ commit, source: "me/new" });
  git("remote", "rename", "origin", "upstream");
  git("remote", "add", "origin", "https://gitlab.com/me/old");
  t.regex((await read(["number"])).number.error, moved);
  Object.assign(made, { sourceDeleted: true, state: "merged" });
  await expect({ number: 1 });
  git("remote", "remove", "upstream");
  t.regex((await read(["number"])).number.error, moved);
});
