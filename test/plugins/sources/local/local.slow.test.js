import { spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { configure } from "../../../support/configure.js";
import { testOfPermissions } from "../../../support/programs.js";
import { PROGRAM, sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

async function open(box, options) {
  const host = await box.host(options);
  const agents = async () => (await host.listAgents({ fields: [] })).agents;
  return { host, agents, names: async () => (await agents()).map(({ name }) => name) };
}

function withWorktrees(t) {
  const box = sandbox(t);
  box.repository("app", { "src/a.txt": "" });
  for (const name of ["one", "two"]) box.git("app", "worktree", "add", `../${name}`);
  return box;
}

test("a main checkout brings its worktrees, and a worktree only itself", async (t) => {
  const box = withWorktrees(t);
  const { agents } = await open(box, { paths: ["app"] });
  t.like(await agents(), [
    { name: "app", project: "app" },
    { name: "one", project: "app" },
    { name: "two", project: "app" },
  ]);
  t.deepEqual(await (await open(box, { paths: ["one"] })).names(), ["one"]);
  const config = { workspaces: [{ path: "app", worktrees: false }] };
  t.deepEqual(await (await open(box, { config })).names(), ["app"]);
});

test("with nothing configured, the fleet is the repository around the current folder", async (t) => {
  const box = withWorktrees(t);
  for (const cwd of ["app", "app/src", "one/src"]) {
    t.deepEqual(await (await open(box, { cwd: box.path(cwd) })).names(), ["app", "one", "two"]);
  }
  t.like(await (await open(box, { cwd: box.write("plain", {}), paths: ["."] })).agents(), [
    { name: "plain", project: null },
  ]);
});

test("a submodule is listed at its checkout", async (t) => {
  const box = withWorktrees(t);
  box.repository("library");
  box.git("app", "-c", "protocol.file.allow=always", "submodule", "add", "../library", "lib");
  t.deepEqual(await (await open(box, { cwd: box.path("app/lib") })).names(), ["lib"]);
});

test("a bare repository brings its worktrees", async (t) => {
  const box = withWorktrees(t);
  box.git(".", "clone", "--bare", "app", "shop.git");
  box.git("shop.git", "worktree", "add", "../work", "main");
  const { host } = await open(box, { paths: ["shop.git"] });
  const { agents } = await host.listAgents({ fields: ["git_branch"] });
  t.deepEqual(
    agents.map(({ name, project, metadata, errors }) => [name, project, metadata, errors]),
    [
      ["shop.git", "shop", {}, undefined],
      ["work", "shop", { git_branch: "main" }, undefined],
    ],
  );
});

test("a worktree whose folder is gone is a row that says so, never a clean one", async (t) => {
  const box = withWorktrees(t);
  rmSync(box.path("one"), { recursive: true });
  const { host } = await open(box, { paths: ["app"] });
  const { agents } = await host.listAgents({ fields: ["git_dirty"] });
  t.deepEqual(
    agents.map(({ metadata }) => metadata.git_dirty),
    [false, undefined, false],
  );
  t.deepEqual(agents[1].errors, {
    local:
      "the worktree's folder is missing; unless a container has worktrees of this repository, git worktree prune forgets it",
  });
  t.like(await host.listAgents({ where: "git_dirty=false" }), {
    total_count: 2,
    undetermined_count: 1,
  });
});

test("globs match folders, and links to them once", async (t) => {
  const box = sandbox(t);
  box.write("home/agents", { "a/x": "", "b/deep/x": "", ".hidden/x": "", file: "", "[c]/x": "" });
  symlinkSync("a", box.path("home/agents/link"));
  const matches = async (path) => (await open(box, { paths: [path] })).names();
  t.deepEqual(await matches("~/agents/*"), ["[c]", "a", "b"]);
  t.deepEqual(await matches("home/*/{a,b}"), ["a", "b"]);
  t.deepEqual(await matches("home/**/deep"), ["deep"]);
  t.deepEqual(await matches("~/agents/[c]"), ["[c]"]);
  t.deepEqual(await matches("~/agents/{a,b/deep}"), ["a", "deep"]);
  t.deepEqual(await matches("nowhere/*"), []);
});

test("** looks into a link, and no further", async (t) => {
  const box = sandbox(t);
  box.write(".", { "code/a/app/x": "", "outside/near/app/x": "", "outside/far/down/app/x": "" });
  for (const name of ["near", "far"]) symlinkSync(`../outside/${name}`, box.path("code", name));
  for (const name of "bcdefg") symlinkSync(".", box.path("code", name));
  t.deepEqual(await (await open(box, { paths: ["code/**/app"] })).names(), ["a/app", "near/app"]);
});

testOfPermissions("a folder that may not be read spoils no other row", (t) => {
  const box = withWorktrees(t);
  box.write("agents", { "free/sub/x": "", "locked/sub/x": "" });
  // Root reads any folder until it gives up that right.
  const limited = process.getuid() === 0 ? ["setpriv", "--bounding-set=-all"] : [];
  const [program, ...args] = [...limited, process.execPath, PROGRAM, "list", "--json"];
  const locked = ["agents/locked", "one"].map((folder) => box.path(folder));
  for (const folder of locked) chmodSync(folder, 0);
  const { stdout } = spawnSync(program, [...args, "app", "agents/*", "agents/*/sub"], {
    cwd: box.dir,
    env: box.env,
  });
  for (const folder of locked) chmodSync(folder, 0o755);
  t.deepEqual(
    JSON.parse(stdout).agents.map(({ name, errors }) => [name, /denied/.test(errors?.local)]),
    Object.entries({ app: false, free: false, locked: true, one: true, sub: false, two: false }),
  );
});

test("a folder that another repository has taken is no longer a worktree of the first", async (t) => {
  const box = withWorktrees(t);
  const { names } = await open(box, { paths: ["app"] });
  t.deepEqual(await names(), ["app", "one", "two"]);
  for (const name of ["one", "two"]) rmSync(box.path(name), { recursive: true });
  t.deepEqual(await names(), ["app", "one", "two"]);
  box.repository("one");
  box.git("one", "worktree", "add", "../two");
  t.deepEqual(await names(), ["app"]);
});

test("the worktrees of a repository that was moved say how to mend them", async (t) => {
  const box = withWorktrees(t);
  renameSync(box.path("app"), box.path("moved"));
  const { agents } = await open(box, { paths: ["moved"] });
  t.regex((await agents())[1].errors.local, /git worktree repair/);
  box.git("moved", "worktree", "repair");
  t.falsy((await agents())[1].errors);
});

for (const watch of [true, false]) {
  test(`workspaces that come and go are noticed ${watch ? "with" : "without"} watching`, async (t) => {
    const box = sandbox(t);
    box.repository("app");
    const { names, agents } = await open(box, { paths: ["app", "agents/*", "later"], watch });
    t.deepEqual(await names(), ["app", "later"]);
    t.truthy((await agents())[1].errors);

    box.git("app", "worktree", "add", "../feat");
    box.write("agents/new", {});
    mkdirSync(box.path("later"));
    t.deepEqual(await names(), ["app", "feat", "later", "new"]);
    t.falsy((await agents())[2].errors);

    box.git("app", "worktree", "move", "../feat", "../moved");
    box.repository("agents/new");
    box.git("agents/new", "worktree", "add", "../../child");
    t.deepEqual(await names(), ["app", "child", "later", "moved", "new"]);

    box.git("app", "worktree", "remove", "../moved");
    renameSync(box.path("agents"), box.path("elsewhere"));
    t.deepEqual(await names(), ["app", "later"]);
  });
}

test("a name grows only as far as it must, and the id stays", async (t) => {
  const box = sandbox(t);
  box.write(".", { "x/app/f": "", "x/Lib/f": "" });
  const { host, names, agents } = await open(box, { paths: ["[xy]/*"] });
  const [{ id }] = await agents();
  t.is((await host.showAgent("APP")).id, id);

  box.write(".", { "y/app/f": "" });
  t.deepEqual(await names(), ["Lib", "x/app", "y/app"]);
  t.is((await host.showAgent(id)).name, "x/app");
  await t.throwsAsync(host.showAgent("app"), {
    name: "UsageError",
    message: /x\/app \(\w+\), y\/app/,
  });
  await t.throwsAsync(host.showAgent(box.path("x/app")), { name: "NotFoundError" });
});

test("a path finds the innermost workspace around it", async (t) => {
  const box = withWorktrees(t);
  box.git("app", "worktree", "add", "inner");
  box.repository("app/vendor");
  configure(box, { workspaces: [box.path("app")] });
  const explain = (path) => box.cli(["explain", "git_sha", "--workspace", `./${path}`, "--json"]);
  const around = async (path) => JSON.parse((await explain(path)).stdout).workspace;
  t.is(await around("app/src"), "app");
  t.is(await around("app/inner/src"), "inner");
  t.is(await around("app/vendor"), "vendor");
  t.like(await explain("absent"), { exitCode: 1, stdout: "" });
});
