import { readdirSync, readFileSync } from "node:fs";
import { testWith } from "../../support/programs.js";
import { startSshd } from "../../support/sshd.js";
import { test } from "../../support/test.js";
import {
  checkMoments,
  CONVERSATION,
  DEAD_PID,
  linesOf,
  loadPlugin,
  readRecord,
  replay,
  requestsIn,
  sender,
  summary,
  toLog,
} from "./replay.js";

async function startPi(t) {
  const { box, at, state } = replay(t, "pi");
  const handlers = {};
  const extension = await loadPlugin(box, "pi", "home/.pi/agent/extensions/fleetmeta.js");
  extension({ on: (type, handler) => (handlers[type] = handler) });
  const sessionManager = { getSessionId: () => "it's", getBranch: () => [] };
  const send = (event) => handlers[event.type](event, { sessionManager, cwd: box.path("app") });
  return { box, state, send, advance: sender(at, send) };
}

const reply = (message) => ({ type: "message_end", message: { role: "assistant", ...message } });

test("the extension records each moment of a conversation", async (t) => {
  const { state, advance, send } = await startPi(t);
  await checkMoments(t, advance, state, CONVERSATION);
  t.like((await state()).sessions, [
    { pid: process.pid, resumeCommand: `pi --session 'it'\\''s'` },
  ]);
  send({ type: "session_shutdown", reason: "quit" });
  t.is(summary(await state()), "offline: Tidy up");
});

test("quitting while a tool runs is a failure", async (t) => {
  const { state, advance, send } = await startPi(t);
  await advance("an approved command runs");
  send({ type: "session_shutdown", reason: "quit" });
  t.like(await state(), { status: "offline", failed: true, detail: "it exited in mid-turn" });
});

testWith("sshd", "ssh")("over SSH a journal gives the same status", async (t) => {
  const { box, advance } = await startPi(t);
  const sshd = await startSshd(t, box, { direct: true });
  const timeouts = { field: 60, collection: 120 };
  const host = await box.host({ config: { workspaces: [sshd.entry("app")], timeouts } });
  const read = async () => {
    const [{ status, current_task: task }] = (await host.listAgents({ forceRefresh: true })).agents;
    return { status, task };
  };
  const moments = ["a permission prompt", "an answer", "the end of a turn"];
  await checkMoments(
    t,
    advance,
    read,
    Object.fromEntries(moments.map((it) => [it, CONVERSATION[it]])),
  );
});

test("a turn says what it waits for, and keeps the end of a long message", async (t) => {
  const { state, advance, send } = await startPi(t);
  const session = async () => (await state()).sessions[0];
  await advance("an approved command runs");
  send({ type: "input", text: "Also fix the logout", source: "interactive" });
  t.like(await session(), { phase: "tool" }, "a queued prompt does not end the tool");
  await advance("an answer");
  t.like(await session(), { phase: "model" });
  send(reply({ stopReason: "error" }));
  send({ type: "agent_start" });
  t.like(await session(), { status: "busy", phase: "retry" });
  send({ type: "message_update" });
  t.like(await session(), { phase: "model" });

  const text = `${"Done. ".repeat(300_000)}\n\nShall I go on?`;
  send(reply({ stopReason: "stop", content: [{ type: "text", text }] }));
  send({ type: "agent_settled" });
  t.like(await session(), { status: "idle", finished: true, question: "Shall I go on?" });

  send({ type: "ui_prompt_start", title: "Which theme?" });
  t.is(summary(await state()), "waiting: Which theme?");
  send({ type: "ui_prompt_end" });
  t.like(await session(), { status: "idle" }, "a dialog between turns starts none");
});

test("a journal holds no secret, nor the start of one that was cut", async (t) => {
  process.env.JOURNAL_TEST_KEY = "Zq-made-up-value";
  const { box, state, advance, send } = await startPi(t);
  await advance("a prompt");
  send({ type: "input", text: `${"a ".repeat(246)}Zq-made-up-value`, source: "interactive" });
  send({ type: "ui_prompt_start", title: "Run DB_PASSWORD=Zq-1 psql postgres://me:Zq-2@db/app?" });
  t.is(summary(await state()), "waiting: Run DB_PASSWORD=[secret] psql postgres://db/app?");
  const folder = box.path("home/.pi/agent/fleetmeta");
  const stored = readFileSync(`${folder}/${readdirSync(folder)[0]}`, "utf8");
  t.regex(stored, /a a \[secret\]/);
  t.notRegex(stored, /Zq/);
});

test("an event or a journal that is not understood is unknown, and doctor says so", async (t) => {
  const { box, state, advance, send } = await startPi(t);
  await advance("a prompt");
  send(reply({ stopReason: "new" }));
  send({ type: "agent_settled" });
  t.like(await state(), { status: "unknown", unreadable: true });
  t.regex(
    (await box.cli(["doctor"], { cwd: "app" })).stdout,
    /an\s+event\s+is\s+not\s+of\s+a\s+known/,
  );

  send({ type: "agent_start" });
  t.like(await state(), { status: "busy" });
  const [name] = readdirSync(box.path("home/.pi/agent/fleetmeta"));
  box.write("home/.pi/agent/fleetmeta", { [name]: '{"version":2}\n' });
  t.like(await state(), { status: "unknown", unreadable: true });
});

test("a process that died in mid-turn has failed", async (t) => {
  const { box, state } = replay(t, "pi");
  const header = { version: 1, type: "settings", session: "a", folder: box.path("app") };
  const lines = [header, { type: "turn-start" }].map((it) =>
    JSON.stringify({ ...it, at: Date.now() + 1000 }),
  );
  box.write("home/.pi/agent/fleetmeta", { [`${DEAD_PID}.1.a.jsonl`]: toLog(lines) });
  t.is(summary(await state()), "offline, failed");
});

test("usage counts a fork's copies once, and summaries under the session's model", async (t) => {
  const { box, localize } = replay(t, "pi", "pi-session");
  const lines = linesOf(localize(readRecord("pi-session.jsonl")));
  const sessions = "home/.pi/agent/sessions/--app--";
  box.write(sessions, { "1_a.jsonl": toLog(lines) });
  // The replies that failed or were interrupted used nothing.
  const used = {
    input: 100,
    cacheRead: 2000,
    output: 50,
    model: "scripted",
    folder: box.path("app"),
  };
  t.like(await requestsIn(box), { length: 4, 0: used, 3: used });

  const timestamp = new Date(Date.now() + 60_000).toISOString();
  const added = [
    { type: "usage", id: "1", timestamp, model: "other", usage: { cacheRead: 1000 } },
    { type: "branch_summary", id: "2", timestamp, usage: { input: 30 } },
    { type: "compaction", id: "3", timestamp, usage: { input: 5, cacheWrite: 2, cacheWrite1h: 2 } },
  ];
  const fork = toLog([...lines, ...added.map((it) => JSON.stringify(it))]);
  box.write(sessions, { "2_b.jsonl": fork });
  t.like((await requestsIn(box)).slice(4), [
    { model: "other", cacheRead: 1000 },
    { model: "scripted", input: 30 },
    { model: "scripted", cacheWrite: 2, cacheWriteHour: 2 },
  ]);
});
