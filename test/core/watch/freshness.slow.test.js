import * as fs from "node:fs";
import { cloned, countGit } from "../../support/git.js";
import { internalsOf, internalsWithLimits, readKernelLimits } from "../../support/internals.js";
import { eventually, valuesOf } from "../../support/sandbox.js";
import { skipping, testWith } from "../../support/programs.js";

const test = readKernelLimits() ? testWith() : skipping("inotify");
const FIELDS = ["git_branch", "git_sha", "git_dirty", "git_ahead", "git_behind"];

/** The two methods that these tests use, on a host that sees other kernel limits than the real ones. */
async function limitedHost(t, box, options, limits) {
  const { fleet, watcher } = await internalsWithLimits(t, box, options, limits);
  return {
    watcher,
    host: {
      listAgents: (query) => fleet.list(query),
      getMetadata: (...args) => fleet.metadata(...args),
    },
  };
}

async function plainHost(box, options) {
  const host = await box.host(options);
  return { host, watcher: internalsOf(host).watcher };
}

/** A watching host over `app` and its worktree `feat`, which has answered once. */
async function warm(t, { prepare, limits, before, ...options } = {}) {
  const box = cloned(t);
  box.commit("app", { "src/deep/a.txt": "", ".gitignore": "node_modules\n*.log\n" });
  box.git("app", "worktree", "add", "-b", "feat", "../feat");
  prepare?.(box);
  const calls = countGit(box, before?.(box));
  const hostOptions = { paths: ["app"], ...options };
  const { host, watcher } = await (limits
    ? limitedHost(t, box, hostOptions, limits)
    : plainHost(box, hostOptions));
  const read = async (field) =>
    valuesOf(await host.getMetadata("feat", { fields: [field] }))[field];
  const list = (query) => host.listAgents({ fields: FIELDS, ...query });
  // The first answer may be outdated by the set-up's own events, queued for an earlier test's watch.
  await list();
  await list();
  calls();
  return { ...box, host, read, list, calls, watcher };
}

test("while nothing changes, the answer comes from memory", async (t) => {
  // A worktree that could be removed is searched for hidden work on every request, since ignored
  // folders are not watched. This one has work of its own.
  const prepare = (box) => box.commit("feat", { "b.txt": "" });
  const { host, list, calls } = await warm(t, { prepare });
  t.deepEqual(await list(), await list());
  t.deepEqual(calls(), []);
  // A host hands out copies, so only the service behind it shows that nothing was built again.
  const { fleet } = internalsOf(host);
  t.is(await fleet.list({ fields: FIELDS }), await fleet.list({ fields: FIELDS }));
  t.is(await fleet.list(), await fleet.list());
  for (const name of ["app", "feat"]) t.is(await fleet.metadata(name), await fleet.metadata(name));
});

test("an edit costs one status in that workspace, and force_refresh one in each", async (t) => {
  const box = await warm(t);
  box.write("feat", { "src/deep/a.txt": "edited" });
  t.deepEqual(
    (await box.list()).agents.map(({ metadata }) => metadata.git_dirty),
    [false, true],
  );
  t.deepEqual(box.calls(), ["status"]);
  await box.list({ forceRefresh: true });
  t.deepEqual(box.calls().sort(), ["config", "status", "status"]);
});

test("a commit in one worktree leaves the others' answers in memory", async (t) => {
  const box = await warm(t);
  const { fleet } = internalsOf(box.host);
  const before = await fleet.list({ fields: FIELDS });
  box.commit("feat", { "b.txt": "" });
  const after = await fleet.list({ fields: FIELDS });
  t.is(after.agents[0], before.agents[0]);
  t.not(after.agents[1].metadata.git_sha, before.agents[1].metadata.git_sha);
});

test("a write to what all worktrees share costs a status only where it can change one", async (t) => {
  const box = await warm(t);
  const statuses = async (...command) => {
    box.git(...command);
    box.calls();
    await box.list();
    return box.calls().filter((call) => call === "status").length;
  };
  t.is(await statuses("feat", "push", "-u", "origin", "feat"), 1);
  t.is(await box.read("git_ahead"), 0);
  t.is(await statuses("app", "branch", "--track", "spare", "origin/main"), 0);
  t.is(await statuses("app", "gc"), 0);
  t.is(await statuses("app", "branch", "-D", "spare"), 0);
  t.is(await statuses("app", "fetch"), 0);
  t.is(await statuses("feat", "branch", "--set-upstream-to=origin/main"), 1);
  t.is(await box.read("git_ahead"), 1);

  box.write(".", { "feat/out/a.txt": "", rules: "out/" });
  t.true(await box.read("git_dirty"));
  box.git("app", "config", "core.excludesFile", box.path("rules"));
  t.false(await box.read("git_dirty"));
  box.git("app", "config", "--unset", "core.excludesFile");
  t.true(await box.read("git_dirty"));
  fs.rmSync(box.path("feat/out/a.txt"));
  t.false(await box.read("git_dirty"));

  // Without trust the filter is not run, so the file can only be said to look modified.
  box.write(".", { "feat/src/deep/a.txt": "edited", "app/.git/info/attributes": "*.txt filter=x" });
  t.is(await box.read("git_modified"), 1);
  box.git("app", "config", "filter.x.clean", "false");
  const { data } = await box.host.getMetadata("feat", { fields: ["git_modified"] });
  t.regex(data.git_modified.error, /trust/);
});

