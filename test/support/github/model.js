import { connection, refusal } from "./schema.js";

/** The repository that pull requests belong to unless they name another. */
export const REPOSITORY = "acme/app";

const ownerOf = (nameWithOwner) => ({ __typename: "User", login: nameWithOwner.split("/")[0] });

/** The repositories and pull requests that the stand-in knows, and the resolvers over them. */
export function createModel() {
  const repositories = new Map();
  const pulls = [];

  /** Adds a repository. `parent` makes it a fork, and `formerly` is a name that redirects to it. */
  function repository(name, { defaultBranch = "main", parent, formerly = name } = {}) {
    const added = { name, defaultBranch, parent };
    for (const key of [name, formerly]) repositories.set(key.toLowerCase(), added);
  }

  /**
   * Adds a pull request, newer than all before it, and gives an object that may be changed later.
   * A check run is `{ name, conclusion, status, startedAt, workflow, event, app }`, of which only
   * the name is needed; a commit status is `{ context, state, createdAt }`.
   */
  function pullRequest(given) {
    const number = given.number ?? pulls.length + 1;
    const pull = {
      repository: REPOSITORY,
      headRepository: given.repository ?? REPOSITORY,
      headDeleted: false,
      branch: "feat",
      commit: String(number).padStart(40, "a"),
      earlierCommits: [],
      mergeCommit: null,
      number,
      title: `Pull request ${number}`,
      state: "OPEN",
      draft: false,
      checks: [],
      /** Refuses the checks, as GitHub does to a token without that permission. */
      checksForbidden: false,
      reviewDecision: null,
      /** The state of each reviewer's latest review. */
      reviews: [],
      mergeable: "MERGEABLE",
      mergeState: "CLEAN",
      ...given,
    };
    if (!repositories.has(pull.repository.toLowerCase())) repository(pull.repository);
    pulls.push(pull);
    return pull;
  }

  function repositoryNode(wanted) {
    const found = repositories.get(wanted.toLowerCase());
    if (!found) {
      throw refusal("NOT_FOUND", `Could not resolve to a Repository with the name '${wanted}'.`);
    }
    const own = pulls.filter((pull) => pull.repository === found.name);
    return {
      nameWithOwner: found.name,
      defaultBranchRef: { name: found.defaultBranch },
      parent: () => found.parent && repositoryNode(found.parent),
      pullRequest({ number }) {
        const pull = own.find((each) => each.number === number);
        if (pull) return pullNode(pull);
        throw refusal("NOT_FOUND", `Could not resolve to a PullRequest numbered ${number}.`);
      },
      pullRequests({ headRefName, states, orderBy, ...page }) {
        const matching = own
          .filter(({ branch }) => branch === (headRefName ?? branch))
          .filter(({ state }) => states?.includes(state) ?? true);
        if (orderBy?.direction === "DESC") matching.reverse();
        return connection(matching.map(pullNode), page);
      },
    };
  }

  const root = {
    rateLimit: { cost: 1 },
    repository: ({ owner, name }) => repositoryNode(`${owner}/${name}`),
    node: ({ id }) => pulls.map(pullNode).find((node) => node.id === id),
  };
  repository(REPOSITORY);
  return { repository, pullRequest, root };
}

function pullNode(pull) {
  const commit = (oid) => ({
    commit: { oid, statusCheckRollup: () => (oid === pull.commit ? rollupNode(pull) : null) },
  });
  return {
    __typename: "PullRequest",
    id: `PR_${pull.repository}_${pull.number}`,
    number: pull.number,
    url: `https://github.com/${pull.repository}/pull/${pull.number}`,
    title: pull.title,
    state: pull.state,
    isDraft: pull.draft,
    headRefName: pull.branch,
    // Just after a push, GitHub may name a head that its list of commits does not hold yet.
    headRefOid: pull.pushed ?? pull.commit,
    mergeCommit: pull.mergeCommit && { oid: pull.mergeCommit },
    isCrossRepository: pull.headRepository !== pull.repository,
    headRepository: pull.headDeleted ? null : { nameWithOwner: pull.headRepository },
    headRepositoryOwner: ownerOf(pull.headRepository),
    reviewDecision: pull.reviewDecision,
    mergeable: pull.mergeable,
    mergeStateStatus: pull.mergeState,
    latestOpinionatedReviews: (page) =>
      connection(
        pull.reviews.map((state) => ({ state })),
        page,
      ),
    commits: (page) => connection([...pull.earlierCommits, pull.commit].map(commit), page),
  };
}

function rollupNode({ checks, checksForbidden }) {
  if (checksForbidden) {
    throw refusal("FORBIDDEN", "Resource not accessible by personal access token");
  }
  if (checks.length === 0) return null;
  // As on GitHub, a superseded failure keeps the rollup red.
  const red = checks.some(({ conclusion, state }) => (conclusion ?? state) === "FAILURE");
  return {
    state: red ? "FAILURE" : "SUCCESS",
    contexts: (page) => connection(checks.map(checkNode), page),
  };
}

function checkNode(check, index) {
  const time = new Date(Date.UTC(2026, 0, 5, 10, 0, index)).toISOString();
  const url = `https://ci.example.com/runs/${index + 1}`;
  if (check.context) {
    const defaults = { state: "SUCCESS", createdAt: time, targetUrl: url };
    return { __typename: "StatusContext", ...defaults, ...check };
  }
  const { status = "COMPLETED", workflow = "CI", event = "pull_request" } = check;
  return {
    __typename: "CheckRun",
    databaseId: index + 1,
    status,
    conclusion: status === "COMPLETED" ? "SUCCESS" : null,
    startedAt: status === "QUEUED" ? null : time,
    detailsUrl: url,
    checkSuite: {
      app: { slug: check.app ?? "github-actions" },
      workflowRun: workflow && { event, workflow: { name: workflow } },
    },
    ...check,
  };
}
