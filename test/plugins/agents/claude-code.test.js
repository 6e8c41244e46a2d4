import { rmSync, symlinkSync, truncateSync } from "node:fs";
import { testWith } from "../../support/programs.js";
import { startSshd } from "../../support/sshd.js";
import { testOnLinuxWith } from "../../support/programs.js";
import { test } from "../../support/test.js";
import { checkMoments, DEAD_PID, HUGE_LINE, readRecord, replay, summary, toLog } from "./replay.js";

const TASK = "Fix the login form";
const PERMISSION = "Permission to run: sleep 3; touch made.txt";
const onLinux = testOnLinuxWith();

function setUp(t, home = "home/.claude") {
  const { box, at, state } = replay(t, "claude-code", "claude");
  const { sessionId, cwd } = at("idle").session;
  const transcript = `projects/${cwd.replace(/\W|_/g, "-")}/${sessionId}`;

  /** Makes this process the session's. */
  function write(moment, changes) {
    const { session, lines } = at(moment);
    const own = { pid: process.pid, procStart: undefined, pidDomain: undefined, cwd };
    box.write(home, {
      "sessions/1.json": JSON.stringify({ ...session, ...own, ...changes }),
      [`${transcript}.jsonl`]: toLog(lines),
    });
  }
  const overwrite = (files) => box.write(home, files);
  return { box, at, state, write, overwrite, transcript, sessionId };
}

test("each moment of a conversation has its status and words", async (t) => {
  const { state, write, overwrite, transcript, sessionId } = setUp(t);
  overwrite({ [`${transcript}/subagents/agent-a.jsonl`]: readRecord("claude-subagent.jsonl") });
  await checkMoments(t, write, state, {
    started: "idle",
    busy: `busy: ${TASK}`,
    permission: `waiting: ${PERMISSION}`,
    approved: `busy: ${TASK}`,
    question: "waiting: Which store?",
    idle: `idle: ${TASK}`,
    denied: `idle: ${TASK}`,
    error: "idle, failed: Write the docs",
    subagent: "busy: Review the code",
    "subagent-permission": "waiting: Permission to run: touch c.txt",
    notified: "busy: Review the code",
    "sub-done": "idle: Review the code",
    esc: "idle: Move to a worktree",
    dialog: "waiting: A dialog is open",
    background: "idle: Move to a worktree",
  });

  write("idle");
  t.like((await state()).sessions, [
    {
      program: "claude",
      id: sessionId,
      pid: process.pid,
      tmuxPane: "%0",
      resumeCommand: `claude --resume '${sessionId}'`,
      lastMessage: "Done. Shall I add tests?",
    },
  ]);
});