test("a setting that git saw, and that was then put back, leaves no trace", async (t) => {
  const before = (box) =>
    `case " $* " in *" --branch "*) if [ -e '${box.path("once")}' ]; then
       rm '${box.path("once")}'; PATH='${box.env.PATH}'; git config core.excludesFile '${box.path("rules")}'
       git "$@"; git config --unset core.excludesFile; exit
     fi;; esac`;
  const box = await warm(t, { before });
  box.write(".", { once: "", "feat/notes.txt": "", rules: "notes.txt" });
  t.deepEqual([await box.read("git_dirty"), await box.read("git_dirty")], [false, true]);
});

test("watches that cannot be set up in time cost the cache, not the answer", async (t) => {
  const box = await warm(t, {
    before: () => `case " $* " in *" --ignored=matching "*) exec sleep 60;; esac`,
    config: { timeouts: { field: 2, collection: 4 } },
  });
  t.false(await box.read("git_dirty"));
  box.write("feat", { "src/deep/a.txt": "edited" });
  t.true(await box.read("git_dirty"));
});

test("ignored folders and other repositories take no watch", async (t) => {
  const box = await warm(t);
  const before = box.watcher.count;
  const packages = Array.from({ length: 20 }, (_, index) => [
    `node_modules/p${index}/lib/x.js`,
    "",
  ]);
  box.write("feat", Object.fromEntries(packages));
  box.write("feat/new", Object.fromEntries(packages));
  box.repository("feat/nested", Object.fromEntries(packages));
  t.is(await box.read("git_untracked"), 1);
  t.is(box.watcher.count - before, 3, "only new/, nested/ and nested/.git themselves");

  box.calls();
  box.write("feat", { "node_modules/p0/lib/x.js": "changed" });
  t.is(await box.read("git_untracked"), 1);
  t.deepEqual(box.calls(), []);
});

test("a folder that only holds ignored files is still watched", async (t) => {
  const box = await warm(t, { prepare: (box) => box.write("feat", { "logs/old/run.log": "" }) });
  t.false(await box.read("git_dirty"));
  box.write("feat", { "logs/old/notes.txt": "" });
  t.true(await box.read("git_dirty"));
});

test("a file that the user's configuration includes is watched, even before it exists", async (t) => {
  const prepare = (box) => box.write("home", { ".gitconfig": "[include]\npath = extra/config" });
  const box = await warm(t, { prepare });
  box.write("feat", { "notes.txt": "" });
  t.true(await box.read("git_dirty"));
  box.write("home", { "extra/config": "[core]\nexcludesFile = ~/linked", rules: "notes.txt" });
  fs.symlinkSync("rules", box.path("home/linked"));
  t.false(await box.read("git_dirty"));
  box.write("home", { rules: "" });
  t.true(await box.read("git_dirty"));
});

test("an edit or commit inside a submodule is seen", async (t) => {
  const prepare = (box) => {
    box.git(
      "feat",
      "-c",
      "protocol.file.allow=always",
      "submodule",
      "add",
      box.path("seed"),
      "lib",
    );
    box.commit("feat", {});
  };
  const box = await warm(t, { prepare });
  box.write("feat/lib", { "a.txt": "edited" });
  t.true(await box.read("git_dirty"));
  box.git("feat/lib", "restore", ".");
  t.false(await box.read("git_dirty"));
  box.git("feat/lib", "commit", "--allow-empty", "-m", "Move on");
  t.true(await box.read("git_dirty"));
});

test("a replaced commit changes what is read from history", async (t) => {
  const box = await warm(t);
  const history = async () => [await box.read("git_subject"), await box.read("git_base_behind")];
  t.deepEqual(await history(), ["Change files", 0]);
  box.git("feat", "replace", "HEAD", box.git("feat", "commit-tree", "-m", "Root", "HEAD^{tree}"));
  t.deepEqual(await history(), ["Root", 1]);
  box.git("feat", "pack-refs", "--all");
  t.deepEqual(await history(), ["Root", 1]);
  box.git("feat", "replace", "-d", "HEAD");
  t.deepEqual(await history(), ["Change files", 0]);
});

