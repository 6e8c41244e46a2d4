import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "yaml";
import { testWith } from "../../../support/programs.js";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

/** A repository whose one field, `suite`, runs `cmd` and counts its runs. */
function setUp(t, spec, files = {}) {
  const box = sandbox(t);
  const log = box.path("runs");
  const define = (more) =>
    stringify({ data: { suite: { ...spec, cmd: `echo >>${log}; ${spec.cmd}`, ...more } } });
  box.write("app", { a: "one", ".gitignore": "out\ngo\n", ".fleetmeta.yaml": define(), ...files });
  const sh = (script) =>
    execFileSync("sh", ["-ec", script], { cwd: box.path("app"), env: box.env, stdio: "pipe" });
  const commit = () =>
    sh("git add -A; git -c user.name=t -c user.email=t@example.com commit -qm x");
  sh("git init -q");
  commit();
  const runs = () => (existsSync(log) ? readFileSync(log, "utf8").length : 0);
  const open = async () => {
    const host = await box.host({
      config: { workspaces: [{ path: box.path("app"), trust: true }] },
    });
    const read = async (options) =>
      (await host.getMetadata("app", { fields: ["suite"], ...options })).data.suite;
    return { host, read };
  };
  const list = async (...flags) => {
    const args = ["list", "--json", "--trust", "--fields", "suite", ...flags];
    return JSON.parse((await box.cli(args, { cwd: "app" })).stdout).agents[0].metadata.suite;
  };
  return { box, sh, commit, runs, open, list, define };
}

const settled = async (read, value) => {
  await eventually(async () => {
    const reading = await read();
    return reading.value === value && !reading.error;
  });
};

test("watch: true reruns for a change of content, and for nothing else", async (t) => {
  const cmd = "date +%N >out; cp a out; cp out a; cat a";
  const { sh, commit, runs, open } = setUp(t, { cmd, watch: true });
  const { read } = await open();
  const steps = [
    ["true", "one", 1],
    ["touch a; git status", "one", 1],
    ["printf two >a", "two", 2],
    ["printf six >a", "six", 3],
    ["git add a", "six", 3],
    [`echo >'new "file'; ln -s nowhere link; printf x >"$(printf 'two\\nlines')"`, "six", 4],
    [commit, "six", 4],
    ["rm link", "six", 5],
    ["git add -A", "six", 5],
  ];
  for (const [step, value, count] of steps) {
    if (typeof step === "string") sh(step);
    else step();
    t.deepEqual([(await read()).value, runs()], [value, count], String(step));
  }
  await read({ forceRefresh: true });
  t.is(runs(), 6);
});

test("a list of paths covers files, folders and paths that appear", async (t) => {
  const { sh, runs, open } = setUp(t, { cmd: "echo ok", watch: ["a", "out/deep"] });
  const { read } = await open();
  const steps = [
    ["true", 1],
    ["echo >other; touch a", 1],
    ["printf two >a", 2],
    ["mkdir -p out/deep/er; echo 1 >out/deep/er/x", 3],
    ["echo 2 >out/deep/er/x", 4],
  ];
  for (const [step, count] of steps) {
    sh(step);
    t.deepEqual([(await read()).value, runs()], ["ok", count], step);
  }
});

test("outside git, watch: true covers every file", async (t) => {
  const { sh, runs, open } = setUp(t, { cmd: "cat a", watch: true });
  sh("rm -rf .git");
  const { read } = await open();
  await read();
  await read();
  sh("printf two >a");
  t.deepEqual([(await read()).value, runs()], ["two", 2]);
});

test("a command that changes a watched file each time is not rerun for ever", async (t) => {
  const { sh, runs, open } = setUp(t, { cmd: "echo >>a; echo ok", watch: true });
  const { read } = await open();
  for (let i = 0; i < 5; i++) await read();
  t.is(runs(), 3);
  const reading = await read();
  t.is(reading.value, "ok");
  t.regex(reading.error, /change whenever it runs/);
  sh("echo >b");
  await read();
  t.is(runs(), 4);
});

