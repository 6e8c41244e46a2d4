import { NUMBER, scene } from "../../../support/github/scene.js";
import { test } from "../../../support/test.js";

const FORK = "https://github.com/me/app.git";

function track(git, branch, remote, merge) {
  git("config", `branch.${branch}.remote`, remote);
  git("config", `branch.${branch}.merge`, merge);
}

test("a stranger's branch of the same name is never ours", async (t) => {
  const { github, value } = await scene(t);
  github.pullRequest({ headRepository: "stranger/app" });
  t.is(await value(NUMBER), null);
  github.pullRequest({ number: 2 });
  github.pullRequest({ number: 3, headRepository: "stranger/app" });
  t.is(await value(NUMBER), 2);
});

test("ours is found behind pages of strangers', up to a stated limit", async (t) => {
  const { github, value, field } = await scene(t);
  const crowd = (size) => {
    for (let n = 0; n < size; n++) github.pullRequest({ headRepository: `user-${n}/app` });
  };
  github.pullRequest({ number: 1 });
  crowd(140);
  t.is(await value(NUMBER), 1);
  crowd(300);
  t.regex((await field(NUMBER)).error, /too many pull requests/);
});

test("an open pull request beats a newer closed one", async (t) => {
  const { github, commit, value } = await scene(t);
  github.pullRequest({ number: 1 });
  github.pullRequest({ number: 2, state: "CLOSED", commit });
  t.is(await value(NUMBER), 1);
});

test("remote.pushDefault names the fork whose pull request is in the base", async (t) => {
  const { github, git, value } = await scene(t);
  git("remote", "add", "fork", FORK);
  git("config", "remote.pushDefault", "fork");
  github.pullRequest({ number: 1, headRepository: "Me/App" });
  github.pullRequest({ number: 2 });
  t.is(await value(NUMBER), 1);
});

test("a pushRemote may be a URL, and a remote may push elsewhere than it fetches", async (t) => {
  const { github, git, value } = await scene(t);
  github.pullRequest({ number: 1, headRepository: "me/app" });
  github.pullRequest({ number: 2, headRepository: "team/app" });
  git("remote", "set-url", "--push", "origin", "git@github.com:team/app.git");
  t.is(await value(NUMBER), 2);
  git("config", "branch.feat.pushRemote", FORK);
  t.is(await value(NUMBER), 1);
});

test("a branch cut from upstream's main is looked for on origin", async (t) => {
  const { github, git, value } = await scene(t);
  git("remote", "rename", "origin", "upstream");
  git("remote", "add", "origin", FORK);
  track(git, "feat", "upstream", "refs/heads/main");
  github.pullRequest({ number: 1, headRepository: "me/app" });
  t.is(await value(NUMBER), 1);
});

test("another remote's pull request counts only if the branch holds its work", async (t) => {
  const { github, git, commit, value } = await scene(t);
  git("remote", "add", "fork", FORK);
  const pull = github.pullRequest({ headRepository: "me/app" });
  t.is(await value(NUMBER), null);
  pull.commit = commit;
  t.is(await value(NUMBER), 1);
});

test("the base is gh's default repository, where one is set", async (t) => {
  const { github, git, value } = await scene(t);
  github.repository("old/app");
  git("remote", "add", "upstream", "https://github.com/old/app");
  github.pullRequest({ number: 1 });
  github.pullRequest({ number: 2, repository: "third/app", headRepository: "acme/app" });
  t.is(await value(NUMBER), null);
  git("config", "remote.origin.gh-resolved", "base");
  t.is(await value(NUMBER), 1);
  git("config", "remote.origin.gh-resolved", "third/app");
  t.is(await value(NUMBER), 2);
});

test("a fork that is the only remote finds the pull request in its parent", async (t) => {
  const { github, git, value } = await scene(t);
  git("remote", "set-url", "origin", FORK);
  github.repository("me/app", { parent: "acme/app" });
  github.pullRequest({ number: 1, headRepository: "me/app" });
  github.pullRequest({ number: 2 });
  t.is(await value(NUMBER), 1);
  t.is(github.requests.length, 2);
});

