import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, rmSync, utimesSync } from "node:fs";
import { createServer } from "node:net";
import { testAsRootWith, testWith } from "../../support/programs.js";
import { PROGRAM } from "../../support/sandbox.js";
import { eventsOf } from "../../../dist/plugins/agents/codex/transcript.js";
import { checkMoments, HUGE_LINE, replay, summary, toLog } from "./replay.js";

const test = testWith("flock");
const TASK = "Fix the login form";
const rolloutOf = (id) => `sessions/2026/12/25/rollout-2026-12-25T16-38-57-${id}.jsonl`;

/** No daemon runs here, so these tests see what another machine shows. */
async function setUp(t, home = "home/.codex") {
  const { box, at, state } = replay(t, "codex");
  const { id } = JSON.parse(at("busy").lines[0]).payload;
  const lock = `${box.write(`${home}/thread-writer-locks`, {})}/${id}.lock`;
  const holder = spawn("flock", ["--no-fork", lock, "sh", "-c", "echo; exec sleep 300"]);
  t.teardown(() => holder.kill());
  await once(holder.stdout, "data");

  const writeLog = (log) => box.write(home, { [rolloutOf(id)]: log });
  const write = (moment) => writeLog(toLog(at(moment).lines));
  return { box, at, state, write, writeLog, holder, id };
}

test("the rollout shows every moment but a command that may be at its prompt", async (t) => {
  const { state, write, holder, id } = await setUp(t);
  await checkMoments(t, write, state, {
    busy: `busy: ${TASK}`,
    permission: `unknown: ${TASK}`,
    question: "waiting: Which store?",
    answered: `busy: ${TASK}`,
    idle: `idle: ${TASK}`,
    denied: `idle: ${TASK}`,
    error: "idle, failed: Write the docs",
    esc: "idle: Review the code",
  });

  write("error");
  t.like((await state()).sessions, [
    { id, pid: holder.pid, lastMessage: "scripted failure", resumeCommand: `codex resume '${id}'` },
  ]);
});

test("a thread that nothing holds has ended, in the folder that CODEX_HOME names", async (t) => {
  const { box, state, write, holder } = await setUp(t, "moved");
  const env = { CODEX_HOME: box.path("moved") };
  holder.kill("SIGKILL");
  await once(holder, "exit");
  await checkMoments(t, write, () => state({ env }), {
    permission: `offline, failed: ${TASK}`,
    idle: `offline: ${TASK}`,
  });
});

test("a thread that finishes and exits while its holder is looked for has not died", async (t) => {
  const { box, at, state, write, holder, id } = await setUp(t);
  const rollout = `${write("busy")}/${rolloutOf(id)}`;
  utimesSync(rollout, 1, 1);
  t.is(summary(await state()), `busy: ${TASK}`);

  holder.kill("SIGKILL");
  await once(holder, "exit");
  box.write(".", { finished: toLog(at("idle").lines) });
  box.program("awk", `cp '${box.path("finished")}' '${rollout}'`);
  t.is(summary(await state()), `offline: ${TASK}`);
});

test("a crash still shows once the next Codex has removed its lock", async (t) => {
  const { box, at, state, id } = await setUp(t);
  const today = new Date().toISOString().slice(0, 10).replaceAll("-", "/");
  rmSync(box.path(`home/.codex/thread-writer-locks/${id}.lock`));
  async function detailAt(moment, change = (log) => log) {
    const log = change(toLog(at(moment).lines));
    box.write(`home/.codex/sessions/${today}`, { [`rollout-1-${id}.jsonl`]: log });
    return (await state()).detail;
  }
  for (const moment of ["busy", "question"]) t.is(await detailAt(moment), "it exited in mid-turn");
  for (const moment of ["idle", "error", "esc"]) t.is(await detailAt(moment), undefined, moment);
  t.is(await detailAt("busy", (log) => log.replace("0.177.3", "0.99.0")), undefined);
});

test("a daemon that does not answer leaves the status to the rollout", async (t) => {
  const { box, state, write } = await setUp(t, "c");
  const server = createServer((socket) => socket.resume());
  const folder = box.write("c/app-server-control", {});
  await once(server.listen(`${folder}/app-server-control.sock`), "listening");
  t.teardown(() => server.close());
  write("question");
  t.is(summary(await state({ env: { CODEX_HOME: box.path("c") } })), "waiting: Which store?");
});

test("a rollout that is cut off, huge or newer gives no wrong status", async (t) => {
  const { at, state, writeLog } = await setUp(t);
  const idle = toLog(at("idle").lines);
  const variants = [
    [`busy: ${TASK}`, idle.slice(0, -30)],
    ["unknown", idle.slice(0, 100)],
    ["waiting: Which store?", toLog(at("question").lines.toSpliced(-1, 0, HUGE_LINE))],
    ["idle", toLog(at("idle").lines.toSpliced(-1, 0, HUGE_LINE))],
    ["unknown", `${idle}${HUGE_LINE}\n`],
    ["unknown", idle.replace("task_complete", "turn_finished")],
    ["unknown", idle.replaceAll('"task_', '"run_')],
    ["unknown", idle.replace("session_meta", "thread_meta")],
  ];
  for (const [expected, log] of variants) {
    writeLog(log);
    const seen = await state();
    t.is(summary(seen), expected);
    t.is(seen.notUnderstood.length, expected === "unknown" ? 1 : 0);
  }
});