test("a background field never holds a request up, and an edit during its run counts", async (t) => {
  const cmd = 'v=$(cat a); nice >out; until [ -e go ]; do sleep 0.05; done; printf %s "$v"';
  const spec = { cmd, watch: true, background: true, timeout: 60 };
  const { box, sh, runs, open, list } = setUp(t, spec);
  const { read } = await open();
  t.like(await read(), { value: null, error: "running in the background; there is no value yet" });
  await eventually(() => existsSync(box.path("app/out")));
  sh("printf two >a; touch go");
  await settled(read, "two");
  t.is(runs(), 2);
  t.true(Number(readFileSync(box.path("app/out"), "utf8")) >= 10);

  sh("printf six >a");
  const stale = await read();
  t.like(stale, { value: "two", error: "running in the background" });
  t.truthy(stale.stale_since);
  t.is(await list(), "six");
});

test("a change that was seen during a run counts, though it is undone before the run ends", async (t) => {
  const cmd =
    "echo >out; until [ -e go ]; do sleep 0.05; done; cat a; echo >>out; until [ -e ../end ]; do sleep 0.05; done";
  const { box, sh, runs, open } = setUp(t, { cmd, watch: true, background: true, timeout: 60 });
  const { read } = await open();
  const steps = () => existsSync(box.path("app/out")) && statSync(box.path("app/out")).size;
  await read();
  await eventually(() => steps() === 1);
  sh("printf two >a; touch go");
  await eventually(() => steps() === 2);
  await read();
  sh("printf one >a; touch ../end");
  await settled(read, "one");
  t.is(runs(), 2);
});

test("a command's own temporary file costs one more run at most", async (t) => {
  const cmd = "touch temporary; sleep 0.5; rm temporary; cat a";
  const { runs, open } = setUp(t, { cmd, watch: true, background: true });
  await settled((await open()).read, "one");
  t.true(runs() <= 2);
});

test("watch sees a file that git overlooks, and a file that becomes executable", async (t) => {
  for (const watch of [true, ["a"]]) {
    const { sh, open } = setUp(t, { cmd: "cat a; [ ! -x a ] || printf ' runs'", watch });
    const { read } = await open();
    sh("git update-index --assume-unchanged a");
    t.is((await read()).value, "one");
    sh("printf two >a");
    t.is((await read()).value, "two");
    sh("chmod +x a");
    t.is((await read()).value, "two runs");
  }
});

test("a background field's failure is shown, and not retried at once", async (t) => {
  const { runs, open } = setUp(t, { cmd: "echo broken >&2; exit 3", background: true });
  const { read } = await open();
  await eventually(async () => /broken/.test((await read()).error));
  t.notRegex((await read()).error, /background/);
  t.is(runs(), 1);
});

test("a queued run does not start once its file is no longer approved", async (t) => {
  const { box, sh, runs, define } = setUp(t, { cmd: "cat a", watch: true, background: true });
  await box.cli(["trust", "--yes"], { cwd: "app" });
  const host = await box.host({ paths: ["app"] });
  const read = async () => (await host.getMetadata("app", { fields: ["suite"] })).data.suite;
  await settled(read, "one");
  sh("printf two >a");
  await read();
  box.write("app", { ".fleetmeta.yaml": define({ timeout: 99 }) });
  await sleep(3000);
  t.is(runs(), 1);
});

