import { appendFileSync, rmSync, symlinkSync } from "node:fs";
import { configure } from "../../../support/configure.js";
import { testWith } from "../../../support/programs.js";
import { sandbox } from "../../../support/sandbox.js";
import { startSshd } from "../../../support/sshd.js";
import { test } from "../../../support/test.js";
import { linesOf, readRecord, replay, toLog } from "../../agents/replay.js";

const PROJECTS = "home/.claude/projects/any";
const TOKEN = "ghp_abcdefghijklmnopqrstuvwxyz0123456789";

/** Writes Claude Code's records of a session, a millisecond apart. */
function session(box, folder, id = "one") {
  const path = `${box.write(PROJECTS, { [`${id}.jsonl`]: "" })}/${id}.jsonl`;
  let time = 0;
  const lineOf = (record) => {
    const timestamp = new Date((time = Math.max(time + 1, Date.now() + 1))).toISOString();
    return `${JSON.stringify({ timestamp, cwd: box.path(folder), ...record })}\n`;
  };
  const write = (record) => appendFileSync(path, lineOf(record));
  const prompt = (content) => ({ type: "user", origin: { kind: "human" }, message: { content } });
  return {
    path,
    promptLine: (text) => lineOf(prompt(text)),
    prompt: (text) => write(prompt(text)),
    finish(text) {
      write({ type: "assistant", message: { content: [{ type: "text", text }] } });
      write({ type: "system", subtype: "turn_duration" });
    },
    moveTo: (other) => (folder = other),
  };
}

const said = ({ tasks }) => tasks.toReversed().map(({ state, message }) => `${state}: ${message}`);

/** Runs `log` in a folder, and gives its lines in order of name, without times and commit ids. */
const logIn =
  (box) =>
  async (cwd, ...names) => {
    const { stdout } = await box.cli(["log", ...names], { cwd });
    const lines = stdout.trim().split("\n");
    return lines
      .map((line) =>
        line
          .slice(18)
          .replace(/ +/g, " ")
          .replace(/(?<=commit) \w{7}/, ""),
      )
      .sort();
  };

const FIRST_TURN = ["busy: Fix the login form", "waiting: Which store?"];
const SECOND_TURN = ["idle: Done. Shall I add tests?", "busy: yes", "idle: Interrupted"];

/** Where each program's recorded session goes, how its history starts, and how a subagent's differs. */
const RECORDED = {
  claude: {
    path: ".claude/projects/app/one.jsonl",
    start: [...FIRST_TURN, ...SECOND_TURN],
    asSubagent: (log) => log.replaceAll('"isSidechain":false', '"isSidechain":true'),
  },
  codex: {
    path: ".codex/sessions/rollout-1-0199aaaa-0000-7000-8000-000000000000.jsonl",
    start: [...FIRST_TURN, ...SECOND_TURN],
    asSubagent: (log) => log.replace('"thread_source":"user"', '"thread_source":"subagent"'),
  },
  copilot: {
    path: ".copilot/session-state/one/events.jsonl",
    start: FIRST_TURN.toSpliced(1, 0, "waiting: Permission to run: sleep 3; touch made.txt"),
    asSubagent: (log) => log.replaceAll('{"type":', '{"agentId":"helper","type":'),
  },
  gemini: {
    path: ".gemini/tmp/app/chats/session-1.jsonl",
    start: [FIRST_TURN[0], ...SECOND_TURN],
    asSubagent: (log) => log.replace('"kind":"main"', '"kind":"subagent"'),
  },
};

for (const [name, { path, start, asSubagent }] of Object.entries(RECORDED)) {
  test(`a real session of ${name} has a history without hooks, and a subagent has none`, async (t) => {
    const { box, localize } = replay(t, name);
    const log = localize(readRecord(`${name}.jsonl`));
    box.write("home", { [path]: log, ".gemini/tmp/app/.project_root": box.path("app") });
    const history = async () =>
      said(await (await box.host({ paths: ["app"] })).showTaskHistory("app", { pageSize: 100 }));
    const all = await history();
    t.deepEqual(all.slice(0, start.length), start);
    t.regex(all.join("\n"), /^busy: Write the docs\nfailed: .*scripted failure/m);

    box.write("home", { [path]: asSubagent(log) });
    t.deepEqual(await history(), []);
  });
}

