import { existsSync, rmSync, utimesSync } from "node:fs";
import { runCollector } from "fleetmeta/testing";
import { cloned, countGit, fingerprint } from "../../../support/git.js";
import { test } from "../../../support/test.js";

const later = new Date(Date.now() + 5000);

test("collecting changes no byte or time in the workspace or its git folder", async (t) => {
  const box = cloned(t);
  box.git("app", "worktree", "add", "-b", "feat", "worktrees/feat");
  box.commit("app/worktrees/feat", { "b.txt": "new\n" });
  box.write("app/.git/info", { exclude: "worktrees\n" });
  box.git("app", "merge", "--squash", "feat");
  box.commit("app", { "c.txt": "more\n" });
  box.git("app", "push");
  // A file whose time alone has changed is what tempts git to rewrite the index.
  for (const folder of ["app", "app/worktrees/feat"])
    utimesSync(box.path(folder, "a.txt"), later, later);

  const before = fingerprint(box.path("app"));
  const host = await box.host({ paths: ["app"] });
  t.is((await host.getMetadata("feat")).data.git_integrated.value, true);
  t.is((await host.getMetadata("app")).data.git_dirty.value, false);
  t.is((await box.cli(["list", "app"])).exitCode, 0);
  t.deepEqual(fingerprint(box.path("app")), before);
});

test("a repository's monitor, hooks and signing program never run", async (t) => {
  const box = cloned(t);
  box.program("tell", `touch '${box.path("ran")}'`);
  box.git("app", "config", "core.fsmonitor", box.path("bin/tell"));
  box.git("app", "config", "log.showSignature", "true");
  box.git("app", "config", "gpg.program", box.path("bin/tell"));
  box.program("post-index-change", "tell");
  box.git("app", "config", "core.hooksPath", box.path("bin"));
  utimesSync(box.path("app/a.txt"), later, later);
  const fields = await runCollector("git", { sandbox: box, folder: "app", trust: true });
  t.is(fields.git_dirty, false);
  t.false(existsSync(box.path("ran")));
});

/** `secret.up` is stored in capitals by a filter that notes each run, and its time has changed. */
function filtered(t, scope, folder = "app", box = cloned(t)) {
  box.git(folder, "config", scope, "filter.up=per.clean", `touch '${box.path("ran")}'; tr a-z A-Z`);
  box.git(folder, "config", scope, "filter.up=per.required", "true");
  box.commit(folder, { ".gitattributes": "*.up filter=up=per\n", "secret.up": "text\n" });
  const reset = () => {
    utimesSync(box.path(folder, "secret.up"), later, later);
    rmSync(box.path("ran"), { force: true });
  };
  reset();
  return { ...box, reset, ran: () => existsSync(box.path("ran")) };
}

test("the user's own filter runs", async (t) => {
  const box = filtered(t, "--global");
  await box.expect("app", { dirty: false, modified: 0 });
  t.true(box.ran());
});

test("a repository's filter needs trust, and what it leaves in doubt says so", async (t) => {
  const box = filtered(t, "--local");
  const { dirty, modified, staged, branch } = await box.read("app", [
    "dirty",
    "modified",
    "staged",
    "branch",
  ]);
  t.regex(dirty.error, /filter that only this repository defines/);
  t.regex(modified.error, /--trust/);
  t.deepEqual([staged, branch], [0, "main"]);

  box.write("app", { "a.txt": "certainly edited" });
  await box.expect("app", { dirty: true });
  t.false(box.ran());
  await box.expect("app", { modified: 1 }, { trust: true });
  t.true(box.ran());
});

test("a filter that one worktree or submodule defines needs trust too", async (t) => {
  const box = cloned(t);
  box.git("app", "config", "extensions.worktreeConfig", "true");
  box.git("app", "worktree", "add", "../own");
  box.git("app", "-c", "protocol.file.allow=always", "submodule", "add", "../seed", "lib");
  filtered(t, "--worktree", "own", box);
  const lib = filtered(t, "--local", "app/lib", box);
  box.commit("app", {});
  lib.reset();

  const host = await box.host({ paths: ["app"] });
  const { agents } = await host.listAgents({ fields: ["git_dirty"] });
  t.is(agents.length, 2);
  for (const { errors } of agents) t.regex(errors.git_dirty, /filter/);
  t.false(lib.ran());
});

test("a partial clone's missing objects are not fetched", async (t) => {
  const box = cloned(t);
  box.git("seed", "config", "uploadpack.allowFilter", "true");
  box.git("seed", "switch", "--create", "feat");
  box.commit("seed", { "a.txt": "feature\n" });
  box.git("seed", "switch", "main");
  box.commit("seed", { "a.txt": "main\n" });
  box.git(
    ".",
    "clone",
    "--filter=blob:none",
    "--branch=feat",
    `file://${box.path("seed")}`,
    "part",
  );
  const before = fingerprint(box.path("part"));
  const { integrated, base_behind } = await box.read("part", ["integrated", "base_behind"]);
  t.truthy(integrated.error);
  t.is(base_behind, 1);
  t.deepEqual(fingerprint(box.path("part")), before);
});

test("fields cost only the processes that they need", async (t) => {
  const box = cloned(t);
  for (const name of ["one", "two", "three"]) box.git("app", "worktree", "add", `../${name}`);
  const calls = countGit(box);
  const config = { plugins: { "github-pr": false, "gitlab-mr": false } };
  const host = await box.host({ paths: ["app"], watch: false, config });
  const cost = async (...names) => {
    await host.listAgents({ fields: names.map((name) => `git_${name}`) });
    return calls().sort();
  };
  const each = (command) => Array(4).fill(command);

  t.deepEqual(await cost(), []);
  t.deepEqual(await cost("remote"), ["config"]);
  t.deepEqual(await cost("branch", "sha"), []);
  t.deepEqual(await cost("branch", "sha", "dirty", "ahead", "behind"), [
    "config",
    ...each("status"),
  ]);
  t.deepEqual(await cost("dirty", "unpushed", "base_behind"), [
    "config",
    "for-each-ref",
    ...each("status"),
  ]);
});

test("a status that hangs does not take the branch with it", async (t) => {
  const box = cloned(t);
  countGit(box, `case "$*" in *status*) sleep 60;; esac`);
  const config = { timeouts: { field: 2, collection: 30 } };
  await box.expect(
    "app",
    { branch: "main", dirty: { error: "timed out after 2 s; raise timeouts.field" } },
    { config },
  );
});
