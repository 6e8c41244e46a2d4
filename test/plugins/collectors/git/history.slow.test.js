import { writeFileSync } from "node:fs";
import { cloned, countGit } from "../../../support/git.js";
import { testOnLinuxWith } from "../../../support/programs.js";
import { test } from "../../../support/test.js";

/** A worktree `feat`, cut from `origin/main`, with two commits. */
function withFeature(t) {
  const box = cloned(t);
  box.git("app", "worktree", "add", "-b", "feat", "../feat", "origin/main");
  box.commit("feat", { "a.txt": "one\n2\nthree\n" });
  box.commit("feat", { "b.txt": "new\n" });
  const publishMain = () => box.git("app", "push", "origin", "main");
  const squash = () => {
    box.git("app", "merge", "--squash", "feat");
    box.commit("app", {}, "Squash");
  };
  return { ...box, publishMain, squash };
}

test("work pushed without -u is ahead of its upstream, and not unpushed", async (t) => {
  const box = withFeature(t);
  await box.expect("feat", { upstream: "origin/main", ahead: 2, behind: 0, unpushed: 2 });
  box.git("feat", "push", "origin", "feat");
  await box.expect("feat", { upstream: "origin/main", ahead: 2, unpushed: 0 });
});

test("an upstream that is gone gives no distance", async (t) => {
  const box = withFeature(t);
  box.git("feat", "push", "--set-upstream", "origin", "feat");
  box.git("feat", "push", "origin", ":feat");
  await box.expect("feat", {
    upstream: "origin/feat",
    upstream_gone: true,
    ahead: null,
    behind: null,
  });
});

test("without a remote nothing is unpushed, and the base is a local branch", async (t) => {
  const box = cloned(t);
  box.git("seed", "branch", "--move", "master");
  await box.expect("seed", { unpushed: null, remote: null, base: "master", upstream: null });
});

test("upstream's default branch is the base, not a stale fork's", async (t) => {
  const box = cloned(t);
  box.commit("seed", { "c.txt": "" });
  box.git("app", "remote", "add", "--fetch", "upstream", "../seed");
  await box.expect("app", { base: "upstream/main", base_ahead: 0, base_behind: 1, behind: 0 });
});

test("a default branch of any name is the base", async (t) => {
  const box = cloned(t);
  box.git("seed", "switch", "--create", "trunk");
  box.git(".", "clone", "seed", "other");
  await box.expect("other", { base: "origin/trunk" });
});

test("a shallow clone without the merge base gives no distance", async (t) => {
  const box = cloned(t);
  box.git("seed", "branch", "old");
  for (const name of ["x", "y", "z"]) box.commit("seed", { [name]: "" });
  box.git(".", "clone", "--depth=1", "--no-single-branch", `file://${box.path("seed")}`, "thin");
  box.git("thin", "switch", "--create", "feat", "--track", "origin/main");
  box.commit("thin", { w: "" });
  await box.expect("thin", { ahead: 1, behind: 0, base_ahead: 1, unpushed: 1 });

  box.git("thin", "reset", "--hard", "origin/old");
  const fields = await box.read("thin", [
    "ahead",
    "behind",
    "base_ahead",
    "base_behind",
    "integrated",
  ]);
  for (const { error } of Object.values(fields)) t.regex(error, /no merge base/);
});

test("a single-branch clone does not call pushed work unpushed", async (t) => {
  const box = cloned(t);
  box.git(".", "clone", "--single-branch", "origin.git", "single");
  box.git("single", "switch", "--create", "feat");
  box.commit("single", { "b.txt": "" });
  box.git("single", "push", "--set-upstream", "origin", "feat");
  const { upstream, ahead, unpushed } = await box.read("single", ["upstream", "ahead", "unpushed"]);
  t.is(upstream, "origin/feat");
  t.regex(ahead.error, /keeps no copy of origin\/feat/);
  t.regex(unpushed.error, /keeps no copy of origin\/feat/);
});

test("the remote is shown after insteadOf and without credentials", async (t) => {
  const box = cloned(t);
  const shown = async (url) => {
    box.git("app", "remote", "set-url", "origin", url);
    return (await box.read("app", ["remote"])).remote;
  };
  box.git("app", "config", "url.https://token@example.com/.insteadOf", "short:");
  t.is(await shown("short:o/r"), "https://example.com/o/r");
  t.is(await shown("https://me:p@ss@example.com/o/r?token=x"), "https://example.com/o/r");
  t.is(await shown("hg::https://token@example.com/o/r"), "hg::https://example.com/o/r");
  t.is(await shown("ssh://git:secret@example.com/o/r"), "ssh://git@example.com/o/r");
  t.is(await shown("git@example.com:o/r"), "git@example.com:o/r");
});

const MERGES = {
  "a merge commit": (box) => box.git("app", "merge", "--no-ff", "--no-edit", "feat"),
  "a fast-forward": (box) => box.git("app", "merge", "--ff-only", "feat"),
  "a rebase": (box) => {
    box.commit("app", { "other.txt": "" });
    box.git("app", "cherry-pick", "feat~1", "feat");
  },
  "a squash": (box) => box.squash(),
  "a squash beside other edits": (box) => {
    box.commit("app", { "a.txt": "zero\none\ntwo\nthree\n" });
    box.squash();
  },
};

for (const [kind, merge] of Object.entries(MERGES)) {
  test(`a branch is integrated by ${kind}, and stays so when its lines change again`, async (t) => {
    const box = withFeature(t);
    await box.expect("feat", { integrated: false });
    merge(box);
    box.publishMain();
    await box.expect("feat", { integrated: true });
    box.commit("app", { "a.txt": "rewritten\n", "b.txt": "too\n" });
    box.publishMain();
    await box.expect("feat", { integrated: true });
  });
}