test("a real session of pi has a history without its extension, with one failure for all retries", async (t) => {
  const { box, localize } = replay(t, "pi");
  const lines = linesOf(localize(readRecord("pi-session.jsonl")));
  const retry = lines
    .at(-2)
    .replace(/"timestamp":"[^"]*/, /"timestamp":"[^"]*/.exec(lines.at(-1))[0]);
  const log = toLog(lines.toSpliced(-1, 0, retry));
  box.write("home", { ".pi/agent/sessions/app/1_one.jsonl": log });
  t.deepEqual(said(await (await box.host({ paths: ["app"] })).showTaskHistory("app")), [
    "busy: Fix the login form",
    "idle: Done. Shall I add tests?",
    "busy: yes please",
    "idle: Interrupted",
    "busy: Review the code",
    "idle: Interrupted",
    "busy: Write the docs",
    "failed: 400: out of credit",
    "busy: Tidy up",
  ]);
});

test("a history follows its transcript, with texts redacted and then shortened", async (t) => {
  const box = sandbox(t);
  box.repository("app", { "src/a": "" });
  box.git("app", "worktree", "add", "nested");
  const host = await box.host({ paths: ["app"] });
  const history = async (name = "app") => said(await host.showTaskHistory(name));
  const agent = session(box, "app/src");
  agent.prompt(`${"x".repeat(180)}\n${TOKEN} ${"y".repeat(100)}`);
  const first = `busy: ${"x".repeat(180)} [secret] ${"y".repeat(9)}…`;
  t.deepEqual(await history(), [first]);

  agent.finish(`${"Done. ".repeat(200)}\nShall I push?`);
  const line = agent.promptLine("Yes");
  appendFileSync(agent.path, line.slice(0, 30));
  t.deepEqual(await history(), [first, "idle: Shall I push?"]);
  appendFileSync(agent.path, `${line.slice(30)}damaged\n`);
  agent.moveTo("app/nested");
  agent.prompt("Work here");
  t.deepEqual(await history(), [first, "idle: Shall I push?", "busy: Yes"]);
  t.deepEqual(await history("nested"), ["busy: Work here"]);
  rmSync(agent.path);
  t.deepEqual(await history(), []);
});

test("an event that a hook has reported too is there once", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  const hook = (status, input) =>
    box.cli(["report", status, "--hook", "--program", "claude"], {
      cwd: "app",
      stdin: JSON.stringify({ session_id: "one", ...input }),
    });
  const agent = session(box, "app");
  await hook("busy", { hook_event_name: "UserPromptSubmit", prompt: "Go" });
  agent.prompt("Go");
  await hook("idle", { hook_event_name: "Stop", last_assistant_message: "Done" });
  agent.finish("Done");
  agent.prompt("Go");
  session(box, "app", "two").finish("Another session");
  const host = await box.host({ paths: ["app"] });
  t.deepEqual(said(await host.showTaskHistory("app")).sort(), [
    "busy: Go",
    "busy: Go",
    "idle: Another session",
    "idle: Done",
  ]);
});

test("transcripts that cannot be read are named, and cost no report", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  const transcripts = `{ list: () => [{ path: "/gone", name: "gone", size: 9, modifiedAt: Date.now(), session: "a" }],
    reader: () => ({ eventsOf: () => [] }) }`;
  box.write(".", {
    "acme.mjs": `export default { apiVersion: 1, name: "acme", setup: () => ({
      statusProviders: { acme: { folder: (env) => env.HOME, sessions: () => [], transcripts: ${transcripts} } } }) };`,
  });
  session(box, "app").prompt("Still read");
  symlinkSync("sessions", `${box.write("home/.codex", {})}/sessions`);
  const host = await box.host({
    paths: ["app"],
    config: { plugins: { [box.path("acme.mjs")]: {} } },
  });
  await host.reportStatus("app", "waiting", "Reported");
  const page = await host.showTaskHistory("app");
  t.deepEqual(said(page).sort(), ["busy: Still read", "waiting: Reported"]);
  t.regex(page.error, /transcripts could not be read: \/gone/);
  t.regex(page.error, /\.codex\/sessions: ELOOP/);
});

