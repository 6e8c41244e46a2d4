import { connection } from "./schema.js";

/** The project that merge requests belong to unless they name another. */
export const PROJECT = "acme/team/app";

/** The projects and merge requests that the stand-in knows, and the resolvers over them. */
export function createModel() {
  const projects = new Map();
  const all = [];
  const find = (path) => projects.get(path?.toLowerCase());

  /**
   * Adds or replaces a project. `parent` makes it a fork, and `rules` are its protected
   * branches. `hidesRules` and `hidesPipelines` keep those from the token.
   */
  function project(path, settings) {
    const defaults = { defaultBranch: "main", rules: ["main"], deletedBranches: [] };
    projects.set(path.toLowerCase(), { path, ...defaults, ...settings });
  }

  /** Adds a merge request, newer than all before it, and gives an object that may be changed later. */
  function mergeRequest(given) {
    const number = given.number ?? all.length + 1;
    const made = {
      project: PROJECT,
      /** A source project that the stand-in does not know counts as one all the same. */
      source: given.project ?? PROJECT,
      sourceDeleted: false,
      number,
      title: `Merge request ${number}`,
      state: "opened",
      draft: false,
      branch: "feat",
      base: "main",
      commit: String(number).padStart(40, "a"),
      earlierCommits: [],
      /** The jobs of some of the `earlierCommits`, by commit. */
      earlierJobs: {},
      updatedAt: "2026-01-05T10:00:00Z",
      mergeCommit: null,
      /** `{ name, status, allowFailure, retried, webPath, detailsPath, kind, tooltip, log }`; only the name is needed. */
      jobs: [],
      /** The pipeline's status, where it does not follow from the jobs. */
      pipeline: undefined,
      /** Each reviewer's `reviewState`. */
      reviews: [],
      approvalsRequired: 0,
      /** Whether each thread is resolved, or `{ resolved, resolvable, notes }`. */
      threads: [],
      /** The strategy by which it merges automatically, if it does. */
      autoMerge: null,
      mergeStatus: "CAN_BE_MERGED",
      /** The `detailedMergeStatus`, where it does not follow from the rest. */
      obstacle: undefined,
      ...given,
    };
    if (!find(made.project)) project(made.project);
    all.push(made);
    return made;
  }

  function projectNode(found) {
    if (!found) return null;
    return {
      id: `gid://gitlab/Project/${found.path}`,
      fullPath: found.path,
      userPermissions: { readCommitStatus: !found.hidesPipelines },
      repository: { rootRef: found.defaultBranch },
      forkedFrom: () => projectNode(find(found.parent)),
      branchRules: (page) =>
        connection(found.hidesRules ? [] : found.rules.map((name) => ({ name })), page),
      mergeRequests({ iids, sourceBranches, state, sort, ...page }) {
        const matching = all
          .filter((each) => find(each.project) === found)
          .filter(({ number }) => iids?.includes(String(number)) ?? true)
          .filter(({ branch }) => sourceBranches?.includes(branch) ?? true)
          .filter((each) => each.state === (state ?? each.state));
        if (sort === "CREATED_DESC") matching.reverse();
        return connection(
          matching.map((each) => mergeRequestNode(each, found, find(each.source))),
          page,
        );
      },
    };
  }

  /** What the REST API says about a project, or about its protected branches that match `regex`. */
  function restProject(path, regex) {
    const found = find(path);
    const matching = found?.rules.filter((name) => new RegExp(regex).test(name));
    if (regex) return matching?.map((name) => ({ name, protected: true }));
    return found && { forked_from_project: found.parent && { path_with_namespace: found.parent } };
  }

  project(PROJECT);
  const root = {
    currentUser: { username: "me" },
    project: ({ fullPath }) => projectNode(find(fullPath)),
  };
  const logOf = (path, id) => all.findLast(({ source }) => source === path)?.jobs[id - 1]?.log;
  return { project, mergeRequest, restProject, root, logOf };
}

