import test from "ava";
import { existsSync, readFileSync } from "node:fs";
import { eventually } from "../support/sandbox.js";
import { setUpProgram } from "./support/agent.js";
import { HUNG_UP, suspend } from "./support/conversation.js";
import { GENEROUS, watchFleet } from "./support/fleet.js";
import { claude } from "./support/programs.js";

const RELEASED_HOOKS = new URL("../server/cli/hooks-0.1.0.json", import.meta.url);
const TASK = "Fix the login form";

async function setUp(t, hooks) {
  const program = await setUpProgram(t, claude);
  const { box } = program;
  if (hooks === "upgraded") {
    const read = (file) => JSON.parse(readFileSync(file, "utf8"));
    const settings = { ...read(box.path("home/.claude/settings.json")), ...read(RELEASED_HOOKS) };
    box.write("home/.claude", { "settings.json": JSON.stringify(settings) });
  }
  if (hooks !== "none") await program.installHooks();
  const fleet = await watchFleet(t, program);

  /** Waits for Claude Code's own record of a status, after which fleetmeta has two seconds. */
  const reaches = (agent, status) =>
    eventually(() => {
      const file = box.path(`home/.claude/sessions/${agent.pid}.json`);
      return existsSync(file) && readFileSync(file, "utf8").includes(`"status":"${status}"`);
    });

  async function expect(agent, step, expected, options) {
    await reaches(agent, expected.status);
    await fleet.expect(step, expected, options);
  }

  const dismiss = (agent, text) => agent.pressUntil(["Escape"], agent.hides(text), 3000);
  return { ...program, fleet, reaches, expect, dismiss };
}

const oneSession = test.macro(async (t, hooks) => {
  const { command, model, start, fleet, expect, dismiss } = await setUp(t, hooks);
  const agent = await start();
  await expect(agent, "the start", { status: "idle", agent_program: "claude" });
  const [session] = (await fleet.look()).agent_sessions;
  t.like(session, { pid: agent.pid, tmux_pane: agent.pane });
  await agent.expectAttach();

  let request = await agent.prompt(TASK);
  await expect(agent, "a prompt", { status: "busy", task: TASK });

  const permission = { status: "waiting", task: `Permission to run: ${command.text}` };
  request.reply(claude.shell(command.text));
  await expect(agent, "a new permission prompt", { ...permission, attention: "needs_input" });
  await agent.pressUntil(["Enter"], command.started());
  await expect(agent, "an approved tool runs", { status: "busy", task: TASK });
  agent.press("Escape");
  await expect(agent, "Esc during a tool", { status: "idle", task: TASK, attention: null });

  (await agent.prompt("go ahead")).reply(claude.shell("touch denied"));
  await expect(agent, "a permission prompt", { status: "waiting" });
  await agent.shows(claude.permissionPrompt);
  const [, no] = /(\d)\. No\b/.exec(agent.screen());
  await agent.pressUntil([no], agent.hides(claude.permissionPrompt), 3000);
  await expect(agent, "a denial after a mere reply", { status: "idle", task: TASK });

  (await agent.prompt("Pick a store")).reply(claude.ask("Which store?"));
  await expect(agent, "a new question", { status: "waiting", task: "Which store?" });
  await agent.shows("SQLite");
  await dismiss(agent, "Esc to cancel");
  await expect(agent, "Esc at a question", { status: "idle", task: "Pick a store" });

  const recover = model.fail(await agent.prompt("Write the docs"), "out of credit");
  await expect(agent, "an error", {
    status: "idle",
    attention: "failed",
    agent_last_message: "API Error: 400 out of credit",
  });
  recover();

  const task = "Review the code";
  const input = { description: "Review", prompt: "Read it all", subagent_type: "general-purpose" };
  (await agent.prompt(task)).reply({ tool: "Agent", input });
  (await model.request((body) => body.includes(task))).reply({ text: "Delegated." });
  request = await model.request();
  await agent.shows("Delegated.");
  await expect(agent, "a subagent runs", {
    status: "busy",
    task,
    agent_last_message: "Delegated.",
  });
  request.reply(claude.shell("touch notes.tmp"));
  await expect(agent, "it asks", { status: "waiting", task: "Permission to run: touch notes.tmp" });
  (await agent.pressUntil(["Enter"], model.request())).reply({ text: "Read." });
  request = await model.request((body) => body.includes("<task-notification>"));
  await expect(agent, "it ends", { status: "busy", task });
  request.reply({ text: "Reviewed." });
  await expect(agent, "the end", { status: "idle", task, agent_last_message: "Reviewed." });

  request = await agent.prompt("Tidy up");
  request.startStreaming();
  await expect(agent, "the model streams", { status: "busy", task: "Tidy up" });
  await agent.interrupt(request);
  await expect(agent, "Esc while the model streams", { status: "idle", attention: null });
});