onLinux("a session has crashed if its process is gone, unless it ran elsewhere", async (t) => {
  const { at, state, write } = setUp(t);
  const { procStart, pidDomain } = at("busy").session;
  write("busy", { pid: DEAD_PID });
  t.is(summary(await state()), `offline, failed: ${TASK}`);
  write("permission", { procStart });
  t.is(summary(await state()), `offline, failed: ${TASK}`, "another process has its id");
  write("idle", { pid: DEAD_PID });
  t.is(summary(await state()), `offline: ${TASK}`);
  for (const moment of ["busy", "idle"]) {
    write(moment, { pid: DEAD_PID, pidDomain: pidDomain.replace(/\[\d+/, "[1") });
    t.like(await state(), { status: moment, live: true, failed: undefined });
    t.regex((await state()).detail, /its process cannot be seen/);
  }
});

test("a session that did cd belongs where it works, and keeps both folders in use", async (t) => {
  const { box, at, state, write, overwrite, transcript } = setUp(t);
  box.repository("app", { "src/a.js": "" });
  box.git("app", "worktree", "add", "trees/inner");
  box.repository("app/vendor/unlisted");
  const host = await box.host({ paths: ["app"] });
  async function statusesAfterCd(folder, changes) {
    const { lines } = at("idle");
    const last = lines.findLast((line) => line.includes("turn_duration"));
    write("idle", changes);
    const moved = JSON.stringify({ ...JSON.parse(last), cwd: box.path(folder) });
    overwrite({ [`${transcript}.jsonl`]: toLog([...lines, moved]) });
    return (await host.listAgents()).agents.map(({ name, status }) => `${name} ${status}`).sort();
  }

  t.deepEqual(await statusesAfterCd("app/trees/inner"), ["app unknown", "inner idle"]);
  t.like(await state({ folder: "app/trees/inner" }), { status: "idle", live: true });
  t.like(await state(), { live: true });
  for (const folder of ["app/src", "app/vendor/unlisted", "app/gone", "home"]) {
    t.deepEqual(await statusesAfterCd(folder), ["app idle", "inner unknown"], folder);
  }
  const resumed = { startedAt: Date.now() + 600_000 };
  t.deepEqual(await statusesAfterCd("app/trees/inner", resumed), ["app idle", "inner unknown"]);
});

test("a damaged file casts doubt until its process is known to be dead", async (t) => {
  const { state, write, overwrite } = setUp(t);
  const doubt = async () => (await state()).unreadable ?? false;
  overwrite({ [`sessions/${DEAD_PID}.json`]: '{"pid":' });
  t.false(await doubt());
  write("busy", { statusUpdatedAt: undefined });
  t.true(await doubt());
  write("busy", { statusUpdatedAt: undefined, cwd: "/elsewhere" });
  t.false(await doubt());
  overwrite({ [`sessions/${process.pid}.json`]: '{"pid":' });
  t.true(await doubt());
});

testWith("sshd", "ssh")("a folder of sessions that cannot be read is no empty one", async (t) => {
  const { box, write } = setUp(t);
  write("busy");
  rmSync(box.path("home/.claude/sessions"), { recursive: true });
  const sshd = await startSshd(t, box, { direct: true });
  const config = {
    workspaces: [box.path("app"), sshd.entry("app")],
    timeouts: { field: 60, collection: 120 },
  };
  const host = await box.host({ config });
  const doubts = async () =>
    (await host.listAgents()).agents.map((it) => /could not be read/.test(it.status_detail));
  t.deepEqual(await doubts(), [false, false]);
  symlinkSync("sessions", box.path("home/.claude/sessions"));
  t.deepEqual(await doubts(), [true, true]);
});

test("a running session with a newer status is a doubt, even beside an idle one", async (t) => {
  const { at, state, write, overwrite } = setUp(t);
  write("idle");
  const newer = { sessionId: "other", status: "dreaming", pid: process.pid, procStart: undefined };
  overwrite({ "sessions/2.json": JSON.stringify({ ...at("busy").session, ...newer }) });
  t.like(await state(), { status: "unknown", live: true });
});

test("a question that was answered stays so when the session exits unseen", async (t) => {
  const { box, state, overwrite } = setUp(t);
  const prompt = (display) => {
    const entry = { display, timestamp: Date.now(), project: box.path("app"), sessionId: "gone" };
    overwrite({ "history.jsonl": toLog([JSON.stringify(entry)]) });
  };
  prompt("Add a login");
  await box.cli(["report", "waiting", "Which provider?"], { cwd: "app" });
  t.is(summary(await state()), "waiting: Which provider?");
  prompt("/exit");
  t.is(summary(await state()), "waiting: Which provider?");
  prompt("Use Okta");
  t.like(await state(), { status: "unknown", sessions: undefined });
});

test("a session file that is cut off, huge or newer gives no status", async (t) => {
  const { at, state, write, overwrite } = setUp(t);
  const variants = [
    () => overwrite({ "sessions/1.json": JSON.stringify(at("busy").session).slice(0, -20) }),
    () => overwrite({ "sessions/1.json": "" }),
    () => write("busy", { name: HUGE_LINE }),
    () => write("busy", { status: "dreaming" }),
    () => write("busy", { status: { type: "busy" } }),
  ];
  for (const writeVariant of variants) {
    writeVariant();
    const { status, notUnderstood } = await state();
    t.is(status, "unknown");
    t.regex(notUnderstood.join(), /sessions\/1\.json: not a session/);
  }
});

test("a transcript that is cut off, huge or elsewhere leaves the status right", async (t) => {
  const { box, at, state, write, overwrite, transcript, sessionId } = setUp(t);
  const file = `${transcript}.jsonl`;
  const log = toLog(at("permission").lines);
  write("permission");
  overwrite({ [file]: log.slice(0, -300) });
  t.like(await state(), { status: "waiting", question: null });

  overwrite({ [file]: "" });
  truncateSync(box.path("home/.claude", file), 2 ** 32);
  overwrite({ "history.jsonl": readRecord("claude-history.jsonl") });
  t.like(await state(), { status: "waiting", question: null, task: TASK });

  overwrite({ [file]: `${HUGE_LINE}\n${log}` });
  t.is(summary(await state()), `waiting: ${PERMISSION}`);

  overwrite({ [file]: "", [`projects/a-long-path-1a2b/${sessionId}.jsonl`]: log });
  t.is(summary(await state()), `waiting: ${PERMISSION}`);
});

test("CLAUDE_CONFIG_DIR moves the folder", async (t) => {
  const { box, state, write } = setUp(t, "moved");
  write("busy");
  t.is(summary(await state()), "unknown");
  t.is(summary(await state({ env: { CLAUDE_CONFIG_DIR: box.path("moved") } })), `busy: ${TASK}`);
});

testWith("sshd", "ssh")("over SSH the same files give the same status", async (t) => {
  const { box, write } = setUp(t);
  const sshd = await startSshd(t, box, { direct: true });
  const timeouts = { field: 60, collection: 120 };
  const host = await box.host({ config: { workspaces: [sshd.entry("app")], timeouts } });
  const agent = async () => (await host.listAgents({ forceRefresh: true })).agents[0];

  write("permission");
  t.like(await agent(), { status: "waiting", current_task: PERMISSION });
  write("idle");
  t.like(await agent(), { status: "idle", current_task: TASK });
  write("subagent", { pid: DEAD_PID });
  t.like(await agent(), { status: "offline", status_detail: "claude died in mid-turn" });
});

/** Adds records, dated now unless they say otherwise, to a moment's transcript. */
function withRecords({ at, write, overwrite, transcript }, moment, records) {
  write(moment);
  const added = records.map((it) => JSON.stringify({ timestamp: new Date().toISOString(), ...it }));
  overwrite({ [`${transcript}.jsonl`]: toLog([...at(moment).lines, ...added]) });
}

const apiError = (more) => ({
  ...{ type: "assistant", isApiErrorMessage: true, message: { content: "API Error: 429" } },
  ...more,
});

test("requests that follow each other are retries, until one is being answered", async (t) => {
  const session = setUp(t);
  async function phaseAfter(agesInSeconds, querySource = "repl_main_thread") {
    const timestamps = agesInSeconds.map((age) => new Date(Date.now() - age * 1000).toISOString());
    const attempts = timestamps.map((timestamp) => ({
      type: "api-request",
      querySource,
      timestamp,
    }));
    withRecords(session, "busy", attempts);
    return (await session.state()).sessions[0].phase;
  }
  t.is(await phaseAfter([130, 85, 40]), "retry");
  t.is(await phaseAfter([130]), "model");
  t.is(await phaseAfter([132, 131, 130]), "model");
  t.is(await phaseAfter([130, 85, 40], "generate_session_title"), "model");
  session.write("approved");
  t.is((await session.state()).sessions[0].phase, "tool");

  const attempt = { type: "api-request", querySource: "repl_main_thread" };
  withRecords(session, "idle", [attempt, attempt]);
  const busy = { ...session.at("busy").session, pid: process.pid, cwd: session.box.path("app") };
  const own = { ...busy, procStart: undefined, pidDomain: undefined };
  session.overwrite({ "sessions/1.json": JSON.stringify(own) });
  t.is((await session.state()).sessions[0].phase, "retry", "in a turn that nobody prompted");
});

test("a usage limit says when it resets", async (t) => {
  const session = setUp(t);
  const quotaLimits = { status: "rejected", resetsAt: Date.UTC(2099, 0, 15, 12) / 1000 };
  withRecords(session, "idle", [apiError({ quotaLimits })]);
  t.regex(
    (await session.state()).detail,
    /^usage limit reached; it resets on 2099-01-1\d at \d\d:/,
  );
  withRecords(session, "idle", [apiError()]);
  t.is((await session.state()).detail, "API Error: 429");
});

test("a session that exited after an error has failed only if it was headless", async (t) => {
  const session = setUp(t);
  async function failsFrom(entrypoint) {
    withRecords(session, "busy", [apiError({ entrypoint, cwd: session.box.path("app") })]);
    rmSync(session.box.path("home/.claude/sessions/1.json"));
    return (await session.state()).failed;
  }
  t.true(await failsFrom("sdk-cli"));
  t.is(await failsFrom("cli"), undefined);
});

test("a session that exits in mid-turn has failed, unlike one that was stopped first", async (t) => {
  const session = setUp(t);
  async function exitAt(moment, records = []) {
    withRecords(session, moment, records);
    rmSync(session.box.path("home/.claude/sessions/1.json"));
    return (await session.state()).detail;
  }
  t.is(await exitAt("approved"), "it exited in mid-turn");
  t.is(await exitAt("question"), "it exited in mid-turn");
  const [, id] = /"toolUseId":"(\w+)"/.exec(session.at("approved").lines.join());
  const result = (is_error, version = "2.1.358") => ({
    type: "user",
    version,
    message: { content: [{ type: "tool_result", is_error, tool_use_id: id }] },
  });
  const killed = [result(true), { type: "attachment", text: "x".repeat(60_000) }];
  t.is(await exitAt("approved", killed), "it exited in mid-turn", "it killed the call");
  t.is(await exitAt("approved", [result(false)]), undefined, "some tools end a turn");
  for (const moment of ["busy", "idle", "denied"]) t.is(await exitAt(moment), undefined, moment);
  t.is(await exitAt("approved", [{ type: "continued-in" }]), undefined, "sent to the background");
  t.is(await exitAt("approved", [result(true, "2.0.9")]), undefined, "it may have had no file");
});

test("a failed run shows, however many have ended elsewhere since", async (t) => {
  const { box, state, overwrite } = setUp(t);
  const run = (cwd) => {
    const timestamp = new Date().toISOString();
    return toLog([JSON.stringify(apiError({ entrypoint: "sdk-cli", cwd, timestamp }))]);
  };
  overwrite({ "projects/app/first.jsonl": run(box.path("app")) });
  for (let n = 0; n < 40; n++) overwrite({ [`projects/p${n}/${n}.jsonl`]: run(`/gone/${n}`) });
  t.like(await state(), { status: "offline", failed: true });
});

test("a resumed session does not fail again for its last error", async (t) => {
  const { state, write } = setUp(t);
  write("error", { startedAt: Date.now() + 3_600_000 });
  t.is(summary(await state()), "idle: Write the docs");
});

test("a session counts in each terminal, and a spare or parked process in none", async (t) => {
  const { at, state, write, overwrite } = setUp(t);
  const own = { pid: process.pid, procStart: undefined, pidDomain: undefined };
  async function statusesWith(first, second) {
    write("question", first);
    overwrite({ "sessions/2.json": JSON.stringify({ ...at("idle").session, ...own, ...second }) });
    return (await state()).sessions.map(({ status, tmuxPane }) => `${status} ${tmuxPane}`);
  }
  t.deepEqual(await statusesWith({}, {}), ["waiting %0", "idle %0"]);
  t.deepEqual(await statusesWith({ pid: DEAD_PID }, {}), ["idle %0"]);
  t.deepEqual(await statusesWith({}, { sessionId: "b", spare: true }), ["waiting %0"]);
  const job = { sessionId: "b", jobId: "j", tmux: undefined };
  t.deepEqual(await statusesWith({ parkedJobId: "j" }, job), ["idle %0"]);
});
