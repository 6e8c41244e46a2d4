import { EventEmitter, on } from "node:events";
import { rmSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { testWith } from "../../support/programs.js";
import { startSshd } from "../../support/sshd.js";
import { test } from "../../support/test.js";
import {
  checkMoments,
  CONVERSATION,
  DEAD_PID,
  loadPlugin,
  replay,
  requestsIn,
  sender,
  summary,
} from "./replay.js";

const TASK = "Fix the login form";

function load(box) {
  box.env.XDG_CONFIG_HOME = box.path("config");
  box.env.XDG_DATA_HOME = box.path("data");
  delete globalThis[Symbol.for("fleetmeta")];
  return loadPlugin(box, "opencode", "config/opencode/plugins/fleetmeta.js");
}

/** Returns a function that passes an event on as opencode 1 does. */
async function connect({ server }, box) {
  const plugin = await server({ directory: box.path("app") });
  return (event) =>
    event.type === "chat.message"
      ? plugin[event.type](event.input, event.output)
      : plugin.event({ event });
}

test("the plugin records each moment of opencode 1", async (t) => {
  const { box, at, state } = replay(t, "opencode");
  const send = await connect(await load(box), box);
  const advance = sender(at, send);
  await checkMoments(t, advance, state, { busy: `busy: ${TASK}` });

  const parentID = JSON.parse(at("busy").lines[0]).properties.sessionID;
  const sessionID = "subagent";
  const fromSubagent = (type, more) => send({ type, properties: { sessionID, ...more } });
  await fromSubagent("session.created", { info: { parentID } });
  const output = { parts: [{ type: "text", text: "Read it all" }] };
  await send({ type: "chat.message", input: { sessionID }, output });
  await fromSubagent("permission.asked", { id: "1", permission: "edit", patterns: ["a.js"] });
  t.is(summary(await state()), "waiting: Permission to use edit: a.js");
  await fromSubagent("permission.replied", { requestID: "1" });
  await fromSubagent("session.status", { status: { type: "idle" } });
  t.is(summary(await state()), `busy: ${TASK}`);

  await checkMoments(t, advance, state, {
    permission: "waiting: Permission to run: sleep 3; touch made.txt",
    approved: `busy: ${TASK}`,
    question: "waiting: Which store?",
    idle: `idle: ${TASK}`,
    error: "idle, failed: Write the docs",
    esc: "idle: Review the code",
  });
  t.like((await state()).sessions, [{ program: "opencode", id: parentID, pid: process.pid }]);

  const { tasks } = await (await box.host({ paths: ["app"] })).showTaskHistory("app");
  t.deepEqual(tasks.map(({ state, message }) => `${state}: ${message}`).reverse(), [
    `busy: ${TASK}`,
    "waiting: Permission to use edit: a.js",
    "waiting: Permission to run: sleep 3; touch made.txt",
    "waiting: Which store?",
    "idle: Done. Shall I add tests?",
    "busy: yes",
    "waiting: Permission to run: touch b.txt",
    "idle: Interrupted",
    "busy: Write the docs",
    "failed: scripted failure",
    "busy: Review the code",
    "idle: Interrupted",
  ]);
});

testWith("sshd", "ssh")("over SSH a journal gives the same status", async (t) => {
  const { box, at } = replay(t, "opencode");
  delete globalThis[Symbol.for("fleetmeta")];
  const opencode = await loadPlugin(box, "opencode", "home/.config/opencode/plugins/fleetmeta.js");
  await sender(at, await connect(opencode, box))("question");
  const sshd = await startSshd(t, box, { direct: true });
  const timeouts = { field: 60, collection: 120 };
  const host = await box.host({ config: { workspaces: [sshd.entry("app")], timeouts } });
  t.like((await host.listAgents()).agents, [{ status: "waiting", current_task: "Which store?" }]);
});

test("the plugin records each moment of opencode 2, once for all its folders", async (t) => {
  const { box, at, state } = replay(t, "opencode", "opencode-2");
  const plugin = await load(box);
  const bus = new EventEmitter();
  async function* subscribe() {
    for await (const [event] of on(bus, "event")) yield event;
  }
  const session = { get: async () => ({ location: { directory: box.path("app") } }) };
  for (const directory of [box.path("app"), box.write("other", {})]) {
    plugin.setup({ location: { directory }, event: { subscribe }, session });
  }
  const send = (event) => nextTurn(bus.emit("event", event));
  await checkMoments(t, sender(at, send), state, CONVERSATION);

  // The journal stands in for a database that cannot be read.
  box.write("data/opencode", { "opencode.db": "not a database" });
  const host = await box.host({ paths: [box.path("app")] });
  const { data } = await host.getMetadata("app", { fields: ["usage_tokens", "agent_model"] });
  t.like(data, { usage_tokens: { value: 4 * 2150 }, agent_model: { value: "scripted" } });
  t.regex(data.usage_tokens.note, /opencode\.db could not be read/);

  const [{ id: sessionID }] = (await state()).sessions;
  const emit = (type, data) => send({ id: type, type, data: { sessionID, ...data } });
  await emit("session.retry.scheduled");
  t.like((await state()).sessions, [{ phase: "retry" }]);

  const closed = `data/opencode/fleetmeta/${DEAD_PID}.${sessionID}.terminal`;
  box.write(".", { [closed]: "" });
  t.is(summary(await state()), "busy: Tidy up", "a turn goes on without its terminal");
  await emit("session.execution.succeeded");
  t.is(summary(await state()), "offline: Tidy up");
  box.write("data/opencode/fleetmeta", { [`${process.ppid}.${sessionID}.terminal`]: "" });
  t.like((await state()).sessions, [{ status: "idle", pid: process.ppid }]);
  rmSync(box.path(closed));

  await emit("session.moved", { location: { directory: box.path("other") } });
  t.is(summary(await state({ folder: "other" })), "idle: Tidy up");
  t.is(summary(await state()), "unknown");
  await emit("session.execution.paused");
  t.like(await state({ folder: "other" }), { status: "unknown", unreadable: true });
});

test("the plugin that 0.2 installed still reports", async (t) => {
  const { box, state } = replay(t, "opencode");
  const input = JSON.stringify({ session: "a", pid: process.pid, message: TASK, prompt: true });
  await box.cli(["report", "busy", "--hook", "--program", "opencode"], {
    cwd: box.path("app"),
    stdin: input,
  });
  t.is(summary(await state()), `busy: ${TASK}`);
});

test("usage is read from the database, or the error says what that needs", async (t) => {
  const { box } = replay(t, "opencode");
  box.write("home/.config/opencode", {});
  box.write("home/.local/share/opencode", { "opencode.db": "" });
  const sqlite = process.getBuiltinModule("node:sqlite");
  if (sqlite) {
    const tokens = { input: 100, output: 30, reasoning: 20, cache: { read: 2000, write: 0 } };
    const data = (created) => JSON.stringify({ time: { created }, model: { id: "m" }, tokens });
    const database = new sqlite.DatabaseSync(box.path("home/.local/share/opencode/opencode.db"));
    database.exec(`
      CREATE TABLE session_v2 (id, parent_id, directory);
      CREATE TABLE session_message (id, session_id, type, data)`);
    const now = Date.now();
    for (const [id, parent, at] of [
      ["main", null, now],
      ["fork", null, now],
      ["sub", "main", now + 1],
    ]) {
      database.prepare("INSERT INTO session_v2 VALUES (?, ?, ?)").run(id, parent, box.path("app"));
      database
        .prepare("INSERT INTO session_message VALUES (?, ?, 'assistant', ?)")
        .run(`in ${id}`, id, data(at));
    }
    database.close();
  }
  const requests = await requestsIn(box);
  if (!sqlite) return t.regex(requests, /needs Node 22\.13 or later/);
  const used = { input: 100, output: 50, cacheRead: 2000, model: "m", folder: box.path("app") };
  t.like(requests, { length: 2, 0: used, 1: used });
});
