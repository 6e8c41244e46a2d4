import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { runStatusProvider } from "fleetmeta/testing";
import { internalsOf } from "../../support/internals.js";
import { testWith } from "../../support/programs.js";
import { sandbox, valuesOf } from "../../support/sandbox.js";
import { startSshd } from "../../support/sshd.js";
import { test } from "../../support/test.js";
import acme from "./acme.js";

const timeouts = { field: 60, collection: 120 };
const statuses = async (host) =>
  Object.fromEntries((await host.listAgents()).agents.map(({ name, status }) => [name, status]));

/** Starts a process, and records it as a session in a folder of the sandbox. */
function startSession(t, box, id, folder, status, more) {
  const child = spawn("sleep", ["300"]);
  t.teardown(() => child.kill("SIGKILL"));
  const file = `${box.write("home/.acme/sessions", {})}/${id}.jsonl`;
  const set = (changes) => {
    const session = { id, folder: box.path(folder), status, since: Date.now(), ...more };
    appendFileSync(
      file,
      `${JSON.stringify({ process: { pid: child.pid }, ...session, ...changes })}\n`,
    );
  };
  set();
  const kill = () => child.kill("SIGKILL") && once(child, "exit");
  return { file, set, kill, pid: child.pid };
}

test("a session belongs to the innermost checkout, listed or not, and can move", async (t) => {
  const box = sandbox(t);
  box.repository("app", { "src/a.js": "" });
  box.git("app", "worktree", "add", "../feat");
  box.repository("app/vendor/unlisted");
  const host = await box.host({ paths: ["app"], plugins: [acme] });
  startSession(t, box, "nested", "app/vendor/unlisted", "waiting");
  const session = startSession(t, box, "one", "app/src", "busy", { lastMessage: "On\nit" });
  t.deepEqual(await statuses(host), { app: "busy", feat: "unknown" });
  t.like(valuesOf(await host.getMetadata("app")), {
    agent_program: "acme",
    agent_last_message: "On it",
    agent_sessions: [{ id: "one", status: "busy", pid: session.pid, tmux_pane: null }],
  });
  t.false("agent_sessions" in (await host.getMetadata("feat")).data);

  session.set({ folder: box.path("feat") });
  t.deepEqual(await statuses(host), { app: "unknown", feat: "busy" });

  const waiting = host.waitForAgents("status=offline");
  await session.kill();
  t.like((await waiting).agents, [{ name: "feat", status_detail: "acme died in mid-turn" }]);

  await host.reportStatus("feat", "waiting", "Drop the table?");
  box.git("app", "worktree", "remove", "../feat");
  await sleep(20);
  box.git("app", "worktree", "add", "../feat");
  t.deepEqual(await statuses(host), { app: "unknown", feat: "unknown" });
  t.is((await host.showTaskHistory("feat")).total_count, 0);
});

test("a provider runs once for a list, and not again until something changes", async (t) => {
  const box = sandbox(t);
  box.write("agents", { "a/file": "", "b/file": "", "c/file": "" });
  const session = startSession(t, box, "one", "agents/a", "busy");
  const { acme: provider } = acme.setup().statusProviders;
  let calls = 0;
  const sessions = (machine) => ++calls && provider.sessions(machine);
  const counted = {
    ...acme,
    setup: () => ({ statusProviders: { acme: { ...provider, sessions } } }),
  };
  const host = await box.host({ paths: ["agents/*"], plugins: [counted] });
  await sleep(50);
  await statuses(host);
  await statuses(host);
  t.is(calls, 1);
  session.set({ status: "idle" });
  t.like(await statuses(host), { a: "idle" });
  t.is(calls, 2);
});

test("a session that ends its turn and exits while it is read has not died", async (t) => {
  const box = sandbox(t);
  box.write("agents", { "a/file": "", "b/file": "" });
  const finishing = startSession(t, box, "one", "agents/a", "busy");
  const crashing = startSession(t, box, "two", "agents/b", "busy");
  const { acme: provider } = acme.setup().statusProviders;
  let calls = 0;
  async function sessions(machine) {
    const found = await provider.sessions(machine);
    if (++calls > 1) return found;
    finishing.set({ status: "idle" });
    await Promise.all([finishing.kill(), crashing.kill()]);
    return found;
  }
  const setup = () => ({ statusProviders: { acme: { ...provider, sessions } } });
  const host = await box.host({ paths: ["agents/*"], plugins: [{ ...acme, setup }] });
  const details = async (query) =>
    (await host.listAgents(query)).agents.map((agent) => agent.status_detail ?? agent.status);
  t.deepEqual(await details(), ["offline", "acme died in mid-turn"]);
  await details({ forceRefresh: true });
  t.is(calls, 3, "a death that is known costs no second reading");
});

