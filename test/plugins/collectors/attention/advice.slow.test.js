import { rmSync, symlinkSync } from "node:fs";
import { test } from "../../../support/test.js";
import { FIELDS, fleet } from "./support.js";

const SIZE = ["change_base", "change_additions", "change_paths", "change_overlaps"];
const fields = [...FIELDS, ...SIZE];
const lines = (count) => "line\n".repeat(count);
const own = (change_base, change_additions, ...change_paths) => ({
  change_base,
  change_additions,
  change_paths,
});

test("a stacked branch without a pull request is measured from its parent", async (t) => {
  const box = fleet(t);
  box.branch("parent", { p: lines(100) });
  box.branch("child", { c: lines(1) }, "parent");
  box.git("child", "worktree", "add", "-b", "grandchild", "../grandchild");
  box.write("grandchild", { g: lines(2) });
  box.branch("synced", { s: lines(3) }, "parent");
  box.commit("parent", { later: lines(10) });
  box.git("synced", "merge", "--no-edit", "parent");
  box.branch("renamed", { r: lines(4) });
  box.git("renamed", "switch", "--create", "better");
  t.like(await box.judge({ fields }), {
    parent: own("origin/main", 110, "later", "p"),
    child: { ...own("parent", 1, "c"), attention_reason: "1 commit on no remote; push the branch" },
    grandchild: own("child", 2, "g"),
    synced: own("parent", 3, "s"),
    renamed: own("origin/main", 4, "r"),
  });

  // What the parent has given up is the child's to answer for.
  box.git("parent", "reset", "--hard", "origin/main");
  t.like((await box.judge({ fields })).child, own("origin/main", 101, "c", "p"));
});

test("the child of a rewritten parent is told to rebase, and then how to push", async (t) => {
  const box = fleet(t);
  box.branch("parent", { p: "first\n" });
  box.branch("child", { c: lines(1) }, "parent");
  box.branch("local", { l: lines(1) }, "parent");
  box.git("app", "push", "--set-upstream", "origin", "parent", "child");
  const host = await box.host({ paths: ["app"] });
  const child = async () =>
    (await host.listAgents({ fields, where: "name=child" })).agents[0].metadata;
  t.regex((await child()).attention_reason, /open a pull request/);

  box.write("parent", { p: "second\n" });
  box.git("parent", "commit", "--all", "--amend", "--no-edit");
  box.git("parent", "push", "--force");
  const before = await child();
  t.like(before, { attention: "unmerged", ...own("parent", 1, "c") });
  t.deepEqual(before.change_overlaps, []);
  t.regex((await box.judge()).local.attention_reason, /^Its parent parent was rewritten/);

  box.follow("child", before.attention_reason);
  t.regex((await child()).attention_reason, /^1 commit on no remote; .* --force-with-lease/);
  box.git("child", "push", "--force-with-lease");
  t.like(await child(), own("parent", 1, "c"));
  t.regex((await child()).attention_reason, /open a pull request/);
});

test("a branch that only joins pushed branches has nothing to push", async (t) => {
  const box = fleet(t);
  box.branch("one", { "a.txt": "ONE\ntwo\nthree\n" });
  box.branch("two", { "a.txt": "one\ntwo\nTHREE\n" });
  box.branch("updated", { u: "u" });
  box.git("app", "push", "origin", "one", "two", "updated");
  box.branch("unpushed", { x: "x" });
  for (const name of ["joined", "edited", "ahead"]) box.branch(name, undefined, "one");
  box.git("joined", "merge", "--no-edit", "two");
  box.git("edited", "merge", "--no-commit", "two");
  box.commit("edited", { extra: "mine\n" });
  box.git("ahead", "merge", "--no-edit", "unpushed");
  box.git("updated", "merge", "--no-edit", "two");
  const marker = box.git("app", "commit-tree", "-p", "one", "-m", "Workspace", "one^{tree}");
  box.branch("marked", undefined, marker.trim());
  box.git("app", "switch", "--create", "gitbutler/workspace");
  box.git("app", "merge", "--no-ff", "--no-edit", "one", "two");
  await box.expect({
    app: "null",
    joined: "null, safe",
    marked: "null, safe",
    edited: "unpushed",
    ahead: "unpushed",
    updated: "unpushed",
  });
});

test("where a commit, a discard or a plain push would not help, the reason says what will", async (t) => {
  const box = fleet(t);
  box.git("app", "-c", "protocol.file.allow=always", "submodule", "add", "../seed", "module");
  box.commit("app", { ".gitignore": "node_modules/\n" });
  box.git("app", "push");
  for (const name of ["linked", "mixed", "cloned", "detached"]) box.branch(name);
  box.write("app", { "node_modules/a": "", "module/a.txt": "edited" });
  for (const name of ["linked", "mixed"])
    symlinkSync("../app/node_modules", box.path(name, "node_modules"));
  box.write("mixed", { draft: "" });
  box.repository("cloned/tool");
  box.git("detached", "switch", "--detach");
  box.commit("detached", { d: "d" });

  const rows = await box.judge({ fields: [...FIELDS, "keep_reasons"] });
  t.regex(rows.linked.attention_reason, /^node_modules is a link, .*; delete it, or ignore it$/);
  t.deepEqual(rows.linked.keep_reasons, [rows.linked.attention_reason]);
  t.regex(rows.mixed.attention_reason, /^Uncommitted changes; commit or discard/);
  t.deepEqual(rows.mixed.keep_reasons, ["It has uncommitted changes, such as draft, node_modules"]);
  t.regex(rows.cloned.attention_reason, /^tool\/ is another repository/);
  t.regex(rows.app.attention_reason, /^The submodule module has uncommitted changes/);
  t.regex(rows.detached.attention_reason, /; make a branch, and push it$/);
  rmSync(box.path("linked/node_modules"));
  await box.expect({ linked: "null, safe" });
});

test("a worktree whose .git is a link to its git folder is a worktree like any other", async (t) => {
  const box = fleet(t);
  box.branch("linked");
  rmSync(box.path("linked/.git"));
  symlinkSync("../app/.git/worktrees/linked", box.path("linked/.git"));
  await box.expect({ app: "null", linked: "null, safe" });
  box.write("linked", { "a.txt": "edited" });
  for (const path of ["app", "linked"]) await box.expect({ linked: "unpushed" }, { path });
});
