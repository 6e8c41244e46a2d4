// The life of a branch where there is no forge.
import { rmSync } from "node:fs";
import { countGit } from "../../../support/git.js";
import { test } from "../../../support/test.js";
import { fleet } from "./support.js";

test("a branch goes from nothing through unpushed and unmerged to merged, in a running host", async (t) => {
  const box = fleet(t);
  box.branch("feat");
  const host = await box.host({ paths: ["app"] });
  const expect = async (...expected) => {
    const { data } = await host.getMetadata("feat", {
      fields: ["attention", "attention_reason", "safe_to_remove"],
    });
    t.deepEqual(
      [data.attention, data.attention_reason, data.safe_to_remove].map(({ value }) => value),
      expected,
    );
  };
  await expect(null, null, false);
  box.write("feat", { b: "b", ".gitignore": "vendor/\n" });
  await expect("unpushed", "Uncommitted changes; commit or discard them", false);
  box.commit("feat", {});
  await expect("unpushed", "1 commit on no remote; push the branch", false);
  box.git("feat", "push", "origin", "feat");
  await expect(
    "unmerged",
    "Pushed, but not in origin/main; open a pull request, or merge it",
    false,
  );
  box.squash("feat");
  await expect(
    "merged",
    "Its work is in the local main; run fleetmeta clean to see whether the worktree can go",
    true,
  );
  box.git("app", "push", "origin", "main", ":feat");
  const merged = [
    "merged",
    "Its work is in origin/main; run fleetmeta clean to see whether the worktree can go",
  ];
  await expect(...merged, true);
  box.git("app", "worktree", "lock", "../feat");
  await expect(...merged, false);
  box.git("app", "worktree", "unlock", "../feat");
  box.write("feat", { "vendor/readme": "" });
  await expect(...merged, true);
  box.repository("feat/vendor/library");
  await expect(...merged, false);
});

test("work merged into the local main is merged, and only main has something to push", async (t) => {
  const box = fleet(t);
  box.branch("forward", { f: "f" });
  box.git("forward", "push", "origin", "forward");
  box.git("app", "merge", "--ff-only", "forward");
  const rows = await box.expect({ app: "unpushed", forward: "merged, safe" });
  t.is(rows.app.attention_reason, "1 commit that origin/main lacks; push the branch");

  box.branch("joined", { j: "j" });
  box.git("app", "merge", "--no-ff", "--no-edit", "joined");
  box.branch("fresh", undefined, "main");
  box.branch("later", { l: "l" }, "main");
  const { later } = await box.expect({
    app: "unpushed",
    joined: "merged, safe",
    fresh: "null, safe",
    later: "unpushed",
  });
  t.regex(later.attention_reason, /^1 commit on/);
});

test("inherited commits are not a workspace's work, unless nothing else holds them", async (t) => {
  const box = fleet(t);
  box.git("seed", "switch", "--create", "develop");
  box.commit("seed", { d: "d" });
  box.git("seed", "push", "../origin.git", "develop", "develop:adopted");
  box.git("app", "fetch");
  for (const name of ["develop", "adopted"]) box.git("app", "worktree", "add", `../${name}`, name);
  box.branch("cut", undefined, "origin/develop");
  box.branch("parent", { p: "p" });
  for (const name of ["child", "twin"]) box.branch(name, undefined, "parent");
  await box.expect({
    develop: "null, safe",
    cut: "null, safe",
    adopted: "unmerged",
    parent: "unpushed",
    child: "null, safe",
  });
  box.git("parent", "reset", "--hard", "origin/main");
  await box.expect({ parent: "null, safe", child: "unpushed", twin: "unpushed" });
});

test("a commit after the squash is not merged, even one that only takes work back", async (t) => {
  const box = fleet(t);
  box.branch("feat", { b: "b" });
  box.commit("feat", { c: "c", "a.txt": "1\ntwo\n3\n" });
  box.squash("feat");
  box.git("app", "push");
  box.branch("file", undefined, "feat");
  box.git("file", "rm", "c");
  box.commit("file", {});
  box.branch("line", { "a.txt": "1\ntwo\nthree\n" }, "feat");
  await box.expect({ feat: "merged, safe", file: "unpushed", line: "unpushed" });
});

