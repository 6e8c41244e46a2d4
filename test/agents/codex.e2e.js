import test from "ava";
import { PROGRAM } from "../support/sandbox.js";
import { setUpProgram } from "./support/agent.js";
import { converse } from "./support/conversation.js";
import { GENEROUS, watchFleet } from "./support/fleet.js";
import { codex } from "./support/programs.js";

test("every event shows with no set-up", async (t) => {
  const setUp = await setUpProgram(t, codex);
  await converse(t, codex, setUp, {
    showsTools: true,
    crash: () => codex.stop(setUp.box.env.HOME),
  });
});

test("without the daemon, a permission prompt is unknown, and hooks show it", async (t) => {
  const setUp = await setUpProgram(t, codex);
  const fleet = await watchFleet(t, setUp);
  const { command } = setUp;

  async function reachPermissionPrompt(agent) {
    const request = await agent.prompt("Build it");
    await fleet.expect("a prompt", { status: "busy", task: "Build it" }, GENEROUS);
    request.reply(codex.shell(command.text));
    await agent.shows(codex.permissionPrompt);
  }

  const plain = await setUp.start({ args: ["--no-daemon"] });
  await reachPermissionPrompt(plain);
  await fleet.expect("no hooks", { status: "unknown" }, GENEROUS);
  await plain.kill();
  await fleet.expect("a crash", { status: "offline", attention: "failed" }, GENEROUS);

  await setUp.installHooks();
  const hooked = await setUp.start({ args: ["--no-daemon", "--dangerously-bypass-hook-trust"] });
  await reachPermissionPrompt(hooked);
  const task = `Permission to run: ${command.text}`;
  await fleet.expect("hooks", { status: "waiting", task }, GENEROUS);
  await hooked.pressUntil(["Enter"], command.started());
  command.finish();
  const request = await setUp.model.request();
  await fleet.expect("the command has ended", { status: "busy", task: "Build it" }, GENEROUS);
  request.reply({ text: "Built." });
  await fleet.expect("the end", { status: "idle", agent_last_message: "Built." }, GENEROUS);
});

test("from inside its sandbox, a thread has not crashed", async (t) => {
  const setUp = await setUpProgram(t, codex);
  const agent = await setUp.start();
  // Codex runs a login shell, which sets its own PATH.
  const cmd = `${process.execPath} ${PROGRAM} list --format 'SEEN {{ status }}: {{ status_detail }}'`;
  const request = await agent.prompt("Look at the fleet");
  request.reply(codex.shell(cmd, "use_default"));
  const { body } = await setUp.model.request();
  t.regex(
    JSON.stringify(JSON.parse(body).input.at(-1).output),
    /SEEN busy: codex may be running, but its process/,
  );
});

test("a question, a rewind, a move and a usage limit all show", async (t) => {
  const setUp = await setUpProgram(t, codex);
  const { box, model } = setUp;
  const inner = box.path("inner");
  box.git("app", "worktree", "add", inner);
  const fleet = await watchFleet(t, setUp);
  const expect = (step, expected, name) => fleet.expect(step, expected, { ...GENEROUS, name });
  const agent = await setUp.start();
  const task = "Pick a store";

  (await agent.prompt(task)).reply(codex.askLater("Which store?"));
  let request = await model.request();
  const asking = { status: "waiting", task: "Which store?", attention: "needs_input" };
  await expect("a question beside the turn", asking);
  request.reply({ text: "I will wait." });
  // The message is recorded before the turn's end, which is what can be marked as seen.
  await agent.shows(/I will wait\.\s+Worked for/);
  await expect("it outlives the turn", { ...asking, agent_last_message: "I will wait." });
  await fleet.markSeen();
  await expect("it is seen", { status: "idle", task, attention: null });

  const reset = { "x-codex-primary-reset-at": Date.UTC(2099, 0, 15, 12) / 1000 };
  const headers = {
    ...reset,
    "x-codex-primary-used-percent": 100,
    "x-codex-primary-window-minutes": 300,
  };
  const limit = { status: 429, type: "usage_limit_reached", code: null, headers };
  const recover = model.fail(await agent.prompt("Use it up"), "No more", limit);
  await expect("a usage limit", {
    status: "idle",
    attention: "failed",
    attention_reason: /usage limit reached; it resets on 2099-01-1\d at/,
  });
  recover();

  // A third Esc would leave the rewind.
  await agent.shows("hit your usage limit");
  await agent.pressUntil(["Escape"], agent.shows("esc again"), 20_000);
  await agent.pressUntil(["Escape"], agent.shows("↵ rewind"), 20_000);
  await agent.pressUntil(["Enter"], agent.shows("Conversation reverted"), 20_000);
  await expect("a rewind", { status: "idle", attention: null });
  await agent.discard("Use it up");
  request = await agent.prompt("Start again");
  await expect("a turn after it", { status: "busy", task: "Start again" });
  request.reply({ text: "Started." });
  await expect("its end", { attention: "finished" });

  // Typing before the turn's end is drawn can complete the slash to another command.
  await agent.shows(/Started\.\s+Worked for/);
  await agent.type("/cd ");
  await agent.type(`${inner} `);
  await agent.pressUntil(["Enter"], expect("/cd", { status: "idle" }, "inner"), 2000);
  await expect("the folder that it left", { status: "unknown", attention: null });
});

test("a plan needs input until it is taken up", async (t) => {
  const setUp = await setUpProgram(t, codex);
  const fleet = await watchFleet(t, setUp);
  const agent = await setUp.start();
  // The start of a thread puts the mode back, so it is changed only after a first turn.
  (await agent.prompt("Hello")).reply({ text: "Ready to plan." });
  await agent.shows("Ready to plan.");
  await fleet.expect("the first turn", { status: "idle" }, GENEROUS);
  await agent.pressUntil(["BTab"], agent.shows("Plan mode"), 20_000);
  (await agent.prompt("Plan it")).reply({ text: "<proposed_plan>\n1. Test.\n</proposed_plan>" });
  await agent.shows("Implement this plan?");
  await fleet.expect(
    "a plan",
    { attention: "needs_input", task: "Implement this plan?" },
    GENEROUS,
  );
  await agent.pressUntil(["2"], setUp.model.request(), 20_000);
  await fleet.expect("it is implemented afresh", { status: "busy", attention: null }, GENEROUS);
});

test("the trust dialog and a failed headless run show", async (t) => {
  const setUp = await setUpProgram(t, codex);
  const folder = setUp.box.repository("new-app");
  const untrusted = await watchFleet(t, { ...setUp, folder });
  const agent = await setUp.start({ cwd: folder, ready: "Trust this folder" });
  await untrusted.expect("the dialog", { status: "waiting", attention: "needs_input" }, GENEROUS);
  await agent.pressUntil(["Enter"], agent.hides("Trust this folder"), 3000);
  await untrusted.expect("its answer", { attention: null }, GENEROUS);

  const fleet = await watchFleet(t, setUp);
  const run = await setUp.start({ args: ["exec", "Write the docs"], ready: "" });
  setUp.model.fail(await setUp.model.request(), "out of credit");
  await run.exited();
  await fleet.expect("the exit", { status: "offline", attention: "failed" });
  t.regex((await fleet.look()).attention_reason, /out of credit/);
});