function mergeRequestNode(given, { path, deletedBranches, hidesPipelines }, source) {
  const userPermissions = { readCommitStatus: !source?.hidesPipelines };
  const head = hidesPipelines || source?.hidesPipelines ? null : pipelineNode(given, path);
  const earlier = Object.entries(given.earlierJobs).map(([commit, jobs]) =>
    pipelineNode({ commit, jobs }, path),
  );
  const threads = given.threads.map(discussionNode);
  const approvals = given.reviews.filter((state) => state === "APPROVED");
  const approvalsLeft = Math.max(0, given.approvalsRequired - approvals.length);
  return {
    iid: String(given.number),
    state: given.state,
    draft: given.draft,
    title: given.title,
    webUrl: `https://gitlab.com/${path}/-/merge_requests/${given.number}`,
    sourceBranch: given.branch,
    targetBranch: given.base,
    targetBranchExists: !deletedBranches.includes(given.base),
    sourceProject: given.sourceDeleted ? null : { fullPath: given.source, userPermissions },
    author: { username: given.source.split("/")[0] },
    diffHeadSha: given.commit,
    mergeCommitSha: given.mergeCommit,
    commits: (page) =>
      connection(
        [given.commit, ...given.earlierCommits].map((sha) => ({ sha })),
        page,
      ),
    mergeStatusEnum: given.mergeStatus,
    detailedMergeStatus: given.obstacle ?? firstObstacle(given, approvalsLeft),
    autoMergeEnabled: Boolean(given.autoMerge),
    autoMergeStrategy: given.autoMerge,
    updatedAt: given.updatedAt,
    resolvableDiscussionsCount: threads.filter(({ resolvable }) => resolvable).length,
    resolvedDiscussionsCount: threads.filter(({ resolved }) => resolved).length,
    discussions: (page) => connection(threads, page),
    approvalsLeft,
    approvedBy: (page) =>
      connection(
        approvals.map((_, id) => ({ id })),
        page,
      ),
    reviewers: connection(
      given.reviews.map((reviewState) => ({ mergeRequestInteraction: { reviewState } })),
    ),
    headPipeline: head,
    pipelines: (page) => connection([head, ...earlier.reverse()].filter(Boolean), page),
  };
}

function discussionNode(given) {
  const { resolved = given === true, resolvable = true, notes = [] } = given;
  const usual = {
    system: false,
    author: { username: "reviewer" },
    url: "https://gitlab.com/#note",
  };
  const nodes = notes.map((note) => ({ ...usual, ...note }));
  return { resolved, resolvable, notes: (page) => connection(nodes, page) };
}

function firstObstacle({ state, draft, mergeStatus, reviews }, approvalsLeft) {
  if (state !== "opened") return "NOT_OPEN";
  if (draft) return "DRAFT_STATUS";
  if (mergeStatus === "CANNOT_BE_MERGED") return "CONFLICT";
  if (mergeStatus !== "CAN_BE_MERGED") return "UNCHECKED";
  if (reviews.includes("REQUESTED_CHANGES")) return "REQUESTED_CHANGES";
  return approvalsLeft > 0 ? "NOT_APPROVED" : "MERGEABLE";
}

function pipelineNode(given, path) {
  if (given.jobs.length === 0 && !given.pipeline) return null;
  const jobs = given.jobs.map((job, index) => {
    const { webPath = `/${path}/-/jobs/${index + 1}`, detailsPath = webPath } = job;
    const defaults = { status: "SUCCESS", allowFailure: false, retried: false };
    const id = `gid://gitlab/${job.kind ?? "Ci::Build"}/${index + 1}`;
    return {
      ...defaults,
      ...job,
      id,
      webPath,
      detailedStatus: { detailsPath, tooltip: job.tooltip },
    };
  });
  const counted = jobs.filter(({ retried, allowFailure }) => !retried && !allowFailure);
  const worst = ["RUNNING", "FAILED", "CANCELED", "MANUAL"].find((status) =>
    counted.some((job) => job.status === status),
  );
  return {
    project: { fullPath: given.source },
    sha: given.commit,
    status: given.pipeline ?? worst ?? "SUCCESS",
    jobs: ({ retried, statuses, ...page }) =>
      connection(
        jobs.filter(
          (job) =>
            job.retried === (retried ?? job.retried) && (statuses?.includes(job.status) ?? true),
        ),
        page,
      ),
  };
}
