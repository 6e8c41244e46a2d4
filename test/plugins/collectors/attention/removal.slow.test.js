import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  closeSync,
  copyFileSync,
  linkSync,
  mkdirSync,
  openSync,
  rmSync,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { dirname } from "node:path";
import { testAsRootWith, testWith } from "../../../support/programs.js";
import { startSshd } from "../../../support/sshd.js";
import { test } from "../../../support/test.js";
import { fleet } from "./support.js";

const FIELDS = ["safe_to_remove", "keep_reasons"];
const IGNORED = ".env\nNOTES.md\nnode_modules\ndist/\nbuild/*.js\n*.tmp\nscratch/\n";

/** A fleet whose named worktrees are merged. `expect` takes each one's reasons, as patterns. */
function merged(t, ...names) {
  const box = fleet(t);
  box.commit("app", { ".gitignore": IGNORED, "build/make.sh": "" });
  box.git("app", "push");
  for (const name of names) {
    box.branch(name, { [`${name}.txt`]: name });
    box.git("app", "merge", "--no-edit", name);
  }

  async function expect(expected, options) {
    const host = options?.host ?? (await box.host({ paths: ["app"], ...options }));
    const { agents } = await host.listAgents({ fields: FIELDS });
    for (const [name, patterns] of Object.entries(expected)) {
      const { metadata, errors } = agents.find((row) => row.name.split(/[:/]/).at(-1) === name);
      const shown = `${name}: ${JSON.stringify([metadata, errors])}`;
      t.is(metadata.safe_to_remove, patterns.length === 0, shown);
      t.is(metadata.keep_reasons.length, patterns.length, shown);
      patterns.forEach((pattern, index) => t.regex(metadata.keep_reasons[index], pattern, shown));
    }
  }

  function link(path, target) {
    mkdirSync(dirname(box.path(path)), { recursive: true });
    symlinkSync(target, box.path(path));
  }

  /** Starts a process in a folder, and gives a function that ends it. */
  async function occupy(folder) {
    const child = spawn("sleep", ["600"], { cwd: box.write(folder, {}), detached: true });
    const ended = once(child, "exit");
    const end = () => (child.kill(), ended);
    t.teardown(end);
    await once(child, "spawn");
    return end;
  }

  return { ...box, expect, link, occupy };
}

test("packages, build output and unchanged copies go, and the only copy of an ignored file stays", async (t) => {
  const box = merged(t, "usual", "edited", "notes", "source", "lent", "own");
  box.write("app", { ".env": "KEY=1", "scratch/same": "1", "scratch/hard": "2" });
  box.write("usual", {
    ".env": "KEY=1",
    "node_modules/pkg/.env": "x",
    "packages/web/dist/main.js": "x",
    "scratch/same": "1",
    "scratch/__pycache__/a.pyc": "x",
    "scratch/empty": "",
  });
  box.link("usual/NOTES.md", "../seed/a.txt");
  linkSync(box.path("app/scratch/hard"), box.path("usual/scratch/hard"));
  box.write("edited", { ".env": "KEY=2" });
  box.write("notes", { "NOTES.md": "A day's findings", "scratch/deep/-é $x": "x" });
  box.write("source", { "build/secrets.js": "x" });
  box.write("lent", { "scratch/lent": "x" });
  box.link("app/scratch/lent", box.path("lent/scratch/lent"));
  box.write("own", { "a.tmp": "x" });

  await box.expect({
    app: [/not a linked worktree/],
    usual: [],
    edited: [/nowhere else, such as \.env$/],
    notes: [/such as NOTES\.md, scratch\/deep\/-é \$x$/],
    source: [/build\/secrets\.js/],
    lent: [/scratch\/lent/, /link into it/],
    own: [/a\.tmp/],
  });
  const config = { plugins: { attention: { disposable: ["*.tmp", "!dist/"] } } };
  await box.expect({ own: [], edited: [/\.env/], usual: [/dist\/main\.js/] }, { config });
});