test("a repository that was renamed, or a fork that was deleted, still matches", async (t) => {
  const { github, git, value } = await scene(t);
  github.repository("newco/app", { formerly: "acme/app" });
  github.pullRequest({ number: 1, repository: "newco/app" });
  t.is(await value(NUMBER), 1);

  git("config", "branch.feat.pushRemote", FORK);
  github.repository("me/renamed", { formerly: "me/app" });
  const pull = github.pullRequest({
    number: 2,
    repository: "newco/app",
    headRepository: "me/another",
  });
  t.is(await value(NUMBER), null);
  pull.headRepository = "me/renamed";
  t.is(await value(NUMBER), 2);
  pull.headDeleted = true;
  t.is(await value(NUMBER), 2);
});

test("a checked-out pull request whose head is a fork's main is found", async (t) => {
  const { github, git, value } = await scene(t);
  github.pullRequest({ number: 7, branch: "main", headRepository: "guest/app" });
  git("switch", "--create", "guest/main");
  track(git, "guest/main", "https://github.com/guest/app.git", "refs/heads/main");
  t.is(await value(NUMBER), 7);
  track(git, "guest/main", "origin", "refs/pull/7/head");
  t.is(await value(NUMBER), 7);
  git("switch", "main");
  t.is(await value(NUMBER), null);
});

test("the default branch matches open pull requests only", async (t) => {
  const { github, git, value } = await scene(t);
  git("switch", "main");
  const pull = github.pullRequest({ branch: "main", commit: git("rev-parse", "main") });
  for (let n = 0; n < 500; n++) {
    github.pullRequest({ branch: "main", state: "MERGED", headRepository: `user-${n}/app` });
  }
  t.is(await value(NUMBER), 1);
  pull.state = "MERGED";
  t.is(await value(NUMBER), null);
});

test("a branch that tracks origin/main is never looked up as main", async (t) => {
  const { github, git, commit, value } = await scene(t);
  git("worktree", "add", "-b", "new", "../new", "origin/main");
  github.pullRequest({ branch: "main", state: "MERGED", commit: git("rev-parse", "main") });
  github.pullRequest({ branch: "main", commit });
  git("config", "push.default", "upstream");
  t.is(await value(NUMBER, { folder: "new" }), null);
  t.like(github.requests, [{ variables: { branch0: "new" } }]);
  t.is(github.requests.length, 1);
});

test("a default branch that only GitHub knows of is not matched either", async (t) => {
  const { github, git, value } = await scene(t);
  github.repository("acme/app", { defaultBranch: "trunk" });
  github.pullRequest({ branch: "trunk" });
  track(git, "feat", "origin", "refs/heads/trunk");
  t.is(await value(NUMBER), null);
});

test("a branch that tracks another name has that name's pull request", async (t) => {
  const { github, git, value } = await scene(t);
  track(git, "feat", "origin", "refs/heads/remote-name");
  github.pullRequest({ number: 1, branch: "remote-name" });
  t.is(await value(NUMBER), 1);
  github.pullRequest({ number: 2, branch: "feat" });
  t.is(await value(NUMBER), 2);
  git("config", "push.default", "upstream");
  t.is(await value(NUMBER), 1);
});

test("a branch stacked on another does not take its pull request", async (t) => {
  const { github, git, value } = await scene(t);
  track(git, "feat", "origin", "refs/heads/below");
  github.pullRequest({ branch: "below", commit: git("rev-parse", "main") });
  git("branch", "below", "main");
  t.is(await value(NUMBER), null);
  git("branch", "--delete", "below");
  git("update-ref", "refs/remotes/origin/feat", "feat");
  t.is(await value(NUMBER), null);
});

test("a new branch with a reused name does not get the old merged pull request", async (t) => {
  const { box, github, git, commit, value } = await scene(t);
  git("switch", "main");
  git("merge", "--no-ff", "feat", "--message", "Merge");
  const pull = github.pullRequest({
    state: "MERGED",
    commit,
    mergeCommit: git("rev-parse", "HEAD"),
  });
  git("switch", "--force-create", "feat");
  t.is(await value(NUMBER), null);
  box.commit("app", { "more.txt": "" });
  pull.commit = "b".repeat(40);
  t.is(await value(NUMBER), null);
});

