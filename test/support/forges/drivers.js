// One way to do the same things on each forge. A repository is `main`, or the fork `mine` or `theirs`.
import { startGitHub } from "../github/index.js";
import { startGitLab } from "../gitlab/index.js";
import { PROJECT } from "../gitlab/model.js";
import { eventually } from "../sandbox.js";

/** Makes the merge commit in the sandbox, where a stand-in has no repository of its own. */
function mergeCommitOf(box, { base, commit }) {
  const parents = ["-p", `origin/${base}`, "-p", commit];
  return box.git("app", "commit-tree", ...parents, "-m", "Merge", `${commit}^{tree}`);
}

/** What the two stand-ins have in common. Their pull requests are objects to change. */
function standInPull(box, made, { states, conflict, current, earlier }) {
  const touch = () => (made.updatedAt = new Date().toISOString());
  touch();
  return {
    number: made.number,
    ready: () => ((made.draft = false), touch()),
    close: () => (made.state = states.closed),
    merge() {
      Object.assign(made, { state: states.merged, mergeCommit: mergeCommitOf(box, made) });
      return made.mergeCommit;
    },
    pushed(commit, { forced = false } = {}) {
      touch();
      if (!forced) made[earlier][made.commit] = made[current];
      made[current] = [];
      Object.assign(made, { commit, earlierCommits: [...made.earlierCommits, made.commit] });
    },
    conflicts: () => Object.assign(made, conflict),
  };
}

export async function githubDriver(t, box) {
  const github = await startGitHub(t);
  const paths = { main: "acme/app", mine: "me/app", theirs: "stranger/app" };
  let required = false;
  return {
    plugin: "github-pr",
    host: "github.com",
    apiUrl: github.url,
    variable: "GH_TOKEN",
    token: github.token,
    headRef: "refs/pull/N/head",
    urlOf: (repository) => `https://github.com/${paths[repository]}.git`,
    fork: (name) => github.repository(paths[name], { parent: paths.main }),
    push() {},
    fetch() {},
    requireApproval: () => (required = true),
    open({ from, ...rest }) {
      const review = required && { reviewDecision: "REVIEW_REQUIRED", mergeState: "BLOCKED" };
      const made = github.pullRequest({ ...rest, ...review, headRepository: paths[from] });
      const results = { pending: { status: "IN_PROGRESS" }, failing: { conclusion: "FAILURE" } };
      return {
        ...standInPull(box, made, {
          states: { closed: "CLOSED", merged: "MERGED" },
          conflict: { mergeable: "CONFLICTING", mergeState: "DIRTY" },
          current: "checks",
          earlier: "earlierChecks",
        }),
        check: (name, result) => made.checks.push({ name, ...results[result] }),
        failStatus: (context, description) =>
          made.checks.push({ context, description, state: "FAILURE" }),
        comment(path, line, body) {
          const thread = { isResolved: false, path, line, comments: [{ body }] };
          made.threads.push(thread);
          return { resolve: () => (thread.isResolved = true) };
        },
        approve: () => Object.assign(made, { reviewDecision: "APPROVED", mergeState: "CLEAN" }),
        requestChanges() {
          made.reviewDecision = "CHANGES_REQUESTED";
          made.reviews = [{ state: "CHANGES_REQUESTED", author: "reviewer", commit: made.commit }];
        },
        askAgain: () => made.reviewRequests.push("reviewer"),
      };
    },
  };
}

export async function gitlabDriver(t, box) {
  const gitlab = await startGitLab(t);
  const paths = { main: PROJECT, mine: "me/app", theirs: "stranger/app" };
  let approvalsRequired = 0;
  return {
    plugin: "gitlab-mr",
    host: "gitlab.com",
    apiUrl: gitlab.url,
    variable: "GITLAB_TOKEN",
    token: gitlab.token,
    headRef: "refs/merge-requests/N/head",
    urlOf: (repository) => `https://gitlab.com/${paths[repository]}.git`,
    fork: (name) => gitlab.project(paths[name], { parent: paths.main }),
    push() {},
    fetch() {},
    requireApproval: () => (approvalsRequired = 1),
    open({ from, ...rest }) {
      const made = gitlab.mergeRequest({ ...rest, approvalsRequired, source: paths[from] });
      const statuses = { pending: "RUNNING", failing: "FAILED", passing: "SUCCESS" };
      return {
        ...standInPull(box, made, {
          states: { closed: "closed", merged: "merged" },
          conflict: { mergeStatus: "CANNOT_BE_MERGED" },
          current: "jobs",
          earlier: "earlierJobs",
        }),
        check(name, result) {
          for (const job of made.jobs) job.retried ||= job.name === name;
          made.jobs.push({ name, status: statuses[result] });
        },
        failStatus: (name, tooltip) =>
          made.jobs.push({ name, tooltip, status: "FAILED", kind: "GenericCommitStatus" }),
        comment(filePath, newLine, body) {
          const thread = { notes: [{ body, position: { filePath, newLine } }] };
          made.threads.push(thread);
          return { resolve: () => (thread.resolved = true) };
        },
        approve: () => Object.assign(made, { reviews: ["APPROVED"], obstacle: undefined }),
        requestChanges: () => (made.reviews = ["REQUESTED_CHANGES"]),
        askAgain: () =>
          Object.assign(made, { reviews: ["UNREVIEWED"], obstacle: "REQUESTED_CHANGES" }),
      };
    },
  };
}

let repositoryCount = 0;

/** Takes the getter of a shared server. */
export const giteaDriver = (server) => async (t, box) => {
  const gitea = await server();
  const owners = { mine: gitea.users.reviewer, theirs: gitea.users.guest };
  const repositories = { main: await gitea.repository(`app-${++repositoryCount}`) };
  const { main } = repositories;
  return {
    plugin: "gitea-pr",
    host: gitea.host,
    apiUrl: `${gitea.url}/api/v1`,
    variable: "GITEA_TOKEN",
    token: gitea.token,
    headRef: "refs/pull/N/head",
    gitea,
    repositories,
    urlOf: (repository) => repositories[repository].url,
    fork: async (name) => (repositories[name] = await main.fork(owners[name])),
    push: (repository, refspecs) => repositories[repository].push(box, "app", ...refspecs),
    fetch: (branch) => box.git("app", "fetch", main.url, branch),
    requireApproval: () =>
      main.api("POST", "/branch_protections", { rule_name: "main", required_approvals: 1 }),
    async open({ from, branch, base, draft }) {
      const user = owners[from];
      const head = user ? `${user.name}:${branch}` : branch;
      const pull = await main.open({ head, base, user, title: draft ? "WIP: Work" : "Work" });
      const states = { pending: "pending", failing: "failure", passing: "success" };
      const headRef = async () => (await main.api("GET", `/git/refs/pull/${pull.number}/head`))[0];
      return {
        ...pull,
        ready: () => pull.edit({ title: "Work" }),
        close: () => pull.edit({ state: "closed" }),
        pushed: (commit) => eventually(async () => (await headRef()).object.sha === commit),
        conflicts() {},
        check: (name, result) => pull.status(name, states[result]),
        failStatus: (name, description) => pull.status(name, "failure", { description }),
        approve: () => pull.review("APPROVED"),
        requestChanges: () => pull.review("REQUEST_CHANGES"),
        askAgain: pull.askForReview,
      };
    },
  };
};