test("in a bare clone, two worktrees do not vouch for each other's copy", async (t) => {
  const box = merged(t);
  box.git(".", "clone", "--bare", "origin.git", "bare.git");
  box.git("bare.git", "worktree", "add", "../main", "main");
  box.git("bare.git", "worktree", "add", "-b", "other", "../other");
  for (const name of ["main", "other"]) box.write(name, { ".env": "KEY=1" });
  const config = { plugins: { attention: { keep_new_for: 0 } } };
  await box.expect(
    { main: [/default branch/, /\.env/], other: [] },
    { paths: ["bare.git"], config },
  );
});

test("a worktree stays while another checkout has a link into it", async (t) => {
  const box = merged(t, "build", "user", "library", "relay", "free");
  box.write("build", { "node_modules/pkg/index.js": "" });
  box.link("user/node_modules", "../build/node_modules");
  box.link("app/node_modules/@acme/library", box.path("library"));
  // The link that leads through it would break too.
  box.link("relay/node_modules", "../app/node_modules");
  box.link("build/packages/web/node_modules", "../../../relay/node_modules");
  box.link("free/node_modules/self", "..");
  await box.expect({
    build: [/link into it: .*user\/node_modules$/],
    library: [/@acme\/library$/],
    relay: [/build\/packages\/web\/node_modules$/],
    user: [],
    free: [],
  });
  rmSync(box.path("user"), { recursive: true });
  await box.expect({ build: [], library: [/link into it/] });
});

test("a commit that only a worktree's own ref holds keeps it", async (t) => {
  const box = merged(t, "only", "held");
  const commit = box.commit("only", { idea: "" });
  box.git("only", "update-ref", "refs/worktree/idea", commit);
  box.git("only", "reset", "--hard", "HEAD~1");
  box.git("held", "update-ref", "refs/worktree/start", "HEAD~1");
  await box.expect({ only: [/Only refs\/worktree\/idea holds/], held: [] });
  box.git("only", "branch", "idea", commit);
  await box.expect({ only: [] });
});

test("a stash keeps the worktree that made it, whatever has become of its branch", async (t) => {
  const names = ["plain", "renamed", "left", "detached"];
  const box = merged(t, ...names, "other");
  box.git("detached", "switch", "--detach");
  for (const name of [...names, "app"]) {
    box.write(name, { draft: name });
    box.git(name, "stash", "push", "--include-untracked", "--message", "On other: a draft");
  }
  box.git("renamed", "branch", "--move", "better");
  box.git("left", "switch", "--detach");
  const options = { config: { plugins: { attention: { keep_new_for: 0 } } } };
  const stashed = names.map((name, at) => [name, [new RegExp(`stash@\\{${4 - at}\\}`)]]);
  await box.expect({ ...Object.fromEntries(stashed), other: [] }, options);
  box.git("app", "stash", "clear");
  await box.expect({ plain: [], detached: [] }, options);
});

test("a worktree without work stays for its first hour on a branch", async (t) => {
  const box = merged(t, "done");
  for (const name of ["fresh", "old", "reused"]) box.branch(name);
  const earlier = Date.now() / 1000 - 3700;
  for (const name of ["old", "reused"]) {
    utimesSync(box.path("app/.git/worktrees", name, "HEAD"), earlier, earlier);
  }
  const host = await box.host({ paths: ["app"] });
  await box.expect({ fresh: [/It is new/], old: [], reused: [], done: [] }, { host });
  box.git("reused", "switch", "--create", "next-task");
  await box.expect({ reused: [/It is new/] }, { host });
  const keeping = (keep_new_for) => ({ config: { plugins: { attention: { keep_new_for } } } });
  await box.expect({ fresh: [] }, keeping(0));
  await box.expect({ old: [/It is new/] }, keeping("2h"));
});

test("one host sees a process start and end, and an ignored file appear", async (t) => {
  const box = merged(t, "web", "web-2");
  const host = await box.host({ paths: ["app"] });
  box.write("web", { "node_modules/a": "", "scratch/a": "" });
  await box.expect({ web: [] }, { host });
  const end = await box.occupy("web/node_modules");
  await box.expect({ web: [/^It is in use by sleep \(process \d+\)$/], "web-2": [] }, { host });
  await end();
  await box.expect({ web: [] }, { host });
  box.write("web", { "scratch/a": "Findings" });
  await box.expect({ web: [/scratch\/a/] }, { host });
});

