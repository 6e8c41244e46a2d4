import * as fs from "node:fs";
import { clean, conflict, text, withRepository } from "../../../support/changes.js";
import { countGit, fingerprint } from "../../../support/git.js";
import { eventually } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const SIZE = ["base", "files", "additions", "deletions", "paths"];

test("a change is the files as they stand, against where the branch left its base", async (t) => {
  const box = withRepository(t, { "same.bin": "\0", ".gitignore": "build\n" });
  box.commit(box.worktree("one"), { "a.txt": text("a", { 1: "one" }) });
  box.commit("app", { "a.txt": text("a", { 2: "main" }), "newer.txt": "x\n" });
  box.write("one", { "new/file.txt": "1\n2\n", "build/out": "x\n", "same.bin": "\0" });
  fs.renameSync(box.path("one/b.txt"), box.path("one/c.txt"));
  box.repository("one/nested", { "inner.txt": "x\n" });
  const { read } = await box.fleet();

  const size = {
    base: "main",
    files: 3,
    additions: 3,
    deletions: 1,
    paths: ["a.txt", "b.txt", "c.txt", "new/file.txt"],
  };
  t.deepEqual(await read("one", ...SIZE), size);
  t.deepEqual(await read("one", "base_conflicts"), { base_conflicts: ["a.txt"] });
  t.deepEqual(await read("app", "files", "overlaps"), { files: 0, overlaps: [] });

  box.commit("app", { "a.txt": text("a", { 9: "main" }) });
  t.deepEqual(await read("one", "base_conflicts"), { base_conflicts: [] });
  box.git("one", "merge", "--no-commit", "main");
  t.deepEqual(await read("one", ...SIZE), size, "halfway through a merge of the base");
});

test("each kind of collision gets git's verdict", async (t) => {
  const names = ["edit", "apart", "same", "gone", "both-gone", "moved", "split", "mode", "crlf"];
  const odd = ["*", ":(top)x", "-dash", 'tab\t"line\n ü'];
  const files = Object.fromEntries(
    [...names, ...odd].map((name) => [name, text(JSON.stringify(name))]),
  );
  const box = withRepository(t, { ...files, image: "\0", ".gitattributes": "crlf text\n" });
  const edit = (name, line, by) => ({ [name]: files[name].split("\n").with(line, by).join("\n") });
  for (const [name, line] of [
    ["one", 1],
    ["two", 9],
  ]) {
    box.worktree(name, {
      ...Object.assign({}, ...["edit", ...odd].map((path) => edit(path, 1, name))),
      ...edit("apart", line, name),
      ...edit("same", 1, "alike"),
      image: `\0${name}`,
      twin: `${name}\n`,
      "equal-twin": "alike\n",
    });
    fs.rmSync(box.path(name, "both-gone"));
    fs.renameSync(box.path(name, "split"), box.path(name, `split-${name}`));
    fs.symlinkSync(name, box.path(name, "link"));
    fs.writeFileSync(Buffer.from(box.path(name, "latin-\xe9"), "latin1"), name);
  }
  fs.rmSync(box.path("one/gone"));
  fs.renameSync(box.path("one/moved"), box.path("one/elsewhere"));
  fs.chmodSync(box.path("one/mode"), 0o755);
  box.write("one", { thing: "file\n", crlf: edit("crlf", 1, "one").crlf.replaceAll("\n", "\r\n") });
  box.write("two", { "thing/inner": "folder\n" });
  for (const name of ["gone", "moved", "mode", "crlf"]) box.write("two", edit(name, 9, "two"));

  const conflicts = [
    ...odd,
    "edit",
    "gone",
    "image",
    "latin-\uFFFD",
    "link",
    "split",
    "thing",
    "twin",
  ];
  const merging = ["apart", "both-gone", "crlf", "equal-twin", "mode", "moved", "same"];
  const expected = { paths: [...conflicts, ...merging].sort(), conflicts: conflicts.sort() };
  const { overlaps, read } = await box.fleet({ watch: false });
  t.deepEqual(await overlaps("one"), { two: expected });
  for (const name of ["one", "two"]) box.commit(name, {});
  t.deepEqual(await overlaps("two"), { one: expected });
  t.deepEqual(await read("two", "conflict_count"), { conflict_count: 1 });
});

test("inherited commits and a newer base are nobody's own work", async (t) => {
  const box = withRepository(t);
  box.commit(box.worktree("parent"), { "a.txt": text("a", { 1: "parent" }) });
  box.worktree("child", { "a.txt": text("a", { 1: "child" }) }, "parent");
  box.worktree("old", { "b.txt": text("b", { 1: "old" }) });
  box.commit("app", { "b.txt": text("b", { 1: "main" }) });
  box.worktree("new", { "c.txt": "new\n" });
  const { overlaps } = await box.fleet();
  for (const name of ["parent", "child", "old", "new"]) t.deepEqual(await overlaps(name), {});

  box.commit("parent", { "a.txt": text("a") });
  t.deepEqual(await overlaps("child"), { parent: conflict("a.txt") }, "the parent took it back");
  box.git("parent", "reset", "--hard", "HEAD^");
  box.commit("child", {});
  for (const name of ["parent", "child"]) box.git(name, "merge", "--no-edit", "main");
  t.deepEqual(await overlaps("child"), {}, "both merged the base");

  box.write("new", { "b.txt": text("b", { 1: "main", 9: "new" }) });
  t.deepEqual(await overlaps("old"), { new: conflict("b.txt") });
});