test("merging the base in finishes only work that the base has copied", async (t) => {
  const box = fleet(t);
  for (const name of ["squashed", "undone", "dropped"]) box.branch(name, { [name]: name });
  box.git("undone", "revert", "--no-edit", "HEAD");
  box.squash("squashed");
  box.git("app", "push");
  for (const name of ["squashed", "undone"]) box.git(name, "merge", "--no-edit", "main");
  box.git("dropped", "merge", "--no-commit", "main");
  box.git("dropped", "rm", "dropped");
  box.commit("dropped", {});
  await box.expect({ squashed: "merged, safe", undone: "unpushed", dropped: "unpushed" });
});

test("commits made before their branch are its work, whichever remote branch holds them", async (t) => {
  const box = fleet(t);
  box.git("app", "worktree", "add", "--detach", "../late");
  const commit = box.commit("late", { b: "b" });
  box.git("late", "switch", "--create", "late");
  box.git("late", "push", "origin", "HEAD:other-name");
  box.git("app", "worktree", "add", "--detach", "../visitor", commit);
  box.git("visitor", "switch", "--create", "visitor");
  await box.expect({ late: "unmerged", visitor: "null, safe" });
});

test("a detached HEAD has work only if it made commits, and a stash keeps its worktree", async (t) => {
  const box = fleet(t);
  box.branch("feat", { b: "b" });
  for (const name of ["looking", "working"])
    box.git("app", "worktree", "add", "--detach", `../${name}`, "feat");
  box.commit("working", { c: "c" });
  box.branch("bisecting");
  box.git("bisecting", "bisect", "start");
  box.branch("stashed");
  box.write("stashed", { "a.txt": "edited" });
  box.git("stashed", "stash");
  await box.expect({
    looking: "null, safe",
    working: "unpushed",
    bisecting: "unpushed",
    stashed: "null",
  });
  box.git("app", "worktree", "remove", "../stashed");
  t.regex(box.git("app", "stash", "list"), /on stashed/);
});

test("work stays the checkout's through a new branch name, a rebase and a dropped commit", async (t) => {
  const box = fleet(t);
  box.branch("renamed", { r: "r" });
  box.git("renamed", "switch", "--create", "better-name");
  box.branch("rebased", { b: "b" });
  box.commit("app", { moved: "" });
  box.git("app", "push");
  box.git("rebased", "rebase", "main");
  box.commit("rebased", { slip: "" });
  box.git("rebased", "reset", "--hard", "HEAD~1");
  box.git("rebased", "push", "origin", "HEAD:other-name");
  box.branch("stacked", { s: "s" });
  box.git("stacked", "push", "origin", "stacked");
  box.git("stacked", "switch", "--create", "next");
  await box.expect({ renamed: "unpushed", rebased: "unmerged", stacked: "null, safe" });
});

test("a change that the base had taken back is not merged, but one that it later moves is", async (t) => {
  const box = fleet(t);
  box.branch("moved", { note: "note" });
  box.squash("moved");
  box.branch("again");
  box.commit("app", { "a.txt": "on\n" });
  box.git("app", "revert", "--no-edit", "HEAD");
  box.git("app", "push");
  box.commit("again", { "a.txt": "on\n" }, "Turn it on again");
  box.env.GIT_COMMITTER_DATE = new Date(Date.now() + 60_000).toISOString();
  box.git("app", "mv", "note", "notes");
  box.commit("app", {});
  box.git("app", "push");
  await box.expect({ again: "unpushed", moved: "merged, safe" });
});

test("commits that a detached HEAD left behind keep their worktree, until something holds them", async (t) => {
  const box = fleet(t);
  const tips = {};
  for (const name of ["lost", "named", "squashed"]) {
    box.git("app", "worktree", "add", "--detach", `../${name}`);
    tips[name] = box.commit(name, { [name]: name });
    box.git(name, "checkout", "origin/main");
  }
  box.git("app", "branch", "kept", tips.named);
  box.squash(tips.squashed);
  box.git("app", "push");
  box.git("app", "worktree", "add", "--detach", "../amended");
  box.commit("amended", { b: "draft" });
  box.git("amended", "switch", "--create", "amended");
  box.write("amended", { b: "final" });
  box.git("amended", "commit", "--all", "--amend", "--no-edit");
  box.squash("amended");
  await box.expect({
    amended: "merged, safe",
    lost: "null",
    named: "null, safe",
    squashed: "null, safe",
  });
});