test("a process keeps a worktree from elsewhere, by its program or an open file", async (t) => {
  const box = merged(t, "runs", "logs", "free");
  for (const name of ["runs", "logs"]) box.write(name, { "dist/log": "" });
  copyFileSync("/bin/sh", box.path("runs/dist/sh"));
  const log = openSync(box.path("logs/dist/log"), "a");
  const children = [
    spawn(box.path("runs/dist/sh"), ["-c", "read line"], { cwd: "/" }),
    spawn("sleep", ["600"], { cwd: "/", stdio: ["ignore", log, log] }),
  ];
  closeSync(log);
  for (const child of children) t.teardown(() => child.kill());
  await box.expect({ runs: [/in use by sh /], logs: [/by sleep \(process \d+\)$/], free: [] });
});

testAsRootWith(
  "unshare",
  "mount",
  "umount",
)(
  "a worktree stays while a container that is not listed has it, or a folder is mounted in it",
  async (t) => {
    const box = merged(t, "lent", "holder", "free");
    box.write(".", { "in side/a": "", "shared/a": "", "holder/dist/a": "", "lent/dist/a": "" });
    const script = 'mount --bind lent/dist "in side" && echo && read line';
    const container = spawn("unshare", ["--mount", "sh", "-c", script], { cwd: box.dir });
    t.teardown(() => container.kill());
    await once(container.stdout, "data");
    execFileSync("mount", ["--bind", "shared", "holder/dist"], { cwd: box.dir });
    t.teardown(() => execFileSync("umount", [box.path("holder/dist")]));
    await box.expect({
      lent: [/has it mounted at .*in side$/],
      holder: [/holder\/dist$/],
      free: [],
    });
  },
);

test("what only looks like build output stays, and a link to a file counts by any path", async (t) => {
  const box = merged(t, "data", "swept", "model", "packages", "aliased");
  box.write("app", { ".git/info/exclude": "*.obj\n.hypothesis\nruns/*\n", ".env": "KEY=1" });
  box.write("data", { "scratch/run/target/labels.csv": "x" });
  box.write("swept", { "runs/target/scores.csv": "x" });
  box.write("model", { "ship.obj": "v 0 0 0" });
  box.write("packages", {
    "scratch/node_modules/a/dist/b": "x",
    "dist/build/a": "x",
    ".hypothesis/a": "x",
  });
  box.write("aliased", { ".env": "KEY=1" });
  box.link("alias", "aliased");
  box.link("packages/.env", "../alias/.env");
  await box.expect({
    data: [/labels\.csv/],
    swept: [/scores\.csv/],
    model: [/ship\.obj/],
    packages: [],
    aliased: [/link into/],
  });
});

test("keep_reasons gives every cause at once", async (t) => {
  const box = merged(t, "all");
  box.commit("all", { more: "" });
  box.write("all", { draft: "", ".env": "KEY=1" });
  box.git("all", "worktree", "lock", ".");
  await box.occupy("all");
  await box.cli(["report", "busy"], { cwd: "all" });
  const reasons = [/busy/, /locked/, /uncommitted/, /1 commit on no remote/, /in use/, /\.env/];
  await box.expect({ all: reasons });
});

test("a fleetmeta that runs in the worktree does not keep it", async (t) => {
  const box = merged(t, "done");
  await box.serve([], { cwd: "done" });
  const args = ["list", "--where", "safe_to_remove=true", "--format", "{{ name }}"];
  t.is((await box.cli(args, { cwd: "done" })).stdout, "done\n");
  await box.expect({ done: [] });
});

testWith("ssh", "sshd")("over SSH, the same worktrees go and stay", async (t) => {
  const box = merged(t, "done", "used", "notes", "linked");
  box.branch("fresh");
  const sshd = await startSshd(t, box);
  await box.occupy("used");
  for (const name of ["app", "done"]) box.write(name, { ".env": "KEY=1" });
  box.write("notes", { "NOTES.md": "x" });
  box.link("done/node_modules", "../linked");
  const timeouts = { field: "1m", collection: "2m" };
  await box.expect(
    { done: [], used: [/sleep/], notes: [/NOTES/], linked: [/link into/], fresh: [/new/] },
    { paths: undefined, config: { workspaces: [sshd.entry("app")], timeouts } },
  );
});