test("what the base has renamed is followed, files and folders alike", async (t) => {
  const box = withRepository(t, {
    "lib/x.txt": text("x"),
    "doc/y.txt": text("y"),
    "doc/z.txt": text("z"),
  });
  box.worktree("old", { "a.txt": text("a", { 1: "old" }), "lib/new": "1\n", "doc/new": "2\n" });
  box.git("app", "mv", "a.txt", "moved.txt");
  box.git("app", "mv", "lib", "src");
  box.git("app", "mv", "doc/y.txt", "y.txt");
  box.commit("app", {});
  box.worktree("new", { "moved.txt": text("a", { 1: "new" }) });
  const { overlaps, read } = await box.fleet();
  t.deepEqual(await overlaps("old"), { new: conflict("a.txt") });
  box.write("new", { "moved.txt": text("a", { 9: "new" }) });
  t.deepEqual(await overlaps("new"), { old: clean("a.txt") });
  t.deepEqual(await read("old", "base_conflicts"), { base_conflicts: ["lib/new"] });
  box.commit("old", {});
  t.throws(() => box.git("old", "merge", "main"));
  t.is(box.git("old", "diff", "--name-only", "--diff-filter=U").trim(), "src/new");
});

test("a squashed branch and an unrelated one collide with nobody", async (t) => {
  const box = withRepository(t);
  box.commit(box.worktree("done"), { "a.txt": text("a", { 1: "done" }) });
  box.git("app", "merge", "--squash", "done");
  box.commit("app", {}, "squashed");
  box.worktree("next", { "a.txt": text("a", { 1: "next" }) });
  box.git(box.worktree("pages"), "checkout", "--orphan", "site");
  const { overlaps, read } = await box.fleet();
  t.deepEqual(await overlaps("next"), {});
  box.commit("pages", { "a.txt": "site\n" });
  t.deepEqual(await read("next", "conflict_count"), { conflict_count: 0 });
  t.deepEqual(await read("done", "own_paths"), { own_paths: [] });
  box.write("done", { "a.txt": text("a", { 1: "again" }) });
  t.deepEqual(await overlaps("next"), { done: conflict("a.txt") });
});

test("a pull request's base counts once it is known and fetched", async (t) => {
  const box = withRepository(t);
  box.commit(box.worktree("parent"), { "a.txt": "parent\n" });
  box.worktree("child", { "b.txt": "child\n" }, "parent");
  let base = () => "parent";
  const collect = () => ({
    pull_request_state: { type: "string", read: () => "OPEN" },
    pull_request_base: { type: "string", read: () => base() },
  });
  const forge = { apiVersion: 1, name: "forge", setup: () => ({ collect }) };
  const { read } = await box.fleet({ plugins: [forge] });
  const measured = () => read("child", "base", "paths");

  t.deepEqual(await measured(), { base: "parent", paths: ["b.txt"] });
  base = () => "main";
  t.deepEqual(await measured(), { base: "main", paths: ["a.txt", "b.txt"] });
  const usual = { base: "parent", paths: ["b.txt"] };
  base = () => Promise.reject(new Error("no token"));
  t.deepEqual(await measured(), usual);
  base = () => "release";
  t.deepEqual(await measured(), usual);
  box.git("app", "update-ref", "refs/remotes/origin/release", "parent");
  t.deepEqual(await measured(), { base: "origin/release", paths: ["b.txt"] });
});

test("ignored paths never overlap, and still count", async (t) => {
  const box = withRepository(t);
  for (const name of ["one", "two"]) {
    box.worktree(name, { "web/yarn.lock": name, "notes/x.md": name, "a.txt": name });
  }
  const config = { plugins: { changes: { ignore: ["*.lock", "notes/"] } } };
  const { overlaps, read } = await box.fleet({ config });
  t.deepEqual(await overlaps("one"), { two: conflict("a.txt") });
  t.deepEqual(await read("one", "files"), { files: 3 });
});