test("files and commits of a submodule that is not checked out keep their worktree", async (t) => {
  const box = fleet(t);
  const submodule = (cwd, ...args) =>
    box.git(cwd, "-c", "protocol.file.allow=always", "submodule", ...args);
  submodule("app", "add", box.path("seed"), "lib");
  box.commit("app", {});
  box.git("app", "push");
  for (const name of ["untouched", "written", "emptied"]) box.branch(name, undefined, "main");
  box.write("written", { "lib/patch.c": "" });
  submodule("emptied", "update", "--init");
  submodule("emptied", "deinit", "lib");
  await box.expect({ untouched: "null, safe", written: "null", emptied: "null" });
});

test("a nested worktree is not the outer one's work, but makes it unsafe to remove", async (t) => {
  const box = fleet(t);
  for (const name of ["outer", "mixed", "clone", "bare", "assumed", "linked"]) box.branch(name);
  box.git("app", "worktree", "add", ".claude/worktrees/x");
  box.git("outer", "worktree", "add", "ignored/y");
  box.git("mixed", "worktree", "add", "trees/z");
  box.write("mixed", { "trees/notes.txt": "" });
  box.repository("clone/library");
  box.git("bare", "init", "--bare", "ignored/store.git");
  box.write("app", { ".git/info/exclude": "ignored/\n" });
  box.git("assumed", "update-index", "--assume-unchanged", "a.txt");
  box.write("assumed", { "a.txt": "edited" });
  box.git("linked", "-c", "protocol.file.allow=always", "submodule", "add", box.path("seed"));
  box.commit("linked", {});
  box.git("linked", "push", "origin", "HEAD:main");
  await box.expect({
    app: "null",
    x: "null, safe",
    outer: "null",
    mixed: "unpushed",
    clone: "unpushed",
    bare: "null",
    assumed: "null",
    linked: "merged",
  });
  t.true((await box.judge({ fields: ["git_dirty"] })).app.git_dirty);
});

test("without a remote, work waits to be merged into main", async (t) => {
  const box = fleet(t);
  box.git("seed", "worktree", "add", "../feat");
  box.commit("feat", { b: "b" });
  const { feat } = await box.expect({ seed: "null", feat: "unpushed" }, { path: "seed" });
  t.is(feat.attention_reason, "1 commit, and no remote; merge the branch into main");
  box.git("seed", "merge", "feat");
  await box.expect({ seed: "null", feat: "merged, safe" }, { path: "seed" });
  box.git("seed", "remote", "add", "origin", "../origin.git");
  await box.expect({ seed: "unpushed", feat: "merged, safe" }, { path: "seed" });
});

test("in a fork, work is merged once upstream has it", async (t) => {
  const box = fleet(t);
  box.git("app", "remote", "add", "--fetch", "upstream", "../seed");
  box.commit("app", { b: "b" });
  box.git("app", "push");
  await box.expect({ app: "unmerged" });
  box.git("seed", "pull", "../origin.git", "main");
  box.git("app", "fetch", "upstream");
  await box.expect({ app: "null" });
});

test("work that a partial clone cannot compare is unmerged, until the advised fetch", async (t) => {
  const box = fleet(t);
  box.branch("feat", { "a.txt": "1\ntwo\nthree\n" });
  box.squash("feat");
  box.commit("app", { "a.txt": "1\ntwo\n3\n" });
  box.git("app", "push", "origin", "main", "feat");
  box.git("origin.git", "config", "uploadpack.allowFilter", "true");
  box.git(
    ".",
    "clone",
    "--filter=blob:none",
    "--branch=feat",
    `file://${box.path("origin.git")}`,
    "part",
  );
  await box.expect({ part: "unmerged" }, { path: "part" });
  const { integrated } = await box.read("part", ["integrated"]);
  box.follow("part", integrated.error);
  await box.expect({ part: "merged" }, { path: "part" });
});

test("work that a shallow clone cannot compare is unmerged, until the advised fetch", async (t) => {
  const box = fleet(t);
  box.branch("feat", { b: "b" });
  box.squash("feat");
  box.git("app", "push", "origin", "main", "feat");
  const url = `file://${box.path("origin.git")}`;
  box.git(".", "clone", "--depth=1", "--no-single-branch", "--branch=feat", url, "thin");
  await box.expect({ thin: "unmerged" }, { path: "thin" });
  box.follow("thin", (await box.read("thin", ["integrated"])).integrated.error);
  await box.expect({ thin: "merged" }, { path: "thin" });
});