test("without the daemon, every call that may be at a prompt is unknown", async (t) => {
  const { at, state, writeLog } = await setUp(t);
  async function statusAt(call, { policy = "on-request", age = 0 } = {}) {
    const timestamp = new Date(Date.now() - age).toISOString();
    const payload = { type: "function_call", call_id: "one", ...call };
    const log = toLog([
      ...at("busy").lines,
      JSON.stringify({ type: "response_item", timestamp, payload }),
    ]);
    writeLog(log.replace("on-request", policy));
    return (await state()).status;
  }
  const command = { name: "exec_command", arguments: '{"cmd":"npm test"}' };
  const script = (input) => ({ type: "custom_tool_call", name: "exec", input });

  t.is(await statusAt({ name: "apply_patch" }), "unknown");
  t.is(await statusAt({ name: "mcp__db__drop" }), "unknown");
  t.is(
    await statusAt(script('tools.exec_command({sandbox_permissions: "require_escalated"})')),
    "unknown",
  );
  t.is(await statusAt(command, { policy: "untrusted" }), "unknown");
  t.is(await statusAt(command, { age: 60_000 }), "unknown");

  t.is(await statusAt(command), "busy");
  t.is(await statusAt(script('tools.exec_command({cmd: "ls"})')), "busy");
  t.is(await statusAt({ name: "write_stdin" }, { age: 60_000 }), "busy");
  t.is(await statusAt({ name: "mcp__db__drop" }, { policy: "never" }), "busy");
});

/** Variables under which these programs fail. Without `awk`, the table of locks cannot be read. */
function without(box, ...programs) {
  const folder = box.write(
    programs.join("-"),
    Object.fromEntries(programs.map((it) => [it, "#!/bin/sh\nexit 1"])),
  );
  for (const program of programs) chmodSync(`${folder}/${program}`, 0o755);
  return { env: { PATH: `${folder}:${box.env.PATH}` } };
}

testWith("flock", "lsof")("lsof finds the holder, and its failure is no crash", async (t) => {
  const { box, state, write, holder } = await setUp(t);
  write("busy");
  t.like(await state(without(box, "awk")), { live: true, sessions: [{ pid: holder.pid }] });
  holder.kill("SIGKILL");
  await once(holder, "exit");
  t.like(await state(without(box, "awk")), { status: "offline", failed: true, live: false });
  t.like(await state(without(box, "awk", "lsof")), {
    status: "busy",
    failed: undefined,
    live: true,
  });
});

test("a rollout that is not understood casts no doubt once nothing holds it", async (t) => {
  const { state, writeLog, holder } = await setUp(t);
  writeLog("{}\n");
  t.true((await state()).unreadable);
  holder.kill("SIGKILL");
  await once(holder, "exit");
  t.is((await state()).unreadable, undefined);
});

testAsRootWith("flock", "unshare")(
  "from a PID namespace, a thread outside has not crashed",
  async (t) => {
    const { box, write } = await setUp(t);
    write("busy");
    const list = [process.execPath, PROGRAM, "list", "app", "--json", "--fields", "attention"];
    const options = { cwd: box.dir, env: box.env };
    const { agents } = JSON.parse(
      execFileSync("unshare", ["--pid", "--fork", "--mount-proc", ...list], options),
    );
    t.like(agents, [{ status: "busy", metadata: { attention: null } }]);
    t.regex(agents[0].status_detail, /its process cannot be seen/);
  },
);

const record = (type, payload) =>
  JSON.stringify({ type, timestamp: new Date().toISOString(), payload });
const event = (type, more) => record("event_msg", { type, ...more });

test("a script's command is named where it is a plain string", (t) => {
  const questionOf = (input) =>
    eventsOf(record("response_item", { type: "custom_tool_call", name: "exec", input }))[0]
      .question;
  const escalated = `tools.exec_command({"cmd": 'rm \\'a b\\'', sandbox_permissions: "require_escalated"})`;
  t.is(
    questionOf(`await tools.exec_command({cmd: "ls"}); ${escalated}`),
    "Permission to run: rm 'a b'",
  );
  t.is(questionOf('tools.exec_command({cmd: "rm " + name})'), "Permission to use exec_command");
  t.is(questionOf("tools.apply_patch(\"cmd: 'x', y\")"), "Permission to use apply_patch");
});

test("a question beside the turn stays open until it is answered", async (t) => {
  const { at, state, writeLog } = await setUp(t);
  const lines = at("busy").lines;
  async function after(line) {
    lines.push(line);
    writeLog(toLog(lines));
    return summary(await state());
  }
  const item = (type, more) => event("item_completed", { item: { type, ...more } });
  t.is(await after(item("AgentMessage", { questions: [{ title: "Which?" }] })), "waiting: Which?");
  t.is(await after(event("task_complete")), "waiting: Which?");
  await after(event("task_started"));
  const content = [{ text: "<send_user_message_question_reply>[]" }];
  t.is(await after(item("UserMessage", { content })), `busy: ${TASK}`);
  await after(item("Plan"));
  t.is(await after(event("task_complete")), "waiting: Implement this plan?");
});

test("after a rewind, the thread's newest rollout counts, and its settings move it", async (t) => {
  const { box, at, state, write, id } = await setUp(t);
  write("error");
  const name = `rollout-2026-12-26T09-00-00-${id}_${id.replace(/^./, "f")}.jsonl`;
  const rewind = (lines) => box.write("home/.codex/sessions/2026/12/26", { [name]: toLog(lines) });
  const startIn = (cwd) => [
    at("busy").lines[0],
    event("thread_settings_applied", { thread_settings: { cwd } }),
  ];
  rewind(startIn(box.path("app")));
  t.like(await state(), { status: "idle", failed: undefined, notUnderstood: [] });
  rewind([...startIn(box.write("other", {})), event("task_started")]);
  t.is(summary(await state()), "unknown");
  t.is(summary(await state({ folder: "other" })), "busy");
});
