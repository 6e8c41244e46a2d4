import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import * as z from "zod";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

async function setUp(t, options) {
  const box = sandbox(t);
  box.write("app", {});
  const host = await box.host({ paths: ["app"], ...options });
  const agent = async () => (await host.listAgents()).agents[0];
  const page = (paging) => host.showTaskHistory("app", paging);
  return {
    box,
    agent,
    page,
    folder: box.path("home/.local/state/fleetmeta/reports", (await agent()).id),
    report: (status, message) => host.reportStatus("app", status, message),
    history: async (number) =>
      (await page({ page: number, pageSize: 100 })).tasks.map(
        (each) => `${each.state}: ${each.message}`,
      ),
  };
}

async function startWriter(t, box, label, count) {
  const child = spawn(process.execPath, [beside("writer.js"), label, count], {
    cwd: box.path("app"),
    env: box.env,
  });
  t.teardown(() => child.kill());
  let output = "";
  child.stdout.on("data", (text) => (output += text));
  const ended = once(child, "close");
  await eventually(() => output);
  return { child, ended, recorded: () => output.trim().split("\n").slice(1) };
}

test("a workspace that never reported is unknown, and nothing is written for it", async (t) => {
  const { agent, page, folder } = await setUp(t);
  t.like(await agent(), { status: "unknown", current_task: null, status_since: undefined });
  t.deepEqual(await page(), { tasks: [], total_count: 0, page: 1, page_size: 20, total_pages: 0 });
  t.false(existsSync(folder));
});

test("a report shows in the very next answer, and leaves the workspace alone", async (t) => {
  const { box, agent, report } = await setUp(t);
  await report("busy", "Fix the login form");
  t.like(await agent(), { status: "busy", current_task: "Fix the login form" });
  await report("idle", "Done");
  t.like(await agent(), { status: "idle", current_task: "Done" });
  t.true(Date.parse((await agent()).status_since) <= Date.now());
  t.deepEqual(readdirSync(box.path("app")), []);
});

test("tool activity after a question makes the agent busy with its task again", async (t) => {
  const { agent, report, history } = await setUp(t);
  await report("busy", "Fix the login form");
  await report("waiting", "Which provider?");
  for (let tool = 0; tool < 30; tool++) await report("busy");
  t.like(await agent(), { status: "busy", current_task: "Fix the login form" });
  t.deepEqual(await history(), [
    "busy: Fix the login form",
    "waiting: Which provider?",
    "busy: Fix the login form",
  ]);
});

test("a busy agent that was killed becomes unknown, until it reports again", async (t) => {
  const { agent, report, history } = await setUp(t, { config: { busy_expires_after: "1s" } });
  await report("busy", "Fix the login form");
  await eventually(async () => (await agent()).status === "unknown");
  const expired = await agent();
  t.like(expired, {
    status_detail: "was busy, and stopped reporting",
    current_task: "Fix the login form",
    metadata: { attention: "unknown" },
  });
  await report("busy");
  t.true((await agent()).status_since > expired.status_since);
  t.deepEqual(await history(), ["busy: Fix the login form"]);
});

test("a busy agent is not called stuck because its files are old", async (t) => {
  const { box, agent, report } = await setUp(t);
  const longAgo = new Date(Date.now() - 3_600_000);
  box.write("app", { "notes.txt": "" });
  for (const path of ["app/notes.txt", "app"]) utimesSync(box.path(path), longAgo, longAgo);
  await report("busy", "Thinking");
  t.like(await agent(), { status: "busy", metadata: { attention: null } });
});

test("a message becomes one bounded line without secrets", async (t) => {
  const { agent, report } = await setUp(t, { env: { SOME_TOKEN: "hunter2hunter2" } });
  await report("busy", "  use\r\nhunter2hunter2\tnow ");
  t.is((await agent()).current_task, "use [secret] now");
  await report("busy", "😀".repeat(600));
  t.is((await agent()).current_task, `${"😀".repeat(499)}…`);
});