const severalSessions = test.macro(async (t, hooks) => {
  const { folder, model, start, fleet, reaches, expect } = await setUp(t, hooks);
  const first = await start({ cwd: `${folder}/src` });
  (await first.prompt(TASK)).reply(claude.shell("touch made.tmp"));
  const waiting = { status: "waiting", task: "Permission to run: touch made.tmp" };
  await expect(first, "a session in a subfolder", waiting);

  const second = await start();
  await reaches(second, "idle");
  await fleet.expect("a second session starts", waiting);
  t.is((await fleet.look()).agent_sessions.length, 2);
  (await second.prompt("Say hello")).reply({ text: "Hello." });
  await reaches(second, "idle");
  await fleet.expect("it ends a turn", waiting);
  // The space closes the list of commands, from which Enter would pick.
  await second.type("/exit ");
  await second.pressUntil(["Enter"], second.exited());
  await fleet.expect("it exits", waiting);

  (await first.pressUntil(["Enter"], model.request())).reply(claude.shell("touch again.tmp"));
  await expect(first, "it asks again", { ...waiting, task: "Permission to run: touch again.tmp" });
  await first.kill();
  await fleet.expect("a kill while waiting", { status: "offline", attention: "failed" });

  const mover = await start();
  (await mover.prompt("Move out")).reply({ tool: "EnterWorktree", input: { name: "inner" } });
  await model.request();
  await fleet.expect(
    "a move",
    { status: "busy", task: "Move out" },
    { ...GENEROUS, name: "inner" },
  );
  t.not((await fleet.look()).status, "busy");
  await mover.kill();
  const crashed = { status: "offline", attention: "failed" };
  await fleet.expect("a kill while busy", crashed, { name: "inner" });

  const apart = await start({ args: ["--worktree", "feature"] });
  await apart.prompt("Work apart");
  await expect(apart, "--worktree", { status: "busy", task: "Work apart" }, { name: "feature" });
  // The crash in the main checkout would outrank any verdict on its files.
  await fleet.host.reportStatus("app", "idle");
  await fleet.expect("nested worktrees are not its work", { status: "idle", attention: null });
});

test("one session, with no hooks", oneSession, "none");
test("one session, with hooks", oneSession, "current");
test("several sessions, with no hooks", severalSessions, "none");
test("several sessions, with hooks that replaced those of 0.1.0", severalSessions, "upgraded");

test("a session belongs to the worktree that it changes into", async (t) => {
  const { box, folder, model, start, fleet, expect } = await setUp(t, "none");
  box.git("app", "worktree", "add", "trees/inner");
  const agent = await start({ args: ["--allowedTools", "Bash"] });
  const idle = { status: "idle", task: TASK };

  (await agent.prompt(TASK)).reply(claude.shell("cd trees/inner"));
  (await model.request()).reply({ text: "Moved." });
  await expect(agent, "cd", { ...idle, agent_last_message: "Moved." }, { name: "inner" });
  t.is((await fleet.look()).status, "unknown");

  await agent.type(`/cd ${folder}/src `);
  await agent.pressUntil(
    ["Enter"],
    eventually(async () => (await fleet.look()).status !== "unknown"),
  );
  await fleet.expect("/cd", { status: "unknown" }, { name: "inner" });
});