test("it leaves no trace, and runs no driver or untrusted filter", async (t) => {
  const attributes = "a.txt merge=own diff=own\nb.txt merge=union\n*.secret filter=own\n";
  const box = withRepository(t, { ".gitattributes": attributes });
  for (const name of ["one", "two"]) {
    box.worktree(name, { "a.txt": name, "b.txt": name, "copy.txt": text("a") });
  }
  box.commit("app", { "b.txt": "main" });
  const spy = `touch '${box.path("ran")}'; cat`;
  for (const key of [
    "merge.own.driver",
    "diff.own.textconv",
    "diff.own.command",
    "diff.external",
  ]) {
    box.git("app", "config", key, spy);
  }
  for (const key of ["filter.own.clean", "core.fsmonitor"]) box.git("app", "config", key, spy);
  box.git("app", "config", "core.splitIndex", "true");
  const state = () => ["app", "one", "two", "tmp"].map((name) => fingerprint(box.path(name)));
  const before = state();

  const { overlaps, read } = await box.fleet();
  const unknown = "a.txt has a merge driver, which is never run";
  t.like(await overlaps("one"), { two: { conflicts: null, unknown } });
  t.deepEqual(await read("one", "base_conflicts", "conflict_count"), {
    base_conflicts: [],
    conflict_count: { error: `cannot compare with two: ${unknown}` },
  });
  t.deepEqual(state(), before);

  box.write("one", { "key.secret": "x\n" });
  t.regex((await read("one", "files")).files.error, /^key\.secret needs a filter.*--trust/);
  t.like(await overlaps("two"), { one: { paths: [], conflicts: null } });
  t.false(fs.existsSync(box.path("ran")));
  const trusted = await box.fleet({ trust: true });
  t.deepEqual(await trusted.read("one", "files"), { files: 4 });
});

test("past a limit a field says so, and the counts stay right", async (t) => {
  const large = `${"x".repeat(1023)}\n`.repeat(4200);
  const box = withRepository(t, { large });
  box.worktree("one", { large: `one\n${large}` });
  box.worktree("two", { large: `${large}two\n` });
  const { overlaps, read } = await box.fleet({ watch: false, config: { timeouts: { field: 60 } } });
  const unknown = "large is over the limit of 4 MiB, or binary";
  t.deepEqual(await overlaps("one"), { two: { paths: ["large"], conflicts: null, unknown } });

  box.write(
    "one",
    Object.fromEntries(Array.from({ length: 5000 }, (_, n) => [`many/${n}`, "x\n"])),
  );
  const error = "the change has 5001 paths, over the limit of 5000";
  t.deepEqual(await read("one", "files", "additions", "paths", "overlaps"), {
    files: 5001,
    additions: 5001,
    paths: { error },
    overlaps: { error },
  });
  t.deepEqual(await overlaps("two"), { one: { paths: [], conflicts: null, unknown: error } });
  // A command that the limit made needless may still be ending.
  await eventually(() => fs.readdirSync(box.path("tmp")).length === 0);
});

test("a server follows edits, and peers that come and go", async (t) => {
  const box = withRepository(t);
  box.worktree("one", { "a.txt": text("a", { 1: "one" }) });
  const { overlaps } = await box.fleet();
  t.deepEqual(await overlaps("one"), {});
  box.worktree("two", { "a.txt": text("a", { 9: "two" }) });
  t.deepEqual(await overlaps("one"), { two: clean("a.txt") });
  box.write("two", { "a.txt": text("a", { 2: "two" }) });
  t.deepEqual(await overlaps("one"), { two: conflict("a.txt") });
  box.write("app", { ".git/info/attributes": "a.txt merge=union\n" });
  t.deepEqual(await overlaps("one"), { two: clean("a.txt") });
  fs.rmSync(box.path("two"), { recursive: true });
  t.deepEqual(await overlaps("one"), {});
});

test("only pairs with a shared path are compared, and after an edit only its own", async (t) => {
  const box = withRepository(t);
  const shared = { a1: "a.txt", a2: "a.txt", b1: "b.txt", b2: "b.txt" };
  for (const name of Object.keys(shared)) box.commit(box.worktree(name), { [name]: name });
  const takeCalls = countGit(box);
  const server = await box.serve(["app"], { env: { FLEETMETA_LOG_LEVEL: "debug" } });
  const get = async (path) => (await fetch(server.url + path)).json();
  /** The pairs that a request compares, and the diffs that it runs. */
  async function work(path = "/overlaps") {
    server.output.stderr = "";
    await get(path);
    // The log arrives through a pipe, which another round trip outlasts.
    await get("/health");
    const lines = server.output.stderr.split("\n").filter((line) => line.includes("comparing"));
    return {
      pairs: lines
        .map((line) =>
          line
            .match(/\b[ab][12]\b/g)
            .sort()
            .join(),
        )
        .sort(),
      diffs: takeCalls().filter((call) => call === "diff-index").length,
    };
  }

  t.deepEqual(await work("/agents"), { pairs: [], diffs: 0 });
  t.deepEqual(await work(), { pairs: [], diffs: 5 });
  for (const [name, path] of Object.entries(shared)) box.write(name, { [path]: name });
  t.deepEqual((await work()).pairs, ["a1,a2", "b1,b2"]);
  t.deepEqual(await work(), { pairs: [], diffs: 0 });
  box.write("b2", { "b.txt": "again" });
  t.deepEqual(await work(), { pairs: ["b1,b2"], diffs: 1 });
  box.write("b2", { unshared: "new" });
  t.deepEqual(await work(), { pairs: [], diffs: 1 });
  box.write("b2", { "b.txt": "again" });
  t.deepEqual(await work(), { pairs: [], diffs: 1 }, "the same text once more");
  for (const name of ["a1", "b1"]) box.write(name, { [shared[name]]: "both" });
  const one = await work("/metadata?workspace=a1&fields=change_overlaps");
  t.deepEqual(one.pairs, ["a1,a2"], "one workspace pays for its own pairs alone");
});