test("the history is paged, and keeps the latest 200 reports", async (t) => {
  const { report, page, folder } = await setUp(t);
  for (let number = 1; number <= 205; number++) await report("busy", `step ${number}`);
  const messages = async (paging) => (await page(paging)).tasks.map(({ message }) => message);
  t.like(await page(), { total_count: 200, page: 1, page_size: 20, total_pages: 10 });
  t.deepEqual(await messages({ page: 2, pageSize: 2 }), ["step 203", "step 202"]);
  t.deepEqual(await messages({ page: 200, pageSize: -3 }), ["step 6"]);
  t.like(await page({ pageSize: 1000 }), { page_size: 100, total_pages: 2 });
  t.deepEqual(await messages({ page: 11 }), []);
  t.is(readdirSync(folder).length, 200);
});

test("reports stored in version 1 still open, and take more", async (t) => {
  const { agent, report, history, folder } = await setUp(t);
  cpSync(beside("version-1"), folder, { recursive: true });
  t.like(await agent(), {
    status: "waiting",
    current_task: "Which provider?",
    status_since: "2026-01-05T10:41:00.000Z",
  });
  await report("idle");
  t.deepEqual(await history(), [
    "idle: Fix the login form",
    "waiting: Which provider?",
    "busy: Fix the login form",
  ]);
});

test("a report of another version is not guessed at, and a later one supersedes it whatever the clock says", async (t) => {
  const { agent, report, history, folder } = await setUp(t);
  await report("busy", "First");
  writeFileSync(join(folder, "099999999999999-000000000000.json"), '{"version":2}');
  t.is((await agent()).status, "unknown");
  t.regex((await agent()).status_detail, /damaged, or from a newer fleetmeta/);
  await report("idle", "Second");
  t.deepEqual(await history(), ["idle: Second", "busy: First"]);
});

test("a new workspace's first report forgets those that have been silent for months", async (t) => {
  const { report, folder } = await setUp(t);
  const [old, recent] = ["old", "recent"].map((id) => join(folder, "..", id));
  for (const other of [old, recent]) cpSync(beside("version-1"), other, { recursive: true });
  utimesSync(old, 0, 0);
  await report("busy");
  t.deepEqual([old, recent].map(existsSync), [false, true]);
});

test("simultaneous writers lose nothing, and each one's order is kept", async (t) => {
  const { box, history } = await setUp(t);
  const labels = ["a", "b", "c", "d"];
  const writers = await Promise.all(labels.map((label) => startWriter(t, box, label, 25)));
  for (const { child } of writers) child.stdin.end();
  await Promise.all(writers.map(({ ended }) => ended));
  const stored = (await history()).reverse().map((line) => line.replace("busy: ", ""));
  t.is(stored.length, 100);
  for (const [index, label] of labels.entries()) {
    t.deepEqual(
      stored.filter((line) => line.startsWith(label)),
      writers[index].recorded(),
    );
  }
});

test("a writer that is killed loses nothing that it had recorded, and blocks nobody", async (t) => {
  const { box, agent, report, history, folder } = await setUp(t);
  for (const label of ["a", "b", "c"]) {
    const { child, ended, recorded } = await startWriter(t, box, label, Infinity);
    child.stdin.end();
    await eventually(() => recorded().length > 5);
    child.kill("SIGKILL");
    await ended;
    const stored = await history();
    t.is((await agent()).status, "busy");
    t.deepEqual(
      recorded()
        .slice(-90)
        .filter((line) => !stored.includes(`busy: ${line}`)),
      [],
    );
  }
  // What a kill leaves behind if it comes in the very middle of a write.
  writeFileSync(join(folder, `00${Date.now() + 5000}-000000000000.json.123`), '{"version":1,"sta');
  t.is((await agent()).status, "busy");
  await report("idle", "Next");
  t.like(await agent(), { status: "idle", current_task: "Next" });
});

test("a source that cannot be listed does not pass for one without a history", async (t) => {
  const list = () => Promise.reject(new Error("the token has expired"));
  const source = { config: z.object({ cloud: z.string() }), open: () => ({ label: "far", list }) };
  const plugin = { apiVersion: 1, name: "cloud", setup: () => ({ sources: { cloud: source } }) };
  const config = { workspaces: [{ cloud: "x" }] };
  const host = await sandbox(t).host({ plugins: [plugin], config });
  await t.throwsAsync(host.showTaskHistory("far"), { message: "the token has expired" });
  await t.throwsAsync(host.reportStatus("far", "idle"), { message: /the token has expired/ });
});
