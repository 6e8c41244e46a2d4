import { spawn } from "node:child_process";
import {
  appendFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { collector, field } from "../../../support/plugins.js";
import { testWith } from "../../../support/programs.js";
import { eventually, sandbox, valuesOf } from "../../../support/sandbox.js";
import { claudeSession } from "../../../support/sessions.js";
import { startSshd } from "../../../support/sshd.js";
import { test } from "../../../support/test.js";
import { DEAD_PID, readRecord } from "../../agents/replay.js";

const rowsOf = async (host, query = {}) =>
  (await host.listAgents({ fields: [], ...query })).agents.map((it) => `${it.name} ${it.status}`);
const elsewhere = async (host, query) => (await host.listAgents(query)).elsewhere_count;
const hook = (box, cwd, status) =>
  box.cli(["report", status, "--hook"], { cwd, stdin: '{"session_id":"s"}' });

test("outside a repository, the fleet is where agents run and the checkouts just below", async (t) => {
  const box = sandbox(t);
  box.repository("app", { "src/file": "" });
  box.git("app", "worktree", "add", "../fix");
  box.write(".", { "notes [1]/file": "", "home/plain/file": "", "silent/file": "" });
  box.repository("home/near");
  box.repository("home/code/far");
  claudeSession(box, "app/src");
  const host = await box.host({ cwd: box.path("home") });
  t.deepEqual(await rowsOf(host), ["app waiting", "fix unknown", "near unknown"]);
  t.is(await elsewhere(host), 0);

  claudeSession(box, "notes [1]", { id: "two", status: "busy" });
  claudeSession(box, "gone", { id: "three" });
  box.write("home", { ".fleetmeta.yaml": "data: { a: { cmd: echo } }" });
  t.deepEqual(await rowsOf(host), [
    "app waiting",
    "fix unknown",
    "home unknown",
    "near unknown",
    "notes [1] busy",
  ]);
});

test("an ended session counts for a day, and a running one for as long as it runs", async (t) => {
  const box = sandbox(t);
  const at = Date.now() - 2 * 86_400_000;
  for (const name of ["old", "running", "ended"]) box.write(name, {});
  claudeSession(box, "old", { id: "a", at, pid: DEAD_PID, status: "idle" });
  claudeSession(box, "running", { id: "b", at, status: "idle" });
  claudeSession(box, "ended", { id: "c", pid: DEAD_PID, status: "idle" });
  t.deepEqual(await rowsOf(await box.host()), ["ended offline", "running idle"]);
});

test("a session that left only its transcript counts for a day", async (t) => {
  const box = sandbox(t);
  const logs = {
    codex: ".codex/sessions/2026/01/01/rollout-1-01234567-89ab-cdef-0123-456789abcdef.jsonl",
    copilot: ".copilot/session-state/one/events.jsonl",
  };
  for (const [program, log] of Object.entries(logs)) {
    const folder = box.repository(program);
    box.write("home", { [log]: readRecord(`${program}.jsonl`).replaceAll("/srv/app", folder) });
  }
  const names = async () =>
    (await (await box.host({ cwd: box.path("home") })).listAgents()).agents.map((it) => it.name);
  t.deepEqual(await names(), ["codex", "copilot"]);
  utimesSync(box.path("home", logs.codex), 0, 0);
  t.deepEqual(await names(), ["copilot"]);
});

test("a session that moved and then ended is found where it worked last", async (t) => {
  const box = sandbox(t);
  const log =
    "home/.codex/sessions/2026/01/01/rollout-1-01234567-89ab-cdef-0123-456789abcdef.jsonl";
  const turnIn = (name) => readRecord("codex.jsonl").replaceAll("/srv/app", box.repository(name));
  box.write(".", { [log]: turnIn("first") });
  const host = await box.host({ cwd: box.path("home") });
  t.deepEqual(await rowsOf(host), ["first unknown"]);
  appendFileSync(box.path(log), turnIn("second"));
  t.deepEqual(await rowsOf(host, { forceRefresh: true }), ["second unknown"]);
});

test("a run that begins and ends between two looks is found at the second", async (t) => {
  const box = sandbox(t);
  box.write("home/.copilot/session-state", {});
  const host = await box.host({ cwd: box.path("home") });
  t.deepEqual(await rowsOf(host), []);
  const moved = (name) => readRecord(name).replaceAll("/srv", box.dir);
  box.repository("app");
  box.write("home/.copilot/session-state/one", {
    "workspace.yaml": moved("copilot-workspace.yaml"),
    "events.jsonl": moved("copilot.jsonl").split("\n").slice(0, 23).join("\n") + "\n",
  });
  t.deepEqual(await rowsOf(host), ["app unknown"]);
});

test("a found folder whose .git is a link to a repository shares no approval with it", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  box.git("app", "worktree", "add", "../fix");
  symlinkSync(box.path("app/.git"), `${box.write("stranger", {})}/.git`);
  claudeSession(box, "stranger");
  box.write("home/.config/fleetmeta", { "config.yaml": "data: { tests: { cmd: echo pass } }" });
  const host = await box.host({ cwd: box.path("home") });
  const runsIn = async (name) => valuesOf(await host.getMetadata(name)).tests === "pass";

  await box.cli(["trust", "stranger", "--yes"], { cwd: "home" });
  t.deepEqual([await runsIn("stranger"), await runsIn("fix")], [true, false]);
  await box.cli(["trust", "stranger", "--revoke"], { cwd: "home" });
  await box.cli(["trust", "fix", "--yes"], { cwd: "home" });
  t.deepEqual([await runsIn("stranger"), await runsIn("fix")], [false, true]);
});