test("a bare clone's worktrees need nobody until they commit, and its HEAD is the base", async (t) => {
  const box = fleet(t);
  box.branch("theirs", { t: "t" });
  box.git("app", "push", "origin", "main:develop", "theirs");
  box.git("origin.git", "symbolic-ref", "HEAD", "refs/heads/develop");
  box.git(".", "clone", "--bare", "origin.git", "bare.git");
  for (const name of ["develop", "theirs", "new"]) {
    box.git(
      "bare.git",
      "worktree",
      "add",
      ...(name === "new" ? ["-b", name, "../at-new"] : [`../at-${name}`, name]),
    );
  }
  box.git("app", "push", "origin", `${box.commit("app", { d: "d" })}:develop`);
  box.git("at-develop", "pull", "origin", "develop");
  const options = { path: "bare.git" };
  await box.expect({ "at-develop": "null", "at-theirs": "null", "at-new": "null, safe" }, options);

  box.commit("at-new", { b: "b" });
  box.git("at-new", "push", "origin", "new");
  const rows = await box.expect({ "at-new": "unknown" }, options);
  box.follow("at-new", rows["at-new"].attention_reason);
  await box.expect({ "at-new": "unmerged" }, options);
  t.deepEqual(await box.read("at-new", ["base"]), { base: "origin/develop" });
});

test("a default branch in doubt is an error, which the advised command settles", async (t) => {
  const box = fleet(t);
  box.branch("feat", { b: "b" });
  box.git("app", "push", "origin", "feat", "feat:master");
  box.git("app", "remote", "set-head", "origin", "--delete");
  box.git(".", "clone", "--single-branch", "--branch=feat", "origin.git", "single");
  for (const folder of ["feat", "single"]) {
    const { base } = await box.read(folder, ["base"]);
    t.regex(base.error, /does not record the default branch/);
    await box.expect({ [folder]: "unknown" }, { path: folder });
    box.follow(folder, base.error);
    await box.expect({ [folder]: "unmerged" }, { path: folder });
  }
});

test("a locked worktree whose folder is gone is forgotten by the advised command", async (t) => {
  const box = fleet(t);
  box.git("app", "worktree", "add", "--lock", "-b", "gone", "../it's gone");
  t.deepEqual(await box.read("it's gone", ["locked"]), { locked: true });
  t.deepEqual(await box.read("app", ["locked"]), { locked: false });
  rmSync(box.path("it's gone"), { recursive: true });
  const [message] = Object.values((await box.judge({ fields: ["git_branch"] }))["it's gone"]);
  box.follow("app", message);
  t.deepEqual(Object.keys(await box.judge()), ["app"]);
});

test("the default list costs one status for a busy workspace, and little more for an idle one", async (t) => {
  const box = fleet(t);
  const names = ["a", "b", "c", "d", "e", "f"];
  for (const name of names) box.branch(name, name < "d" ? { [name]: name } : undefined);
  box.write("f", { "new/file": "" });
  const calls = countGit(box);
  const cost = async () => {
    await box.cli(["list", "app"]);
    return calls().sort().join(" ").replace("--literal-pathspecs", "ls-files");
  };
  const statuses = Array(names.length + 1)
    .fill("status")
    .join(" ");
  // Each new commit is compared with the base once, and the answer is stored.
  t.is(await cost(), `ls-files config for-each-ref log log log rev-list ${statuses}`);
  t.is(await cost(), `ls-files config for-each-ref rev-list ${statuses}`);
  // Once the base has moved, each of the three branches with commits takes two more, and the rest share two.
  box.commit("app", { moved: "" });
  box.git("app", "push");
  await cost();
  const more = "--literal-pathspecs ".repeat(3 * 2);
  t.is(await cost(), `ls-files ${more}config for-each-ref rev-list rev-list rev-list ${statuses}`);
  await Promise.all(["app", ...names].map((cwd) => box.cli(["report", "busy"], { cwd })));
  calls();
  t.is(await cost(), `config ${statuses}`);
});