test("a ttl that the user set holds across commands, and is shared with a server", async (t) => {
  const { box, sh, commit, runs, open, list, define } = setUp(t, { cmd: "cat a", ttl: "1h" });
  t.is(await list(), "one");
  sh("printf two >a");
  const { read } = await open();
  t.deepEqual([await list(), (await read()).value, runs()], ["one", "one", 1]);
  t.deepEqual([await list("--refresh"), (await read()).value, runs()], ["two", "two", 2]);
  commit();
  t.deepEqual([(await read()).value, await list(), runs()], ["two", "two", 3]);

  const dir = join(box.env.XDG_CACHE_HOME ?? join(box.env.HOME, ".cache"), "fleetmeta/values");
  const file = join(dir, readdirSync(dir)[0]);
  t.deepEqual([statSync(dir).mode & 0o777, statSync(file).mode & 0o777], [0o700, 0o600]);
  const stored = JSON.parse(readFileSync(file, "utf8"));
  const damaged = [{ value: 7 }, { version: 2 }, { readAt: 9e15 }];
  for (const text of ["{", ...damaged.map((change) => JSON.stringify({ ...stored, ...change }))]) {
    const before = runs();
    writeFileSync(file, text);
    t.deepEqual([await list(), runs()], ["two", before + 1], text);
  }

  box.write("app", { ".fleetmeta.yaml": define({ cmd: "echo other" }) });
  t.is(await list(), "other");
  rmSync(dir, { recursive: true });
  writeFileSync(dir, "");
  t.is(await list(), "other");
});

for (const [place, watch, prepare] of [
  ["in a checkout", true, ""],
  ["in a checkout that is not watched", false, ""],
  ["outside git", true, "rm -rf .git"],
]) {
  test(`the default minute ends when a file changes, ${place}`, async (t) => {
    const { box, sh, runs } = setUp(t, { cmd: "cat sub/a" }, { "sub/a": "one" });
    sh(prepare);
    const host = await box.host({ config: { watch }, paths: ["app"], trust: true });
    const read = async () => (await host.getMetadata("app", { fields: ["suite"] })).data.suite;
    t.like([await read(), await read()], [{ value: "one" }, { value: "one" }]);
    t.is(runs(), 1);
    for (const value of ["two", "three"]) {
      box.write("app", { "sub/a": value });
      t.like([await read(), await read()], [{ value, error: undefined }, { value }]);
    }
    t.is(runs(), 3);
  });
}

test("the default minute of a background field ends when a file changes", async (t) => {
  const { box, open } = setUp(t, { cmd: "cat a", background: true });
  const { read } = await open();
  await settled(read, "one");
  box.write("app", { a: "two" });
  t.truthy((await read()).stale_since);
  await settled(read, "two");
});

testWith("task")("a request after an edit is not given a task's earlier run", async (t) => {
  const cmd = "cat sub/a; touch ../started; until [ -e ../go ]; do sleep 0.02; done";
  const Taskfile = stringify({ version: "3", tasks: { own: { meta: { timeout: 60 }, cmd } } });
  const { box, open } = setUp(t, { cmd: "true" }, { "Taskfile.yml": Taskfile, "sub/a": "one" });
  const { host } = await open();
  const read = async () => (await host.getMetadata("app", { fields: ["own"] })).data.own.value;
  const first = read();
  await eventually(() => existsSync(box.path("started")));
  box.write("app", { "sub/a": "two" });
  const second = read();
  writeFileSync(box.path("go"), "");
  t.deepEqual(await Promise.all([first, second]), ["one", "two"]);
});

test("without a ttl of its own, every command reruns a field", async (t) => {
  const { runs, list } = setUp(t, { cmd: "cat a" });
  await list();
  await list();
  t.is(runs(), 2);
});

testWith("task")("a task's meta takes watch, background and ttl", async (t) => {
  const meta = { watch: ["a"], background: true, ttl: "1h" };
  const box = sandbox(t);
  const tasks = { suite: { meta, cmds: ["echo >>runs", "cat a"] } };
  box.write("app", { a: "one", "Taskfile.yml": stringify({ version: "3", tasks }) });
  const host = await box.host({ config: { workspaces: [{ path: box.path("app"), trust: true }] } });
  const read = async () => (await host.getMetadata("app")).data.suite;
  await settled(read, "one");
  box.write("app", { a: "two" });
  t.like(await read(), { value: "one", error: "running in the background" });
  await settled(read, "two");
  t.is(readFileSync(box.path("app/runs"), "utf8").length, 2);
});