test("a question in prose, and an agent that is stuck, count elsewhere too", async (t) => {
  const box = sandbox(t);
  for (const name of ["app", "asks", "done", "suspended"]) box.write(name, {});
  const child = spawn("sleep", ["600"]);
  t.teardown(() => child.kill("SIGKILL"));
  claudeSession(box, "suspended", { status: "busy", pid: child.pid });
  const host = await box.host({ paths: ["app"] });
  const end = (cwd, message) =>
    box.cli(["report", "idle", "--hook"], {
      cwd,
      stdin: JSON.stringify({
        session_id: cwd,
        hook_event_name: "Stop",
        last_assistant_message: message,
      }),
    });
  await end("done", "It is done.");
  t.is(await elsewhere(host), 0);
  await end("asks", "Which database should I use?");
  t.is(await elsewhere(host), 1);
  child.kill("SIGSTOP");
  await eventually(async () => (await elsewhere(host)) === 2);
});

test("a program that only has hooks is found, also below a folder that was found", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  box.write("home/scratch", {});
  claudeSession(box, "home", { status: "idle" });
  box.write("home/.config/fleetmeta", { "config.yaml": "workspaces: [{ discover: true }]" });
  const [all, one] = [await box.host(), await box.host({ paths: ["app"] })];
  t.deepEqual(await rowsOf(all), ["home idle"]);
  t.is(await elsewhere(one), 0);

  t.like(await hook(box, "home/scratch", "waiting"), { exitCode: 0, stderr: "" });
  t.deepEqual(await rowsOf(all), ["home idle", "scratch waiting"]);
  t.is(await elsewhere(one), 1);
  await all.reportStatus("scratch", "idle");
  t.is(await elsewhere(one), 0);
});

test("a list counts each workspace elsewhere that needs someone, and runs no git there", async (t) => {
  const box = sandbox(t);
  for (const name of ["app", "other", "app/nested", "crashed"]) box.repository(name, { "a/b": "" });
  box.write("home/notes", {});
  claudeSession(box, "app/a", { id: "own" });
  claudeSession(box, "other", { id: "a" });
  claudeSession(box, "other/a", { id: "b" });
  claudeSession(box, "app/nested", { id: "c" });
  claudeSession(box, "home", { id: "d", status: "busy" });
  claudeSession(box, "home/notes", { id: "e" });
  claudeSession(box, "crashed", { id: "f", status: "busy", pid: DEAD_PID });
  const all = await box.host({ cwd: box.path("app"), all: true });
  t.is((await rowsOf(all)).length, 6);
  t.is(await elsewhere(all), 0);
  t.is(await elsewhere(await box.host({ paths: ["app"] }), { where: "status=idle" }), 4);

  const { PATH } = box.env;
  box.program("git", `echo "$PWD $*" >> ${box.path("git.log")}; PATH='${PATH}' exec git "$@"`);
  const { stdout } = await box.cli([], { cwd: "app" });
  t.regex(stdout, /\n\n4 agents elsewhere need you; see fleetmeta --all\n$/);
  t.notRegex(readFileSync(box.path("git.log"), "utf8"), /other|crashed|notes/);
});