test("a link among a glob's folders is listed whenever it leads to one", async (t) => {
  const prepare = (box) => fs.symlinkSync("../later", `${box.write("links", {})}/link`);
  const box = await warm(t, { prepare, paths: ["app", "links/*"] });
  t.is((await box.list()).total_count, 2);
  box.write("later", {});
  t.is((await box.list()).total_count, 3);
});

test("a workspace that is swapped for another folder is read anew", async (t) => {
  const box = await warm(t);
  fs.renameSync(box.path("feat"), box.path("old"));
  fs.cpSync(box.path("old"), box.path("feat"), { recursive: true });
  t.false(await box.read("git_dirty"));
  box.write("feat", { "src/deep/a.txt": "edited" });
  t.true(await box.read("git_dirty"));
});

test("a change while git runs is in the next answer, even one asked for meanwhile", async (t) => {
  const before = (box) =>
    `if [ -e '${box.path("hold")}' ]; then PATH='${box.env.PATH}' git "$@"; touch '${box.path("held")}'
     while [ -e '${box.path("hold")}' ]; do sleep 0.02; done; exit; fi`;
  const box = await warm(t, { before, config: { timeouts: { field: 60, collection: 60 } } });
  box.write(".", { hold: "", "feat/one.txt": "" });
  const early = box.read("git_untracked");
  await eventually(() => fs.existsSync(box.path("held")));
  box.write("feat", { "two.txt": "" });
  const late = box.read("git_untracked");
  fs.rmSync(box.path("hold"));
  t.deepEqual([await early, await late], [1, 2]);
});

test("a change that is lost in an overflowing burst is still seen", async (t) => {
  const box = await warm(t);
  const files = ["x", "y"].map((name) => fs.openSync(box.path("app", `${name}.log`), "w"));
  // The event loop is blocked, and the kernel merges only events that repeat the last one.
  for (let index = 0; index <= readKernelLimits().queuedEvents; index++)
    fs.writeSync(files[index % 2], ".");
  files.forEach((file) => fs.closeSync(file));
  box.write("feat", { "src/deep/new/a.txt": "" });
  t.true(await box.read("git_dirty"));
  fs.rmSync(box.path("feat/src/deep/new/a.txt"));
  t.false(await box.read("git_dirty"));
});

for (const [situation, options] of Object.entries({
  "the watch budget is spent": { limits: { watches: 30, queuedEvents: 16_384 } },
  "watching is turned off": { config: { watch: false } },
})) {
  test(`when ${situation}, git is asked each time`, async (t) => {
    const folders = Array.from({ length: 20 }, (_, index) => [`src/${index}/a.txt`, ""]);
    const prepare = (box) => box.commit("feat", Object.fromEntries(folders));
    const box = await warm(t, { prepare, ...options });
    t.false(await box.read("git_dirty"));
    t.true(box.calls().includes("status"));
    box.write("feat", { "src/19/a.txt": "edited" });
    t.true(await box.read("git_dirty"));
    t.true(box.watcher.count <= 15);
  });
}

for (const watch of [true, false]) {
  test(`200 callers cost no more git than two ${watch ? "with" : "without"} watching`, async (t) => {
    const box = cloned(t);
    const calls = countGit(box);
    const cost = async (callers) => {
      const host = await box.host({ paths: ["app"], watch });
      await Promise.all(
        Array.from({ length: callers }, () => host.getMetadata("app", { fields: FIELDS })),
      );
      return calls().length;
    };
    const one = await cost(1);
    t.true((await cost(200)) <= 2 * one);
  });
}

test("a workspace that goes takes its watches with it", async (t) => {
  const box = await warm(t);
  const before = box.watcher.count;
  box.git("app", "worktree", "add", "../extra");
  await box.list();
  t.true(box.watcher.count > before);
  box.git("app", "worktree", "remove", "../extra");
  await box.list();
  t.is(box.watcher.count, before);
});

test("any plugin's field can be kept until its files change", async (t) => {
  let reads = 0;
  const plugin = {
    apiVersion: 1,
    name: "notes",
    setup: () => ({
      collect: (workspace) => ({
        notes: {
          type: "number",
          watch: ["notes"],
          read: () => (reads++, fs.readdirSync(`${workspace.path}/notes`).length),
        },
      }),
    }),
  };
  const box = await warm(t, { plugins: [plugin], prepare: (box) => box.write("feat/notes", {}) });
  t.deepEqual([await box.read("notes"), await box.read("notes"), reads], [0, 0, 1]);
  box.write("feat/notes", { first: "" });
  t.deepEqual([await box.read("notes"), await box.read("notes"), reads], [1, 1, 2]);
});
