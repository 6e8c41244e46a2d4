import { text, withRepository } from "../../../support/changes.js";
import { overStdio } from "../../../support/mcp.js";
import { test } from "../../../support/test.js";

function threeAgents(t) {
  const box = withRepository(t, { "src/c.txt": text("c") });
  box.worktree("one", { "a.txt": text("a", { 1: "one" }), "src/c.txt": "one" });
  box.worktree("two", { "a.txt": text("a", { 9: "two" }), "src/c.txt": "two" });
  box.worktree("three");
  return box;
}

const PAIR = { agents: ["one", "two"], paths: ["a.txt", "src/c.txt"], conflicts: ["src/c.txt"] };

test("the command lists pairs, and who else has changed a path", async (t) => {
  const box = threeAgents(t);
  const run = async (cwd, ...args) => (await box.cli(["overlaps", ...args], { cwd })).stdout;
  const json = async (...args) => JSON.parse(await run(...args, "--json"));

  t.is(await run("app"), "one and two\n  merges    a.txt\n  conflict  src/c.txt\n");
  t.deepEqual(await json("one"), { overlaps: [PAIR] });
  t.is(await run("app", "three"), "No overlaps.\n");
  t.deepEqual(await json("three/src", "--path", "c.txt"), {
    overlaps: [],
    changed_by: ["one", "two"],
  });
  t.deepEqual(await json("one", "--path", box.path("one/src")), {
    overlaps: [{ ...PAIR, paths: ["src/c.txt"] }],
    changed_by: ["two"],
  });
  t.is(await run("one", "--path", "b.txt"), "Nobody else has changed it.\n");
  const outside = await box.cli(["overlaps", "--path", "../x"], { cwd: "one" });
  t.regex(outside.stderr, /not a path in the workspace/);

  for (const [cwd, target] of [
    ["one", "."],
    [".", "./one"],
  ]) {
    const { data } = JSON.parse((await box.cli(["show", target, "--json"], { cwd })).stdout);
    t.like(data.change_overlaps.value, [{ agent: "two", conflicts: ["src/c.txt"] }]);
  }
});

test("a branch that only inherited a path has not changed it", async (t) => {
  const box = withRepository(t);
  box.commit(box.worktree("parent"), { "a.txt": "parent\n" });
  box.worktree("child", {}, "parent");
  const { url } = await box.serve(["app"]);
  const changers = async () =>
    (await (await fetch(`${url}/overlaps?path=a.txt`)).json()).changed_by;
  t.deepEqual(await changers(), ["parent"]);
  for (const name of ["parent", "child"]) box.commit(name, { [name]: name });
  t.deepEqual(await changers(), ["parent"]);
  box.write("child", { "a.txt": "child\n" });
  t.deepEqual(await changers(), ["child", "parent"]);
});

test("a path goes by both names of a renamed file, and undoing a parent's work changes it", async (t) => {
  const box = withRepository(t);
  const ask = async (cwd, path) =>
    JSON.parse((await box.cli(["overlaps", "--json", "--path", path], { cwd })).stdout);
  box.worktree("editor", { "a.txt": text("a", { 5: "editor" }) });
  box.git(box.worktree("mover"), "mv", "a.txt", "moved.txt");
  box.commit("mover", { "moved.txt": text("a", { 5: "mover" }) });
  t.like(await ask("mover", "moved.txt"), {
    changed_by: ["editor"],
    overlaps: [{ conflicts: ["a.txt"] }],
  });
  box.git("app", "merge", "mover");
  box.worktree("later");
  t.deepEqual((await ask("later", "moved.txt")).changed_by, ["editor"]);

  box.commit(box.worktree("parent"), { new: "" });
  box.git(box.worktree("child", {}, "parent"), "revert", "--no-edit", "HEAD");
  t.deepEqual((await ask("parent", "new")).changed_by, ["child"]);
});

test("an answer names the workspaces that could not be compared", async (t) => {
  const box = threeAgents(t);
  const { url } = await box.serve(["app"]);
  const get = async (query = "") => (await fetch(`${url}/overlaps${query}`)).json();
  t.deepEqual(await get(), { overlaps: [PAIR] });
  t.deepEqual((await get("?workspace=two&path=./a.txt")).changed_by, ["one"]);

  box.write("app", { ".git/worktrees/two/index": "damaged" });
  const { overlaps, errors } = await get("?workspace=one");
  t.deepEqual([overlaps, Object.keys(errors)], [[], ["two"]]);
  const { stdout } = await box.cli(["overlaps"], { cwd: "app" });
  t.regex(stdout, /^No overlaps among the agents that could be compared\.\nNot compared: two: /);
});

test("folders of one checkout do not collide, and their paths start at the folder", async (t) => {
  const box = threeAgents(t);
  const { url } = await box.serve(["one/src", box.write("one/docs", {}), "two"]);
  const answer = await (await fetch(`${url}/overlaps?workspace=src&path=c.txt`)).json();
  t.deepEqual(answer.overlaps, [
    { agents: ["src", "two"], paths: ["src/c.txt"], conflicts: ["src/c.txt"] },
  ]);
});

test("the MCP tool answers for the caller's own workspace", async (t) => {
  const box = threeAgents(t);
  const { call } = await overStdio(t, box, { cwd: "one", roots: [box.path("one")] });
  t.deepEqual(await call("find_overlaps", { path: "a.txt" }), {
    overlaps: [{ ...PAIR, paths: ["a.txt"], conflicts: [] }],
    changed_by: ["two"],
  });
  const withoutRoots = await overStdio(t, box, { cwd: "two/src" });
  t.deepEqual((await withoutRoots.call("find_overlaps", { path: "a.txt" })).changed_by, ["one"]);
});