test("a found place runs nothing of the operator's until it is approved or configured", async (t) => {
  const box = sandbox(t);
  box.repository("clone", { ".fleetmeta.yaml": "data: { own: { cmd: touch own; echo yes } }" });
  claudeSession(box, "clone");
  box.write("home/.config/fleetmeta", {
    "config.yaml": "data: { tests: { cmd: touch tests; echo pass }, git_sha: false }",
  });
  const third = collector("third", async (workspace) => {
    await workspace.exec("touch", ["third"]);
    return { extra: field(() => "read") };
  });
  const start = (options) => box.host({ plugins: [third], ...options });
  const ran = () => ["own", "tests", "third"].filter((name) => existsSync(box.path("clone", name)));

  const host = await start();
  for (const each of [host, await start({ trust: true })]) {
    const { data, meta } = await each.getMetadata("clone");
    t.regex(data.tests.error, /only found; run: fleetmeta trust \//);
    t.like(meta.failures, { third: { code: "untrusted" } });
    t.like(data, { git_branch: { value: "main" }, git_sha: undefined });
  }
  t.deepEqual(ran(), []);

  t.regex((await box.cli(["trust", "clone", "--yes"])).stdout, /your configuration in clone runs/);
  t.like(valuesOf(await host.getMetadata("clone")), { own: "yes", tests: "pass", extra: "read" });
  await box.cli(["trust", "clone", "--revoke"]);
  t.is(valuesOf(await host.getMetadata("clone")).tests, null);

  for (const workspaces of [[{ discover: true }, "clone"], [{ discover: true, trust: true }]]) {
    const chosen = await start({ config: { workspaces } });
    t.like(valuesOf(await chosen.getMetadata("clone")), { tests: "pass", extra: "read" });
  }
  const workspaces = [{ discover: true, exclude: ["cl*"] }];
  t.deepEqual(await rowsOf(await start({ config: { workspaces } })), []);
});

test("--all gives the same list beside a server, whether or not that has it", async (t) => {
  const box = sandbox(t);
  for (const name of ["app", "other"]) box.repository(name);
  claudeSession(box, "other");
  box.write("home/.config/fleetmeta", { "config.yaml": `workspaces: [${box.path("app")}]` });
  const { PATH } = box.env;
  box.program("git", `echo $PPID >> ${box.path("git.log")}; PATH='${PATH}' exec git "$@"`);
  const list = async (...flags) => {
    const { stdout } = await box.cli(["--json", "--fields", "git_dirty", ...flags]);
    const { agents, elsewhere_count: count } = JSON.parse(stdout);
    return [...agents.map(({ name }) => name), count];
  };
  for (const flags of [[], ["--all"]]) {
    const server = await box.serve(flags);
    t.deepEqual(await list(), ["app", 1]);
    t.deepEqual(await list("--all"), ["app", "other", 0]);
    rmSync(box.path("git.log"));
    await list(...flags);
    t.false(existsSync(box.path("git.log")), "the server's cache answered");
    server.child.kill();
    await server.ended;
  }
});

(process.platform === "linux" ? test : test.skip)(
  "a session in the home folder or in / does not make a server watch that tree",
  async (t) => {
    const box = sandbox(t);
    box.repository("home");
    for (let number = 0; number < 300; number++) box.write(`home/many/${number}`, { file: "" });
    claudeSession(box, "home");
    claudeSession(box, "/", { id: "two" });
    box.write("home/.config/fleetmeta", {
      "config.yaml": `workspaces: [{ discover: true, trust: true }]
data: { hello: { cmd: echo hello, include_in_list: true } }`,
    });
    const { url, child } = await box.serve();
    const { agents } = await (await fetch(`${url}/agents?fields=hello,git_dirty`)).json();
    t.like(agents, [
      { name: "/", status: "waiting", metadata: { hello: "hello" } },
      { name: "home", status: "waiting", metadata: { hello: "hello", git_dirty: true } },
    ]);
    const info = `/proc/${child.pid}/fdinfo`;
    const read = (name) => (existsSync(`${info}/${name}`) ? readFileSync(`${info}/${name}`) : "");
    t.true(readdirSync(info).map(read).join("").split("inotify wd").length < 100);
  },
);

testWith("sshd", "ssh")("an ssh entry discovers its host's sessions and reports", async (t) => {
  const box = sandbox(t);
  const sshd = await startSshd(t, box);
  box.repository("app");
  box.git("app", "worktree", "add", "../fix");
  box.write("scratch", {});
  claudeSession(box, "fix");
  await hook(box, "scratch", "busy");
  const entry = { ...sshd.entry("."), path: undefined, discover: true };
  const config = {
    data: { tests: { cmd: "echo pass" } },
    timeouts: { field: 60, collection: 120 },
  };
  const host = await box.host({ config: { ...config, workspaces: [entry] } });
  t.deepEqual(await rowsOf(host), ["box:app unknown", "box:fix waiting", "box:scratch busy"]);
  const { data } = await host.getMetadata("box:fix", { fields: ["tests", "git_branch"] });
  t.regex(data.tests.error, /only found; run: fleetmeta trust box:fix/);
  t.is(data.git_branch.value, "fix");

  await t.throwsAsync(box.host({ config: { workspaces: [{ ...entry, path: "app" }] } }), {
    message: /path.*cannot go with discover/,
  });
});
