import { giteaDriver } from "../../../support/forges/drivers.js";
import { forgeScene, TIMEOUTS } from "../../../support/forges/scene.js";
import { shareGitea } from "../../../support/gitea/index.js";
import { testWith } from "../../../support/programs.js";
import { test as anyTest } from "../../../support/test.js";

const test = testWith("gitea");
// With pages of two, a few pull requests show what would take hundreds.
const driver = giteaDriver(shareGitea(anyTest, { pageSize: 2 }));
const NUMBER = "pull_request_number";

test("a pull request keeps its branch and commit when the branch is deleted or pushed again", async (t) => {
  const { box, forge, git, commit, push, open, expect, settle } = await forgeScene(t, driver);
  const first = await open();
  await first.check("test", "passing");
  await forge.repositories.main.api("DELETE", "/branches/feat");
  await settle({
    number: first.number,
    state: "CLOSED",
    head_commit: commit,
    check_status: "passing",
  });

  git("reset", "--hard", "main");
  box.commit("app", { "other.txt": "" });
  await push(["feat"]);
  await expect({ number: null });
  git("switch", "--create", "review", commit);
  git("config", "branch.review.remote", "origin");
  git("config", "branch.review.merge", `refs/pull/${first.number}/head`);
  await expect({ number: first.number, head_commit: commit });

  git("switch", "feat");
  const second = await open();
  await second.merge({ Do: "squash", delete_branch_after_merge: true });
  await expect({ number: second.number, state: "MERGED", attention: "merged" });
});

test("a renamed repository, and a renamed or deleted fork, still match", async (t) => {
  const { forge, git, open, expect, settle } = await forgeScene(t, driver);
  const fork = await forge.fork("mine");
  const { number } = await open({ from: "mine" });
  git("remote", "rename", "origin", "upstream");
  git("remote", "add", "origin", fork.url);
  await forge.repositories.main.api("PATCH", "", { name: "renamed" });
  await fork.api("PATCH", "", { name: "renamed-fork" });
  await expect({ number });
  await forge.gitea.users.reviewer.api("DELETE", "/repos/reviewer/renamed-fork");
  await settle({ number });
});

test("a hidden repository, a token without the scope and a lack of tokens are errors", async (t) => {
  const { box, forge, options, env, read, expect } = await forgeScene(t, driver);
  const { main } = forge.repositories;
  const failure = (error) => ({ number: { value: null, error } });
  await main.api("PATCH", "", { private: true });
  await expect(
    failure(
      `${forge.host} has no repository ${main.path} that the token from FORGEJO_TOKEN may read`,
    ),
    {
      env: { GITEA_TOKEN: undefined, FORGEJO_TOKEN: forge.gitea.users.guest.readToken },
    },
  );
  const narrow = { env: { GITEA_TOKEN: await forge.gitea.users.owner.tokenFor("read:user") } };
  t.regex((await read(["number"], narrow)).number.error, /HTTP 403: .*read:repository/);
  const twoHosts = {
    options: { ...options, hosts: { ...options.hosts, "other.example.com": null } },
  };
  await expect(failure(`no token for ${forge.host}: give the host a token_env`), twoHosts);

  await main.api("PATCH", "", { has_pull_requests: false });
  await expect({ number: null });
  box.write(".", {
    "config.json": JSON.stringify({ plugins: { "gitea-pr": options }, timeouts: TIMEOUTS }),
  });
  const { stdout } = await box.cli(["doctor", "--config", box.path("config.json")], {
    cwd: "app",
    env,
  });
  t.regex(stdout, /ok +Gitea \(127\S+\): token from GITEA_TOKEN; version \d/);
});

test("a fleet shares the lists, and one that they leave out is asked for by name", async (t) => {
  const { box, forge, relay, git, options, env, push, open } = await forgeScene(t, driver);
  const branches = Array.from({ length: 8 }, (_, index) => `agent/${index + 1}`);
  const expected = { app: branches.length + 1 };
  for (const [index, branch] of branches.entries()) {
    git("worktree", "add", "--quiet", "-b", branch, `../w${index}`);
    box.commit(`w${index}`, { "own.txt": branch });
    await push([branch]);
    const pull = await open({ branch });
    if (index < 5) await pull.close();
    expected[`w${index}`] = pull.number;
  }
  // One that is opened by a push to refs/for has no branch at all, and is matched by its commit.
  await forge.repositories.main.push(box, "app", "feat:refs/for/main/feat");

  // The first has moved on from its pull request, so only its name can find that.
  box.commit("w0", { "later.txt": "" });

  const config = { plugins: { "gitea-pr": options }, timeouts: TIMEOUTS };
  const host = await box.host({ paths: ["app"], config, env });
  const { agents } = await host.listAgents({ fields: [NUMBER] });
  t.deepEqual(
    Object.fromEntries(
      agents.map(({ name, metadata, errors }) => [name, errors ?? metadata[NUMBER]]),
    ),
    expected,
  );
  const count = (pattern) => relay.requests.filter(({ path }) => pattern.test(path)).length;
  t.deepEqual(
    [/state=open/, /state=closed/, /branches\/main/, /pulls\/main\//].map(count),
    [2, 2, 1, 1],
  );
});

test("an old pull request into another base is found by its commit", async (t) => {
  const { push, open, expect } = await forgeScene(t, driver);
  await push(["main:release", ...[1, 2, 3, 4, 5].map((n) => `feat:other-${n}`)]);
  const old = await open({ base: "release" });
  await old.close();
  for (const n of [1, 2, 3, 4, 5]) await (await open({ branch: `other-${n}`, commit: "" })).close();
  await expect({ number: old.number, state: "CLOSED" });
});

test("Forgejo's null entries hide no pull request, and a list that shrinks is not trusted", async (t) => {
  const { relay, open, read, expect } = await forgeScene(t, driver);
  const { number } = await open();
  const answerLists = (totalOf) => {
    relay.intercept = ({ path }) =>
      path.includes("state=open") && { headers: { "x-total-count": totalOf(path) }, body: [null] };
  };
  answerLists(() => 1);
  await expect({ number });
  answerLists((path) => (path.endsWith("page=1") ? 3 : 2));
  t.regex((await read(["number"])).number.error, /changed while it was read/);
});
