import { chmodSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { runCollector } from "fleetmeta/testing";
import { cloned } from "../../../support/git.js";
import { testOfPermissions } from "../../../support/programs.js";
import { test } from "../../../support/test.js";

test("a folder outside any repository has no git fields", async (t) => {
  t.deepEqual(await runCollector("git", { files: { HEAD: "not a repository" } }), {});
});

test("a fresh clone gives every field", async (t) => {
  const box = cloned(t);
  const commit = box.git("app", "rev-parse", "HEAD");
  t.deepEqual(await runCollector("git", { sandbox: box, folder: "app" }), {
    git_branch: "main",
    git_sha: commit.slice(0, 7),
    git_commit: commit,
    git_subject: "First commit",
    git_committed_at: new Date(box.git("app", "log", "-1", "--format=%cI")).toISOString(),
    git_dirty: false,
    git_staged: 0,
    git_modified: 0,
    git_untracked: 0,
    git_conflicted: 0,
    git_operation: null,
    git_upstream: "origin/main",
    git_upstream_gone: false,
    git_ahead: 0,
    git_behind: 0,
    git_unpushed: 0,
    git_base: "origin/main",
    git_base_ahead: 0,
    git_base_behind: 0,
    git_integrated: false,
    git_locked: false,
    git_remote: box.path("origin.git"),
  });
});

test("an unborn branch has a name and no commit", async (t) => {
  const box = cloned(t);
  box.git("app", "worktree", "add", "--detach", "../fresh");
  box.git("fresh", "switch", "--orphan", "fresh");
  await box.expect("fresh", { branch: "fresh", commit: null, subject: null, base_ahead: null });
  await box.expect("fresh", { branch: "fresh", sha: null, dirty: false, unpushed: 0 });
});

test("a detached worktree has a commit and no branch", async (t) => {
  const box = cloned(t);
  box.git("app", "worktree", "add", "--detach", "../loose");
  const commit = box.git("app", "rev-parse", "HEAD");
  await box.expect("loose", { branch: null, commit });
  await box.expect("loose", { branch: null, commit, dirty: false, upstream: null, ahead: null });
});

test("a tag named like the branch does not change the branch's name", async (t) => {
  const box = cloned(t);
  box.git("app", "switch", "--create", "feat");
  box.git("app", "tag", "feat");
  await box.expect("app", { branch: "feat" });
  await box.expect("app", { branch: "feat", dirty: false, integrated: false });
});

test("a bare repository is bare, not detached, and its worktrees report normally", async (t) => {
  const box = cloned(t);
  box.git("origin.git", "worktree", "add", "../work", "main");
  t.deepEqual(await runCollector("git", { sandbox: box, folder: "origin.git" }), {
    git_bare: true,
    git_remote: box.path("seed"),
  });
  await box.expect("work", { branch: "main", dirty: false, base: "main" });
});

test("a subfolder reports the repository that it is in", async (t) => {
  const box = cloned(t);
  box.write("app", { "docs/new.md": "", "b.txt": "" });
  await box.expect("app/docs", { branch: "main", untracked: 2 });
});

test("entries are counted as git status lists them, whatever their names hold", async (t) => {
  const box = cloned(t);
  box.commit("app", { "b.txt": "b\n".repeat(20), "c.txt": "c" });
  box.git("app", "mv", "b.txt", "? renamed.txt");
  box.write("app", { "a.txt": "staged" });
  box.git("app", "add", "a.txt");
  box.write("app", {
    "a.txt": "and edited",
    "café.txt": "",
    "two\n? lines": "",
    "new/x": "",
    "new/y": "",
  });
  rmSync(box.path("app/c.txt"));
  await box.expect("app", { dirty: true, staged: 2, modified: 2, untracked: 3, conflicted: 0 });
});

test("more untracked files than a command's output may hold are all counted", async (t) => {
  const box = cloned(t);
  const count = 6000;
  for (let index = 0; index < count; index++) {
    writeFileSync(box.path("app", `${index}`.padEnd(200, "x")), "");
  }
  await box.expect("app", { untracked: count });
});

const conflicting = (t) => {
  const box = cloned(t);
  box.git("app", "worktree", "add", "-b", "feat", "../feat");
  box.commit("feat", { "a.txt": "ours\n" });
  box.git("feat", "push", "--set-upstream", "origin", "feat");
  box.commit("feat", { "a.txt": "ours again\n" });
  box.commit("app", { "a.txt": "theirs\n" });
  return box;
};

for (const backend of ["--merge", "--apply"]) {
  test(`a rebase (${backend}) stopped on a conflict keeps the original branch`, async (t) => {
    const box = conflicting(t);
    box.stopped("feat", "rebase", backend, "main");
    await box.expect("feat", { branch: "feat" });
    await box.expect("feat", {
      operation: "rebase",
      conflicted: 1,
      branch: "feat",
      upstream: "origin/feat",
      upstream_gone: false,
      ahead: 1,
    });
    await box.expect("app", { operation: null, conflicted: 0 });
  });
}

for (const [operation, target] of [
  ["merge", "main"],
  ["cherry-pick", "main"],
  ["revert", "HEAD~1"],
]) {
  test(`a ${operation} stopped on a conflict is named`, async (t) => {
    const box = conflicting(t);
    box.stopped("feat", operation, target);
    await box.expect("feat", { operation, conflicted: 1, dirty: true, branch: "feat" });
  });
}

test("a bisection is named", async (t) => {
  const box = conflicting(t);
  box.git("feat", "bisect", "start", "HEAD", "HEAD~2");
  await box.expect("feat", { operation: "bisect", branch: null });
});

test("a submodule reports itself, and an edit in it makes its parent dirty", async (t) => {
  const box = cloned(t);
  box.git("app", "-c", "protocol.file.allow=always", "submodule", "add", "../seed", "lib");
  box.commit("app", {});
  await box.expect("app", { dirty: false });
  box.write("app/lib", { "a.txt": "edited" });
  await box.expect("app/lib", { branch: "main", modified: 1, remote: box.path("seed") });
  await box.expect("app", { dirty: true, modified: 1 });
});

test("a repository that another user owns is an error with its fix, wherever git is needed", async (t) => {
  const box = cloned(t);
  const env = { GIT_TEST_ASSUME_DIFFERENT_OWNER: "1" };
  const fields = await box.read("app", ["subject", "dirty", "operation", "remote", "base"], {
    env,
  });
  for (const { error } of Object.values(fields)) t.regex(error, /another user.*safe\.directory/);
});

test("a storage format that git cannot open says that git is too old", async (t) => {
  const box = cloned(t);
  box.git("app", "config", "core.repositoryFormatVersion", "1");
  box.git("app", "config", "extensions.fromTheFuture", "true");
  const { base, dirty } = await box.read("app", ["base", "dirty"]);
  t.regex(base.error, /git is too old/);
  t.regex(dirty.error, /git is too old/);
});

test("without git, each field that needs it says that it is missing", async (t) => {
  const box = cloned(t);
  mkdirSync(box.path("empty"));
  const error = "git is not installed, or not on the PATH";
  await box.expect(
    "app",
    { branch: "main", dirty: { error } },
    { env: { PATH: box.path("empty") } },
  );
});

test("neither the user's settings nor inherited variables change an answer", async (t) => {
  const box = cloned(t);
  box.commit("app", { "b.txt": "b\n".repeat(20) }, "Café");
  box.git("app", "mv", "b.txt", "c.txt");
  box.write("app", { "new/x": "", "new/y": "" });
  const scenario = { sandbox: box, folder: "app" };
  const plain = await runCollector("git", scenario);

  box.write("home", {
    ".gitconfig": `[status]\nshowUntrackedFiles = no\naheadBehind = false\nrenames = false\nshowStash = true
      [core]\nabbrev = 20\n[color]\nui = always\n[i18n]\nlogOutputEncoding = UTF-16\n[log]\nshowSignature = true`,
  });
  const env = {
    GIT_DIR: box.path("seed/.git"),
    GIT_INDEX_FILE: box.path("none"),
    LANG: "de_DE.UTF-8",
  };
  t.deepEqual(await runCollector("git", { ...scenario, env }), plain);
  t.like(plain, { git_staged: 1, git_untracked: 1, git_ahead: 1, git_subject: "Café" });
});

test("a damaged repository is an error, not its parent's answer or an empty one", async (t) => {
  const box = cloned(t);
  box.repository("app/inner");
  box.write("app/inner/.git", { HEAD: "" });
  await t.throwsAsync(runCollector("git", { sandbox: box, folder: "app/inner" }), {
    message: /HEAD is damaged/,
  });
  box.write("seed/.git", { "refs/heads/main": "" });
  for (const { error } of Object.values(await box.read("seed", ["branch", "sha", "dirty"])))
    t.truthy(error);
});

testOfPermissions("a folder that git may not read never counts as clean", async (t) => {
  const box = cloned(t);
  // Root reads everything, unless it gives that right up.
  if (process.getuid() === 0) {
    const drop = "setpriv --bounding-set=-dac_override,-dac_read_search";
    box.program("git", `PATH='${box.env.PATH}' exec ${drop} git "$@"`);
  }
  chmodSync(box.write("app/locked", { "new.txt": "" }), 0o000);
  t.teardown(() => chmodSync(box.path("app/locked"), 0o700));
  const error = "git may not read locked/; mend its permissions, or ignore it";
  await box.expect("app", { branch: "main", dirty: { error }, untracked: { error } });
});

test("a worktree that git refuses does not fail its siblings' shared reads", async (t) => {
  const box = cloned(t);
  box.git("app", "worktree", "add", "../a-broken");
  box.write("app/.git/worktrees/a-broken", { HEAD: "" });
  const host = await box.host({ paths: ["app"], config: { plugins: { "github-pr": false } } });
  const [broken, sound] = (await host.listAgents({ fields: ["git_base"] })).agents;
  t.truthy(broken.errors.git_base);
  t.like(sound, { metadata: { git_base: "origin/main" }, errors: undefined });
});

test("a rebase that stashed the work and could not start is named", async (t) => {
  const box = cloned(t);
  box.write("app", { "a.txt": "edited" });
  box.write("app/.git/rebase-merge", { autostash: box.git("app", "stash", "create") });
  t.regex(box.git("app", "status"), /rebas/);
  await box.expect("app", { operation: "rebase", branch: "main" });
});