test("a removed worktree keeps its entries, in its own repository's log alone", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  box.repository("other");
  box.git("app", "worktree", "add", "-b", "agent/login", "../login");
  box.git("app", "worktree", "add", "-b", "topic", "nested");
  const log = logIn(box);
  session(box, "login").prompt("Fix the login");
  session(box, "app/nested", "two").prompt("Tidy up");
  box.commit("login", { a: "" }, "Typo");
  box.git("login", "commit", "--amend", "--message", "Fix it");
  box.commit("app/nested", { b: "" }, "Tidy");
  await box.cli(["report", "idle", "Done"], { cwd: "login" });
  box.git("app", "switch", "--create", "left");
  box.commit("app", { c: "" }, "Undone");
  box.git("app", "reset", "--hard", "HEAD~");
  box.git("app", "switch", "main");

  await box.cli(["list"], { cwd: "app" });
  for (const folder of ["../login", "nested"]) box.git("app", "worktree", "remove", folder);
  t.deepEqual(await log("app"), [
    "app commit First commit",
    "login (removed) busy Fix the login",
    "login (removed) commit Fix it",
    "login (removed) idle Done",
    "nested (removed) busy Tidy up",
    "topic (removed) commit Tidy",
  ]);
  t.deepEqual(await log("other"), ["other commit First commit"]);
  const host = await box.host({ paths: ["app"] });
  t.deepEqual(said(await host.showTaskHistory("login")), ["busy: Fix the login", "idle: Done"]);
  await t.throwsAsync(host.showTaskHistory("nobody"), { message: /not found/ });

  box.git("app", "worktree", "add", "../login-page");
  session(box, "login-page", "three").prompt("Draw the page");
  t.deepEqual(await log("app", "login"), [
    "login (removed) busy Fix the login",
    "login (removed) commit Fix it",
    "login (removed) idle Done",
  ]);
  t.deepEqual(await log("app", "nested", "login-p"), [
    "login-page busy Draw the page",
    "nested (removed) busy Tidy up",
  ]);
  t.like(await box.cli(["log", "nobody"], { cwd: "app" }), { exitCode: 1, stdout: "" });
});

test("a path that is made again keeps its predecessor's entries apart", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  box.git("app", "worktree", "add", "../task");
  session(box, "task").prompt("The first task");
  await box.cli(["report", "idle", "Done"], { cwd: "task" });
  box.git("app", "worktree", "remove", "../task");
  box.git("app", "worktree", "add", "../task");
  session(box, "task", "two").prompt("The second task");
  t.deepEqual(await logIn(box)("app", "task"), [
    "task (removed) busy The first task",
    "task (removed) idle Done",
    "task busy The second task",
  ]);
  const host = await box.host({ paths: ["app"] });
  t.deepEqual(said(await host.showTaskHistory("task")), ["busy: The second task"]);
});

test("a worktree that was never listed is known by the commits on its branch", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  box.repository("other");
  box.git("other", "branch", "night");
  box.git("app", "worktree", "add", "-b", "agent/night", "../night");
  session(box, "night").prompt("Work all night");
  session(box, "scratch", "two").prompt("Of no repository");
  box.commit("night", { a: "" }, "Work");
  box.git("app", "worktree", "remove", "../night");
  t.deepEqual(await logIn(box)("app"), [
    "app commit First commit",
    "night (removed) busy Work all night",
    "night (removed) commit Work",
  ]);
  t.deepEqual(await logIn(box)("other"), ["other commit First commit"]);
});

testWith("sshd", "ssh")("a remote workspace has its transcripts' entries", async (t) => {
  const box = sandbox(t);
  const sshd = await startSshd(t, box);
  box.repository("far");
  configure(box, { workspaces: [sshd.entry("far")], timeouts: { field: 60, collection: 120 } });
  session(box, "far").prompt("From afar");
  const { entries } = JSON.parse((await box.cli(["log", "--json"])).stdout);
  t.true(entries.some(({ message }) => message === "From afar"));
});
