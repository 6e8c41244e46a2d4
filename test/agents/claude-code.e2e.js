import test from "ava";
import { readFileSync } from "node:fs";
import { eventually } from "../support/sandbox.js";
import { setUpProgram } from "./support/agent.js";
import { watchFleet } from "./support/fleet.js";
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
    eventually(() =>
      readFileSync(box.path(`home/.claude/sessions/${agent.pid}.json`), "utf8").includes(
        `"status":"${status}"`,
      ),
    );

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
  await fleet.expect("a move", { status: "busy", task: "Move out" }, { name: "inner" });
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
