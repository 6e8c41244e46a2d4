import { renameSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { test } from "../../support/test.js";
import { checkMoments, DEAD_PID, HUGE_LINE, readRecord, replay, summary, toLog } from "./replay.js";

const TASK = "Fix the login form";
const PERMISSION = "Permission to run: sleep 3; touch made.txt";

function setUp(t, { home = "home/.copilot", pid = process.pid } = {}) {
  const { box, at, localize, state } = replay(t, "copilot");
  const session = `session-state/${Object.keys(at("idle").open)[0]}`;
  const events = `${session}/events.jsonl`;
  const overwrite = (files) => box.write(home, files);

  function write(moment) {
    const { open, lines } = at(moment);
    overwrite({
      "open-sessions-state.json": JSON.stringify(open),
      [`${session}/inuse.${pid}.lock`]: `${pid}\n`,
      [`${session}/workspace.yaml`]: localize(readRecord("copilot-workspace.yaml")),
      ...(lines.length > 0 && { [events]: toLog(lines) }),
    });
  }
  return { box, at, state, write, overwrite, session, events };
}

const CONVERSATION = {
  started: `idle: ${TASK}`,
  busy: `busy: ${TASK}`,
  permission: `waiting: ${PERMISSION}`,
  approved: `busy: ${TASK}`,
  question: "waiting: Which store?",
  answered: `busy: ${TASK}`,
  idle: `idle: ${TASK}`,
  denied: `idle: ${TASK}`,
  error: "idle, failed: Write the docs",
};

test("each moment of a conversation has its status and words", async (t) => {
  const { state, write } = setUp(t);
  await checkMoments(t, write, state, CONVERSATION);
  t.like((await state()).sessions, [{ pid: process.pid, lastMessage: "400 scripted failure" }]);
});

test("the events alone give the same statuses", async (t) => {
  const { box, state, write } = setUp(t);
  function writeEvents(moment) {
    write(moment);
    rmSync(box.path("home/.copilot/open-sessions-state.json"));
  }
  await checkMoments(t, writeEvents, state, CONVERSATION);
});

test("a prompt that is not logged yet is busy", async (t) => {
  const { at, state, write, overwrite } = setUp(t);
  write("error");
  overwrite({ "open-sessions-state.json": JSON.stringify(at("busy").open) });
  t.like(await state(), { status: "busy", failed: undefined });
});

test("a prompt that was withdrawn at once is idle, though the program still says working", async (t) => {
  const { box, at, state, write, overwrite, session } = setUp(t);
  const rewind = `${session}/rewind-file-snapshots/index.json`;
  const { open } = at("busy");
  write("idle");
  overwrite({ "open-sessions-state.json": JSON.stringify(open), [rewind]: "{}" });
  const rewindAt = (date) => utimesSync(box.path("home/.copilot", rewind), date, date);

  rewindAt(new Date(0));
  t.is((await state()).status, "busy", "an earlier rewind");
  rewindAt(new Date(Date.now() + 60_000));
  t.is((await state()).status, "idle");
});

test("a crash in mid-turn is a failure, in the folder that COPILOT_HOME names", async (t) => {
  const { box, state, write } = setUp(t, { home: "moved", pid: DEAD_PID });
  write("question");
  const env = { COPILOT_HOME: box.path("moved") };
  t.is(summary(await state({ env })), `offline, failed: ${TASK}`);
});

test("a turn that was cut short has failed, also once its lock is gone", async (t) => {
  const { box, at, state, write, overwrite, session, events } = setUp(t);
  const shutdown = { type: "session.shutdown", timestamp: new Date().toISOString(), data: {} };
  async function closeAt(moment, ...more) {
    write(moment);
    overwrite({ [events]: toLog([...at(moment).lines, ...more]) });
    rmSync(box.path("home/.copilot", session, `inuse.${process.pid}.lock`));
    return (await state()).detail;
  }
  for (const moment of ["approved", "question", "answered"]) {
    t.is(await closeAt(moment), "it exited in mid-turn", moment);
    t.is(await closeAt(moment, JSON.stringify(shutdown)), "it exited in mid-turn", moment);
  }
  for (const moment of ["busy", "idle", "denied"]) t.is(await closeAt(moment), undefined, moment);
});

test("a closed session whose folder could not be read once still shows its failure", async (t) => {
  const { box, state, write, session, events } = setUp(t);
  const pathOf = (name) => box.path("home/.copilot", session, name);
  write("question");
  rmSync(pathOf(`inuse.${process.pid}.lock`));
  const settled = new Date(Date.now() - 10_000);
  utimesSync(box.path("home/.copilot", events), settled, settled);

  const file = pathOf("workspace.yaml");
  renameSync(file, `${file}.away`);
  symlinkSync(file, file);
  await t.throwsAsync(state(), { code: "ELOOP" });
  renameSync(`${file}.away`, file);
  t.like(await state(), { status: "offline", failed: true });
});

test("a second terminal does not end the first one's question", async (t) => {
  const { box, at, state, write, overwrite, session } = setUp(t);
  const [id] = Object.keys(at("idle").open);
  const later = new Date(Date.now() + 60_000);
  const entry = { schemaVersion: 1, openedAt: later, refreshedAt: later, working: false };
  write("question");
  overwrite({ "open-sessions-state.json": JSON.stringify({ [id]: entry }) });
  t.is(summary(await state()), "waiting: Which store?");
  utimesSync(box.path("home/.copilot", session, `inuse.${process.pid}.lock`), later, later);
  t.is((await state()).status, "idle", "resumed after a crash");
});

test("a turn that leaves a command in the background has ended", async (t) => {
  const { at, state, write, overwrite, events } = setUp(t);
  const record = (type, data) => JSON.stringify({ type, data, timestamp: new Date() });
  const started = record("tool.execution_complete", {
    result: { content: "<command started in background with shellId: 0>" },
  });
  const ended = record("system.notification", { kind: { type: "shell_completed", shellId: "0" } });
  async function sessionAfter(...records) {
    write("idle");
    overwrite({
      [events]: toLog(at("idle").lines.toSpliced(-3, 0, ...records)),
      "open-sessions-state.json": JSON.stringify(at("busy").open),
    });
    return (await state()).sessions[0];
  }
  t.like(await sessionAfter(started), { status: "idle", phase: "tool", finished: true });
  t.like(await sessionAfter(started, ended), { status: "busy", phase: "model" });
});

test("the process's log shows a retry, until one is being answered", async (t) => {
  const { at, state, write, overwrite, events } = setUp(t);
  const ago = (seconds) => new Date(Date.now() - seconds * 1000).toISOString();
  const backdate = (text) => text.replace(/20\d\d-\d\d-\d\dT[\d:.]+Z/g, ago(600));
  write("busy");
  async function phaseAfter(seconds) {
    overwrite({
      [events]: backdate(toLog(at("busy").lines)),
      [`logs/process-1-${process.pid}.log`]: `${ago(seconds)} [WARNING] [rust:model_events::producer] Model provider request failed {"http_status":429,"retry_after_ms":45000}\n`,
    });
    return (await state()).sessions[0].phase;
  }
  t.is(await phaseAfter(30), "retry");
  t.is(await phaseAfter(300), "model");
});

test("files that are cut off, huge or newer give no wrong status", async (t) => {
  const { at, state, write, overwrite, session, events } = setUp(t);
  const { lines, open } = at("permission");
  const log = toLog(lines);
  const states = "open-sessions-state.json";
  const variants = [
    [`busy: ${TASK}`, { [events]: log.slice(0, -30) }],
    [`waiting: ${PERMISSION}`, { [events]: toLog(lines.toSpliced(3, 0, HUGE_LINE)) }],
    ["unknown", { [events]: `${log}${HUGE_LINE}\n` }],
    ["unknown", { [events]: log.replace('"version":1', '"version":2') }],
    ["unknown", { [states]: JSON.stringify(open).replace('Version":1', 'Version":2') }],
    ["unknown", { [states]: JSON.stringify(open).slice(0, 50) }],
    ["unknown", { [states]: HUGE_LINE }],
    ["unknown", { [`${session}/workspace.yaml`]: 'id: "' }],
  ];
  for (const [expected, files] of variants) {
    write("permission");
    overwrite(files);
    const seen = await state();
    t.is(summary(seen), expected);
    t.is(seen.notUnderstood.length, expected === "unknown" ? 1 : 0);
  }
});