test("a commit after the squash, even of whitespace alone, is not integrated", async (t) => {
  const box = withFeature(t);
  box.squash();
  box.publishMain();
  box.commit("feat", { "b.txt": "  new\n" });
  await box.expect("feat", { integrated: false });
});

test("a branch of which only one commit was taken is not integrated", async (t) => {
  const box = withFeature(t);
  box.commit("app", { "other.txt": "" });
  box.git("app", "cherry-pick", "feat");
  box.publishMain();
  await box.expect("feat", { integrated: false, base_ahead: 2, base_behind: 2 });
});

test("a branch with no commits of its own is not integrated", async (t) => {
  const box = withFeature(t);
  box.git("app", "worktree", "add", "-b", "new", "../new", "origin/main");
  box.git("app", "worktree", "add", "-b", "stacked", "../stacked", "feat");
  box.git("app", "worktree", "add", "--detach", "../loose", "origin/main");
  box.git("app", "merge", "--no-ff", "--no-edit", "feat");
  box.publishMain();
  for (const folder of ["new", "stacked", "loose", "app"])
    await box.expect(folder, { integrated: false });
  box.git("new", "merge", "--ff-only", "origin/main");
  await box.expect("new", { integrated: false });
});

test("abandoned and empty commits are not integrated", async (t) => {
  const box = withFeature(t);
  box.git("feat", "reset", "--hard", "origin/main");
  await box.expect("feat", { integrated: false });
  box.commit("feat", {}, "Empty");
  await box.expect("feat", { integrated: false });
});

for (const backend of ["--merge", "--apply"]) {
  test(`work that a stopped rebase (${backend}) has yet to replay still counts`, async (t) => {
    const box = withFeature(t);
    box.commit("app", { "a.txt": "theirs\n" });
    box.publishMain();
    box.stopped("feat", "rebase", backend, "origin/main");
    await box.expect("feat", { integrated: false, unpushed: 2, base_ahead: 2, base_behind: 1 });
  });
}

test("text that is not UTF-8 is integrated only byte for byte", async (t) => {
  const box = withFeature(t);
  const commit = (folder, text) => box.commit(folder, { "b.txt": Buffer.from(text, "latin1") });
  commit("feat", "café\n");
  box.git("app", "merge", "--squash", "feat");
  commit("app", "cafè\n");
  box.publishMain();
  await box.expect("feat", { integrated: false });
  commit("app", "café\n");
  box.publishMain();
  await box.expect("feat", { integrated: true });
});

const onLinux = testOnLinuxWith();

onLinux("a file whose name is not UTF-8 is not overlooked after a squash", async (t) => {
  const box = withFeature(t);
  box.squash();
  box.publishMain();
  writeFileSync(Buffer.from(box.path("feat/café"), "latin1"), "more\n");
  box.commit("feat", {});
  await box.expect("feat", { integrated: false });
});

test("a pull request's ref is an upstream where a refspec keeps a copy of it", async (t) => {
  const box = cloned(t);
  box.git("origin.git", "update-ref", "refs/pull/1/head", "main");
  box.git("app", "config", "branch.main.merge", "refs/pull/1/head");
  await box.expect("app", { upstream: null, ahead: null });
  box.git(
    "app",
    "config",
    "--add",
    "remote.origin.fetch",
    "refs/pull/*/head:refs/remotes/origin/pr/*",
  );
  box.git("app", "fetch");
  await box.expect("app", { upstream: "origin/pr/1", upstream_gone: false, ahead: 0 });
});

test("a lookup that fails is an error, not an upstream that is gone or work that is unmerged", async (t) => {
  const box = withFeature(t);
  const { PATH } = box.env;
  const breakGit = (command) => {
    box.env.PATH = PATH;
    countGit(box, `case "$*" in *${command}*) echo broken >&2; exit 128;; esac`);
  };
  const failed = { error: "exit 128: broken" };
  breakGit("merge-base");
  await box.expect("feat", { integrated: failed });
  breakGit("for-each-ref");
  await box.expect("feat", { upstream_gone: failed });
});

test("commits that a rebase threw away are not integrated, and those that it carried are", async (t) => {
  const box = withFeature(t);
  box.commit("app", { "other.txt": "" });
  box.publishMain();
  box.git("app", "worktree", "add", "-b", "dropped", "../dropped", "main~1");
  box.commit("dropped", { "lost.txt": "" });
  box.git("dropped", "rebase", "--onto", "origin/main", "HEAD", "dropped");
  await box.expect("dropped", { integrated: false, base_ahead: 0 });

  box.git("feat", "rebase", "origin/main");
  box.git("app", "merge", "--ff-only", "feat");
  box.publishMain();
  await box.expect("feat", { integrated: true });
  await box.expect("dropped", { integrated: false });
});

test("an old master is not taken for the default branch once develop has outgrown it", async (t) => {
  const box = cloned(t);
  box.git("app", "push", "origin", "main:master", "main:develop");
  box.git("origin.git", "symbolic-ref", "HEAD", "refs/heads/develop");
  box.git("app", "push", "origin", ":main");
  box.git("app", "remote", "set-head", "origin", "--delete");
  await box.expect("app", { base: "origin/master" });
  box.commit("app", { b: "" });
  box.git("app", "push", "origin", "main:develop");
  t.regex((await box.read("app", ["base"])).base.error, /git remote set-head origin --auto$/);
  box.git("app", "remote", "set-head", "origin", "--auto");
  await box.expect("app", { base: "origin/develop" });
});
