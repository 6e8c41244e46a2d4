// Conflicts that git can foresee: with the base as last fetched, and between pull requests.
import { countGit, fingerprint } from "../../../support/git.js";
import { REMOTE, startGitHub } from "../../../support/github/index.js";
import { test } from "../../../support/test.js";
import { fleet } from "./support.js";

const fields = ["attention", "attention_reason"];
const GREEN = { checks: [{ name: "test" }], reviewDecision: "APPROVED" };

/** `a.txt`, with its first and last lines. */
const edit = (first, last = "three") => ({ "a.txt": `${first}\ntwo\n${last}\n` });

function setUp(t) {
  const box = fleet(t);
  const expect = (expected, options) => box.expect(expected, { fields, ...options });
  function moveBase(files) {
    box.commit("app", files);
    box.git("app", "update-ref", "refs/remotes/origin/main", "main");
  }
  return { ...box, expect, moveBase };
}

async function withForge(t) {
  const box = setUp(t);
  const github = await startGitHub(t);
  box.git("app", "remote", "set-url", "origin", REMOTE);
  function propose(name, files, { from, ...pull } = {}) {
    const commit = box.branch(name, files, from);
    box.git("app", "update-ref", `refs/remotes/origin/${name}`, commit);
    return github.pullRequest({ branch: name, commit, ...GREEN, ...pull });
  }
  const options = { config: github.config, env: github.env };
  return { ...box, github, propose, options };
}

test("work that conflicts with its base is a conflict, until it is merged in or its agent is busy", async (t) => {
  const box = setUp(t);
  box.branch("clash", edit("mine"));
  box.branch("binary", { logo: "\0mine" });
  box.branch("apart", edit("one", "mine"));
  box.branch("fresh");
  const host = await box.host({ paths: ["app"] });
  const reasons = async () => {
    const { agents } = await host.listAgents({ fields, where: "attention=conflict" });
    return agents.map(({ name, metadata }) => `${name}: ${metadata.attention_reason}`);
  };
  t.deepEqual(await reasons(), []);
  box.moveBase({ ...edit("theirs"), logo: "\0theirs" });
  const before = fingerprint(box.path("app"));
  t.deepEqual(await reasons(), [
    "binary: Conflicts with origin/main in logo; merge or rebase",
    "clash: Conflicts with origin/main in a.txt; merge or rebase",
  ]);
  t.deepEqual(fingerprint(box.path("app")), before);

  await box.cli(["report", "busy"], { cwd: "binary" });
  box.git("clash", "merge", "--no-commit", "--strategy-option=ours", "origin/main");
  t.deepEqual(await reasons(), []);
  box.commit("clash", {});
  t.deepEqual(await reasons(), []);
});

test("squashed work is no conflict, nor is what a branch inherited from the one beneath it", async (t) => {
  const box = setUp(t);
  box.branch("done", edit("done"));
  box.branch("next", edit("done, and more"), "done");
  box.branch("parent", { "b.txt": "parent\n" });
  box.branch("child", { "c.txt": "child\n" }, "parent");
  box.branch("clashing-child", { "d.txt": "child\n" }, "parent");
  box.branch("restacked", { "e.txt": "child\n" });
  box.git("restacked", "rebase", "parent");
  box.branch("renamed", { "b.txt": "renamed\n" });
  box.git("renamed", "switch", "--create", "better-name");
  box.commit("renamed", { "f.txt": "" });
  box.squash("done");
  box.moveBase({ "b.txt": "main\n", "d.txt": "main\n" });
  const rows = await box.expect({
    done: "merged",
    next: "unpushed",
    parent: "conflict",
    child: "unpushed",
    "clashing-child": "conflict",
    restacked: "unpushed",
    renamed: "conflict",
  });
  t.regex(rows["clashing-child"].attention_reason, / in d\.txt;/);

  box.moveBase(edit("later"));
  await box.expect({ done: "merged", next: "conflict" });
  const { done } = await box.judge({ fields: ["change_base_conflicts"] });
  t.deepEqual(done.change_base_conflicts, []);
});

test("a pull request is compared with its own base, whatever the forge last said", async (t) => {
  const box = await withForge(t);
  box.propose("parent", edit("parent"));
  box.propose("child", edit("child"), { from: "parent", base: "parent" });
  box.propose("backport", edit("backport"), { base: "release/1" });
  box.propose("merged", edit("merged"), { state: "MERGED" });
  box.moveBase(edit("main"));
  const expected = {
    parent: "conflict",
    child: "null",
    backport: "ready_to_merge",
    merged: "merged",
  };
  await box.expect(expected, box.options);

  // What the forge last said still chooses the base, and the advice.
  box.github.intercept = () => ({ status: 503 });
  box.git("app", "update-ref", "-d", "refs/remotes/origin/merged");
  const host = await box.host({ paths: ["app"], ...box.options });
  const { agents } = await host.listAgents({
    fields: [...fields, "change_base"],
    forceRefresh: true,
  });
  const rows = Object.fromEntries(agents.map(({ name, metadata }) => [name, metadata]));
  t.like(rows, {
    parent: { attention: "conflict" },
    child: { attention: "unknown", change_base: "origin/parent" },
  });
  t.regex(rows.backport.attention_reason, /^#3 was open when last seen/);
  t.regex(rows.merged.attention_reason, /^#4 is merged; clean up if/);
});

test("ready pull requests that conflict name each other, and a list pays for that once", async (t) => {
  const box = await withForge(t);
  box.propose("one", edit("1"));
  box.propose("two", edit("2"));
  box.propose("apart", edit("one", "3"));
  box.moveBase({ "b.txt": "" });
  const calls = countGit(box);
  const comparisons = () => calls().filter((command) => /^(log|diff|check-attr)/.test(command));
  const steps = async () => {
    const rows = await box.judge({ fields, ...box.options });
    return ["one", "two", "apart"].map((name) => rows[name].attention_reason.split("; ")[1]);
  };

  await box.judge({ fields: ["attention"], ...box.options });
  t.false(comparisons().includes("check-attr"), "the verdict alone compares no pair");
  const expected = [
    "merge it, but it conflicts with two",
    "merge it, but it conflicts with one",
    "merge it",
  ];
  t.deepEqual(await steps(), expected);
  t.false(comparisons().includes("diff-index"), "no working tree is compared");
  t.deepEqual(await steps(), expected);
  t.deepEqual(comparisons(), []);

  box.commit("two", edit("1"));
  t.is((await steps())[0], "merge it");
});

test("a clone that lacks the files or history to compare leaves the question to the forge", async (t) => {
  const box = await withForge(t);
  const { commit } = box.propose("feat", edit("one", "mine"));
  box.moveBase(edit("main"));
  box.git("app", "config", "uploadpack.allowFilter", "true");
  for (const [name, option] of Object.entries({
    partial: "--filter=blob:none",
    shallow: "--depth=1",
  })) {
    box.git(
      ".",
      "clone",
      option,
      "--no-single-branch",
      "--branch=feat",
      `file://${box.path("app")}`,
      name,
    );
    box.git(name, "remote", "set-url", "origin", REMOTE);
    t.is(box.git(name, "rev-parse", "HEAD"), commit);
    await box.expect({ [name]: "ready_to_merge" }, { path: name, ...box.options });
  }
});