const stopping = test.macro(async (t, hooks) => {
  const program = await setUp(t, hooks);
  const { command, model, start, fleet, reaches } = program;
  const impatient = await watchFleet(t, program, { stuck_after: "100ms" });
  const expect = (step, expected, name) => fleet.expect(step, expected, { ...GENEROUS, name });
  const agent = await start({ args: ["--allowedTools", "Bash"], asJob: true });

  const question = "Which of the two do you want?";
  (await agent.prompt(TASK)).reply({ text: `${"I looked at it. ".repeat(60)}\n\n${question}` });
  await expect("a question in prose", { status: "idle", attention_reason: question });

  let request = await agent.prompt("The first");
  await impatient.expect("silence", { attention: "stuck" }, GENEROUS);
  await suspend(agent, expect);
  const recover = model.fail(request, "Slow down", { status: 429, headers: { "retry-after": 1 } });
  await eventually(async () => /retrying/.test((await impatient.look()).attention_reason));
  t.is((await fleet.look()).attention, null, "a few retries are no trouble");
  recover();

  const background = { command: command.text, run_in_background: true };
  (await model.request()).reply(claude.shell("touch edit.txt"));
  (await model.request()).reply({ tool: "Bash", input: background });
  (await model.request()).reply({ text: "Started." });
  await expect("a command outlives the turn", {
    attention_reason:
      "Uncommitted changes, but a command still runs in the background; wait for it, or stop it",
  });
  command.finish();
  (await model.request()).reply(claude.shell("rm edit.txt"));
  (await model.request()).reply({ text: "Done." });
  await expect("a finished turn", { attention: "finished", attention_reason: "Done." });
  await fleet.markSeen();
  await fleet.expect("it is seen", { attention: null });

  const input = { description: "Help", prompt: "Edit it", isolation: "worktree" };
  (await agent.prompt("Delegate it")).reply({ tool: "Agent", input });
  (await model.request((body) => body.includes("Delegate it"))).reply({ text: "Delegated." });
  (await model.request()).reply(claude.shell("touch edit.txt"));
  request = await model.request();
  const { name } = (await fleet.host.listAgents()).agents.find((it) => /agent-/.test(it.name));
  await expect("a subagent's worktree", { status: "busy", task: "Help", attention: null }, name);
  await impatient.expect("the subagent is silent", { attention: "stuck" }, GENEROUS);
  request.reply({ text: "Edited." });
  request = await model.request();
  await expect("the subagent ends", { status: "unknown", attention: "unpushed" }, name);

  request.reply(claude.ask("Which store?"));
  await agent.shows("SQLite");
  const [{ id, pid }] = (await fleet.look()).agent_sessions;
  const second = await start({ args: ["--resume", id] });
  await reaches(second, "idle");
  await expect("a second terminal", { attention: "needs_input", task: "Which store?" });
  t.is((await fleet.look()).agent_sessions.length, 2);
  process.kill(pid, "SIGTERM");
  await expect("the first one exits", { status: "idle" });

  await second.prompt("Work apart");
  (await second.pressUntil(["Left"], model.request(), 3000)).reply({ text: "Apart." });
  await expect("a job in the background", { status: "idle", attention_reason: "Apart." });
  t.like((await fleet.look()).agent_sessions, [{ tmux_pane: second.pane }]);
  t.is((await fleet.look()).agent_sessions.length, 1);
});

test("every way of stopping shows, with no hooks", stopping, "none");
test("every way of stopping shows, with hooks", stopping, "current");

const headless = test.macro(async (t, hooks) => {
  const { model, start, fleet } = await setUp(t, hooks);
  const run = await start({ args: ["-p", TASK], ready: "" });
  const limit = { status: 429, type: "rate_limit_error", headers: { "x-should-retry": "false" } };
  model.fail(await model.request(), "You have reached your usage limit.", limit);
  await run.exited();
  await fleet.expect("the exit", { status: "offline", attention: "failed" });
  t.regex((await fleet.look()).attention_reason, /reached your usage limit/);
  await fleet.markSeen();
  await fleet.expect("it is seen", { attention: null });
});

test("a headless run that exits at a limit has failed, with no hooks", headless, "none");
test("a headless run that exits at a limit has failed, with hooks", headless, "current");

test("a subscription's limit says when it resets, and a hang-up is a failure", async (t) => {
  const login = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "not-a-real-token" };
  const env = (url) => ({ ...claude.env(url), ...login });
  const program = await setUpProgram(t, { ...claude, env });
  const fleet = await watchFleet(t, program);
  const reason = async () => (await fleet.look()).attention_reason;

  const closed = await program.start({ args: ["--allowedTools", "Bash"] });
  (await closed.prompt(TASK)).reply(claude.shell(program.command.text));
  await program.command.started();
  closed.tmux("kill-pane", "-t", closed.pane);
  await closed.exited();
  await fleet.expect("a hang-up", { attention_reason: HUNG_UP });

  const headers = {
    "anthropic-ratelimit-unified-status": "rejected",
    "anthropic-ratelimit-unified-reset": Date.UTC(2099, 0, 15, 12) / 1000,
    "anthropic-ratelimit-unified-representative-claim": "five_hour",
  };
  const limit = { status: 429, type: "rate_limit_error", headers };
  program.model.fail(await (await program.start()).prompt("Go on"), "No more", limit);
  await eventually(async () => /limit/.test(await reason()));
  t.regex(await reason(), /usage limit reached; it resets on 2099-01-1\d at/);
});

test("the trust dialog needs input", async (t) => {
  const program = await setUpProgram(t, claude);
  const folder = program.box.repository("new-app");
  const fleet = await watchFleet(t, { ...program, folder });
  const agent = await program.start({ cwd: folder, ready: "Trust this folder" });
  await fleet.expect("the dialog", { status: "waiting", attention: "needs_input" }, GENEROUS);
  await agent.pressUntil(["Enter"], agent.exited(), 3000);
  await fleet.expect("a refusal", { status: "unknown", attention: null });
});