test("a session's change leaves the rows that read the same in the cache", async (t) => {
  const box = sandbox(t);
  box.write("agents", { "a/file": "", "b/file": "", "c/file": "" });
  const since = Date.now();
  const first = startSession(t, box, "one", "agents/a", "busy", { since });
  const second = startSession(t, box, "two", "agents/b", "busy", { since });
  // A host hands out copies, so only the service behind it shows what was built again.
  const { fleet } = internalsOf(await box.host({ paths: ["agents/*"], plugins: [acme] }));
  await fleet.list();
  const before = await fleet.list();
  first.set({ activeAt: since + 1 });
  t.is(await fleet.list(), before);

  second.set({ status: "waiting" });
  const { agents } = await fleet.list();
  t.deepEqual(
    agents.map((agent, index) => agent === before.agents[index]),
    [true, false, true],
  );
  t.is(agents[1].status, "waiting");
  // Without a list in between to look at the sessions again.
  first.set({ status: "idle" });
  t.is((await fleet.agent("a")).status, "idle");
  first.set({ folder: box.path("agents/c") });
  t.like((await fleet.list()).agents, [
    { status: "unknown" },
    { status: "waiting" },
    { status: "busy" },
  ]);
});

test("a session that only its hooks know takes its status along when it moves", async (t) => {
  const box = sandbox(t);
  box.write("agents", { "a/file": "", "b/file": "" });
  const { statuses: service } = internalsOf(await box.host({ paths: ["agents/*"] }));
  const host = await box.host({ paths: ["agents/*"] });
  const report = (name, status, session) => service.report(name, status, "", { session });
  await report("a", "busy", "one");
  await report("b", "busy", "one");
  t.deepEqual(await statuses(host), { a: "unknown", b: "busy" });
  await report("b", "idle", "two");
  await report("a", "busy", "one");
  t.deepEqual(await statuses(host), { a: "busy", b: "idle" });
});

test("an answered question does not come back when its session's files go", async (t) => {
  const box = sandbox(t);
  box.write("app", {});
  const host = await box.host({ paths: ["app"], plugins: [acme] });
  await host.reportStatus("app", "waiting", "Drop the table?");
  const session = startSession(t, box, "one", "app", "idle");
  t.deepEqual(await statuses(host), { app: "waiting" });
  session.set({ status: "busy", promptedAt: Date.now() + 1 });
  t.deepEqual(await statuses(host), { app: "busy" });
  await host.reportStatus("app", "waiting", "Drop the table?").then(() => sleep(5));
  session.set({ status: "busy", promptedAt: Date.now() });
  t.deepEqual(await statuses(host), { app: "busy" });
  await sleep(5);
  rmSync(session.file);
  t.deepEqual(await statuses(host), { app: "unknown" });
});

test("a hook's question that was cleared does not come back with a later one", async (t) => {
  const box = sandbox(t);
  const cwd = box.write("app", {});
  const stdin = JSON.stringify({ session_id: "one", message: "Run it?" });
  await box.cli(["report", "waiting", "--hook"], { cwd, stdin });
  await box.cli(["report", "idle"], { cwd });
  await box.cli(["report", "waiting", "Which?"], { cwd });
  const { agents } = await (await box.host({ paths: ["app"] })).listAgents();
  t.like(agents, [{ status: "waiting", current_task: "Which?" }]);
});

test("huge, half-written and newer files, and a reused process id, give no wrong status", async (t) => {
  const box = sandbox(t);
  box.write("workspace", {});
  const run = () => runStatusProvider(acme, { sandbox: box });
  const session = startSession(t, box, "one", "workspace", "busy");
  appendFileSync(session.file, `${"é".repeat(2_000_000)}\n`);
  session.set({ status: "waiting" });
  appendFileSync(session.file, '{"id":"one","sta');
  t.like(await run(), { status: "waiting", live: true });

  appendFileSync(session.file, "\n");
  session.set({ process: { pid: session.pid, seenAt: Date.now() - 60_000 } });
  t.like(await run(), { status: "offline", failed: true });

  session.set({ format: 9 });
  t.deepEqual(await run(), {
    status: "unknown",
    detail: "a session of acme was not understood; see fleetmeta doctor",
    unreadable: true,
    notUnderstood: [`${session.file}: format 9`],
  });
});

test("a file that is not understood casts doubt only where its session may be running", async (t) => {
  const box = sandbox(t);
  box.write("workspace", {});
  box.write("other", {});
  await (await box.host({ paths: ["workspace"] })).reportStatus("workspace", "idle");
  const session = startSession(t, box, "one", "workspace", "busy", { format: 9 });
  async function isDoubted(about) {
    session.set({ about });
    const { status, unreadable = false } = await runStatusProvider(acme, { sandbox: box });
    t.is(status, "idle");
    return unreadable;
  }
  const process = { pid: session.pid };
  t.true(await isDoubted({ process }));
  t.true(await isDoubted({ process, folder: box.path("workspace/gone") }));
  t.false(await isDoubted({ process, folder: box.path("other") }));
  t.false(await isDoubted({ harmless: true }));
  await session.kill();
  t.false(await isDoubted({ process }));
});

