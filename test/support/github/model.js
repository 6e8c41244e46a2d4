import { checkFields } from "./checks.js";
import { connection, refusal } from "./schema.js";

/** The repository that pull requests belong to unless they name another. */
export const REPOSITORY = "acme/app";

const ownerOf = (nameWithOwner) => ({ __typename: "User", login: nameWithOwner.split("/")[0] });

/** The repositories and pull requests that the stand-in knows, and the resolvers over them. */
export function createModel() {
  const repositories = new Map();
  const pulls = [];

  /**
   * Adds a repository. `parent` makes it a fork, and `formerly` is a name that redirects to it.
   * `branches` gives a branch's name one of `protected`, `ruleset` and `deleted`.
   */
  function repository(name, { defaultBranch = "main", parent, formerly = name, branches } = {}) {
    const added = { name, defaultBranch, parent, branches };
    for (const key of [name, formerly]) repositories.set(key.toLowerCase(), added);
  }

  /**
   * Adds a pull request, newer than all before it, and gives an object that may be changed later.
   * A check run is `{ name, conclusion, status, startedAt, workflow, event, app, run, attempt }`, of
   * which only the name is needed: a name that repeats is in the next `run` of its workflow. A
   * commit status is `{ context, state, createdAt }`.
   */
  function pullRequest(given) {
    const number = given.number ?? pulls.length + 1;
    const pull = {
      repository: REPOSITORY,
      headRepository: given.repository ?? REPOSITORY,
      headDeleted: false,
      branch: "feat",
      base: "main",
      commit: String(number).padStart(40, "a"),
      earlierCommits: [],
      /** The checks of some of the `earlierCommits`, by commit. */
      earlierChecks: {},
      /** A pull request without checks is not ready for five minutes after this, or after its commit. */
      updatedAt: "2026-01-05T10:00:00Z",
      mergeCommit: null,
      number,
      title: `Pull request ${number}`,
      state: "OPEN",
      draft: false,
      checks: [],
      /** Workflow runs without a job: `{ conclusion, status, workflow, run }`. */
      suites: [],
      /** Refuses each check run and suite, as GitHub does to a fine-grained token. */
      checksForbidden: false,
      /** Refuses only the workflow run of each check. */
      workflowsForbidden: false,
      reviewDecision: null,
      /** Each reviewer's latest review: its state, or `{ state, author, commit, writer }`. */
      reviews: [],
      /** The logins of those who are asked for a review. */
      reviewRequests: [],
      /** Whether each review thread is resolved, or `{ isResolved, path, line, comments }`. */
      threads: [],
      inMergeQueue: false,
      autoMerge: false,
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

  function baseNode({ repository: name, base }) {
    const state = repositories.get(name.toLowerCase()).branches?.[base];
    if (state === "deleted") return null;
    const from = pulls.filter((pull) => pull.headRepository === name && pull.branch === base);
    return {
      refUpdateRule: state === "protected" ? { allowsDeletions: false } : null,
      rules: (page) => connection(state === "ruleset" ? [{ type: "DELETION" }] : [], page),
      associatedPullRequests: ({ orderBy, ...page }) =>
        connection((orderBy?.direction === "DESC" ? from.toReversed() : from).map(pullNode), page),
    };
  }

  function pullNode(pull) {
    return {
      ...ownFields(pull),
      repository: () => repositoryNode(pull.repository),
      baseRef: () => baseNode(pull),
    };
  }

  const root = {
    rateLimit: { cost: 1 },
    repository: ({ owner, name }) => repositoryNode(`${owner}/${name}`),
    node: ({ id }) => pulls.map(pullNode).find((node) => node.id === id),
  };
  /** The `log` of a check run, whose id is its place among its pull request's checks. */
  const logOf = (name, id) =>
    pulls.findLast((pull) => pull.repository === name)?.checks[id - 1]?.log;

  repository(REPOSITORY);
  return { repository, pullRequest, root, logOf };
}

function ownFields(pull) {
  const earlier = (oid) => ({ ...pull, checks: pull.earlierChecks[oid] ?? [], suites: [] });
  const commit = (oid) => ({
    commit: { oid, ...checkFields(oid === pull.commit ? pull : earlier(oid)) },
  });
  const user = (login) => ({ __typename: "User", login });
  const url = `https://github.com/${pull.repository}/pull/${pull.number}`;
  const comment = ({ body = "", author = "reviewer", state = "SUBMITTED" }) => ({
    body,
    state,
    url: `${url}#comment`,
    author: author && user(author),
  });
  const reviews = pull.reviews.map((given, index) => {
    const review = typeof given === "string" ? { state: given } : given;
    const { state, author = `reviewer-${index + 1}`, commit = pull.commit, writer = true } = review;
    return { ...comment(review), state, writer, author: user(author), commit: { oid: commit } };
  });
  const thread = (given) => ({
    ...(typeof given === "boolean" ? { isResolved: given, path: "README.md" } : given),
    comments: (page) => connection((given.comments ?? []).map(comment), page),
  });
  return {
    __typename: "PullRequest",
    id: `PR_${pull.repository}_${pull.number}`,
    number: pull.number,
    url,
    title: pull.title,
    state: pull.state,
    updatedAt: pull.updatedAt,
    isDraft: pull.draft,
    headRefName: pull.branch,
    baseRefName: pull.base,
    // Just after a push, GitHub may name a head that its list of commits does not hold yet.
    headRefOid: pull.pushed ?? pull.commit,
    mergeCommit: pull.mergeCommit && { oid: pull.mergeCommit },
    isCrossRepository: pull.headRepository !== pull.repository,
    headRepository: pull.headDeleted ? null : { nameWithOwner: pull.headRepository },
    headRepositoryOwner: ownerOf(pull.headRepository),
    reviewDecision: pull.reviewDecision,
    mergeable: pull.mergeable,
    mergeStateStatus: pull.mergeState,
    isInMergeQueue: pull.inMergeQueue,
    autoMergeRequest: pull.autoMerge ? { enabledAt: "2026-01-05T10:00:00Z" } : null,
    latestOpinionatedReviews: ({ writersOnly, ...page }) =>
      connection(
        reviews.filter(({ writer }) => writer || !writersOnly),
        page,
      ),
    reviewRequests: (page) =>
      connection(
        pull.reviewRequests.map((login) => ({ requestedReviewer: user(login) })),
        page,
      ),
    reviewThreads: (page) => connection(pull.threads.map(thread), page),
    commits: (page) => connection([...pull.earlierCommits, pull.commit].map(commit), page),
  };
}