test("a finished pull request is the branch's while the branch holds its work", async (t) => {
  const { box, github, git, commit, value } = await scene(t);
  github.pullRequest({ state: "MERGED", commit, mergeCommit: "c".repeat(40) });
  t.is(await value(NUMBER), 1);
  box.commit("app", { "more.txt": "" });
  t.is(await value(NUMBER), 1);
  git("reset", "--hard", "main");
  t.is(await value(NUMBER), null);
});

test("a finished pull request whose last commit is not here is unconfirmed", async (t) => {
  const { github, commit, field, value } = await scene(t);
  const pull = github.pullRequest({ number: 4, state: "MERGED" });
  const unconfirmed = await field(NUMBER);
  t.is(unconfirmed.value, null);
  t.regex(unconfirmed.error, /unconfirmed: merged pull request #4.*pull\/4\/head/);
  pull.earlierCommits = [commit];
  t.is(await value(NUMBER), 4);
});

test("a pull request that is rebased on GitHub and merged stays the branch's", async (t) => {
  const { github, commit, value } = await scene(t);
  const pull = github.pullRequest({ commit });
  t.is(await value("pull_request_state"), "OPEN");
  Object.assign(pull, { state: "MERGED", commit: "d".repeat(40) });
  t.is(await value("pull_request_state"), "MERGED");
});

test("the pull request is kept while a linked worktree is stopped in a rebase", async (t) => {
  const { box, github, git, value } = await scene(t);
  git("worktree", "add", "-b", "clash", "../clash", "main");
  const commit = box.commit("clash", { "feat.txt": "other work" });
  github.pullRequest({ number: 5, branch: "clash", commit });
  t.throws(() => box.git("clash", "rebase", "feat"));
  t.is(await value("git_operation", { folder: "clash" }), "rebase");
  t.is(await value(NUMBER, { folder: "clash" }), 5);
});

test("a branch's name reaches GitHub as a variable, never as query text", async (t) => {
  const { github, git, value } = await scene(t);
  const branch = `x"){id}$owner#'é`;
  git("switch", "--create", branch);
  github.pullRequest({ branch });
  t.is(await value(NUMBER), 1);
  t.false(github.requests[0].query.includes(branch));
});

test("a branch cut from a shared one has its pull request only once its work is there", async (t) => {
  const { box, github, git, commit, value } = await scene(t);
  git("update-ref", "refs/remotes/origin/develop", commit);
  const pull = github.pullRequest({ branch: "develop", commit });
  git("switch", "--create", "mine", "origin/develop");
  const own = box.commit("app", { "mine.txt": "" });
  t.is(await value(NUMBER), null);
  pull.commit = "e".repeat(40);
  t.is(await value(NUMBER), null, "develop has moved on, and was not fetched");

  pull.commit = own;
  git("update-ref", "refs/remotes/origin/develop", own);
  box.commit("app", { "more.txt": "" });
  t.is(await value(NUMBER), 1);
});

test("a renamed branch keeps its pull request", async (t) => {
  const { box, github, git, commit, value } = await scene(t);
  git("update-ref", "refs/remotes/origin/theirs", commit);
  github.pullRequest({ branch: "theirs", commit });
  git("switch", "theirs");
  git("branch", "--move", "renamed");
  box.commit("app", { "more.txt": "" });
  t.is(await value(NUMBER), 1);
});

test("a detached HEAD matches its bookmarks in a Jujutsu repository, and nowhere else", async (t) => {
  const { box, github, git, commit, host } = await scene(t);
  github.pullRequest({ commit });
  github.pullRequest({ branch: "main" });
  git("branch", "another");
  git("switch", "--detach");
  const { field } = await host();
  t.deepEqual(await field(NUMBER), { value: null });
  box.write("app/.jj", { ".gitignore": "/*\n" });
  t.deepEqual(await field(NUMBER), { value: 1 });
  git("branch", "--delete", "--force", "feat");
  t.deepEqual(await field(NUMBER), { value: null });
  git("update-ref", "refs/remotes/origin/feat", commit);
  t.deepEqual(await field(NUMBER), { value: 1 });
  git("switch", "--detach", "main");
  t.deepEqual(await field(NUMBER), { value: null });
});