test("a session whose folder cannot be found may still be running in a workspace", async (t) => {
  const box = sandbox(t);
  box.write("workspace", {});
  const run = () => runStatusProvider(acme, { sandbox: box });
  const session = startSession(t, box, "one", "workspace/build", "idle");
  t.like(await run(), { status: "unknown", live: true });
  t.regex(
    (await run()).detail,
    /acme may be running here, since its folder .*build cannot be found/,
  );

  session.set({ folder: box.path("removed") });
  t.like(await run(), { live: undefined, detail: undefined });
  session.set({ folder: "/in/a/container", process: undefined, unseen: true });
  t.like(await run(), { status: "unknown", live: true });

  session.set();
  await session.kill();
  t.like(await run(), { live: undefined, detail: undefined });
});

test("a provider that throws, hangs or returns nonsense fails no list", async (t) => {
  const box = sandbox(t);
  box.write("app", {});
  const provider = (sessions) => ({ folder: (env) => env.HOME, sessions });
  const statusProviders = {
    throws: provider(() => Promise.reject(new Error("broken"))),
    hangs: provider(() => new Promise(() => {})),
    babbles: provider(() => [{ id: "a", folder: "app" }]),
  };
  const plugins = [{ ...acme, setup: () => ({ statusProviders }) }];
  const host = await box.host({ paths: ["app"], plugins, config: { timeouts: { field: 1 } } });
  t.like((await host.listAgents()).agents[0], { metadata: { attention: "unknown" } });

  await host.reportStatus("app", "waiting", "Which?");
  const [agent] = (await host.listAgents()).agents;
  t.like(agent, { status: "waiting", current_task: "Which?" });
  t.regex(agent.status_detail, /throws sessions .*broken; hangs .*; babbles .*an absolute path/);
});

testWith("sshd", "ssh")("an SSH host's sessions and reports are read", async (t) => {
  const box = sandbox(t);
  const sshd = await startSshd(t, box);
  box.write("home/agents", { "it's a/src/file": "", "b/file": "", "c/file": "" });
  box.repository("home/agents/c/nested");
  const session = startSession(t, box, "one", "home/agents/it's a/src", "busy");
  startSession(t, box, "two", "home/agents/c/nested", "busy");
  await box.cli(["report", "waiting", "Which?"], { cwd: "home/agents/b" });
  const host = await box.host({
    config: { workspaces: [sshd.entry(".", { path: "~/agents/*" })], timeouts },
    plugins: [acme],
    env: { XDG_STATE_HOME: box.path("elsewhere") },
  });
  t.deepEqual(await statuses(host), {
    "box:it's a": "busy",
    "box:b": "waiting",
    "box:c": "unknown",
  });
  t.like((await host.showTaskHistory("box:b")).tasks, [{ message: "Which?" }]);

  const answered = startSession(t, box, "three", "home/agents/b", "busy", {
    promptedAt: Date.now(),
  });
  t.like(await statuses(host), { "box:b": "busy" });
  rmSync(answered.file);
  t.like(await statuses(host), { "box:b": "unknown" });

  await session.kill();
  await host.reportStatus("box:b", "idle");
  t.like(await statuses(host), { "box:it's a": "offline", "box:b": "idle" });
  t.is(sshd.connections.made, 1);
});

test("a listener hears of a suspension, and of silence that has gone on too long", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  const config = { plugins: { attention: { stuck_after: "1h" } } };
  const host = await box.host({ paths: ["app"], plugins: [acme], config, watch: true });
  const session = startSession(t, box, "one", "app", "busy", { phase: "tool" });
  async function hears(where, change) {
    t.is((await host.listAgents({ where })).agents.length, 0, where);
    const waiting = host.waitForAgents(where, { timeoutMs: 60_000 });
    change();
    t.false((await waiting).timed_out, where);
  }

  await hears("attention=stuck", () => process.kill(session.pid, "SIGSTOP"));
  await hears("attention=null", () => process.kill(session.pid, "SIGCONT"));
  await hears("attention=stuck", () =>
    session.set({
      phase: "model",
      since: Date.now() - 3_599_000,
      process: { pid: session.pid, seenAt: Date.now() },
    }),
  );
});

testWith("sshd", "ssh")(
  "an end is seen once, for every process, also on another machine",
  async (t) => {
    const box = sandbox(t);
    box.repository("app");
    const sshd = await startSshd(t, box, { direct: true });
    const session = startSession(t, box, "one", "app", "idle");
    for (const entry of [box.path("app"), sshd.entry("app")]) {
      const options = { config: { workspaces: [entry], timeouts }, plugins: [acme] };
      const host = await box.host({ ...options, watch: true });
      const agent = async () => (await host.listAgents()).agents[0];
      // That machine's clock is ahead.
      session.set({ finishedAt: Date.now() + 60_000, lastMessage: "Done." });
      t.is((await agent()).metadata.attention, "finished");

      const waiting = host.waitForAgents("attention=null", { timeoutMs: 60_000 });
      await internalsOf(await box.host(options)).statuses.markSeen((await agent()).name);
      t.false((await waiting).timed_out);
      session.set({ finishedAt: Date.now() + 61_000, lastMessage: "Again?" });
      t.is((await agent()).metadata.attention, "needs_input");
    }
  },
);
