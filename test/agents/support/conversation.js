import { runStatusProvider } from "../../../dist/server/testing/index.js";
import { eventually } from "../../support/sandbox.js";
import { GENEROUS, watchFleet } from "./fleet.js";

export const HUNG_UP = "The agent failed (it exited in mid-turn); look into it, and resume it";

/**
 * Takes a program through every kind of event, and checks the status after each. `crash` kills
 * whatever runs its turns. `suspends` is for a program whose turn Ctrl-Z stops, and `showsTools` for
 * one that shows whether it waits for a tool or for the model.
 */
export async function converse(t, program, setUp, options = {}) {
  const { crash, suspends, showsTools } = options;
  const { command, model } = setUp;
  const fleet = await watchFleet(t, setUp);
  const expect = (step, expected) => fleet.expect(step, expected, GENEROUS);
  const impatient = await watchFleet(t, setUp, { stuck_after: "100ms" });
  const agent = await setUp.start({ asJob: suspends });
  const task = "Fix the login form";

  let request = await agent.prompt(task);
  await expect("a prompt", { status: "busy", task, agent_program: program.name, attention: null });
  await agent.expectAttach();

  if (showsTools) await impatient.expect("silence", { attention: "stuck" }, GENEROUS);

  request.reply(program.shell(command.text));
  await agent.shows(program.permissionPrompt);
  await expect("a permission prompt", {
    status: "waiting",
    task: `Permission to run: ${command.text}`,
    attention: "needs_input",
  });
  const approval = fleet.host.waitForAgents("status=busy", { timeoutMs: 60_000 });
  await agent.pressUntil(["Enter"], command.started());
  t.false((await approval).timed_out, "a waiting client hears of the approval");
  await expect("an approved command runs", { status: "busy", task });
  t.is((await impatient.look()).attention, null, "a long tool call is not stuck");
  command.finish();

  request = await model.request();
  if (program.ask) {
    request.reply(program.ask("Which store?"));
    await agent.shows("SQLite");
    await expect("a question", { status: "waiting", task: "Which store?" });
    request = await agent.pressUntil(["Enter"], model.request());
    await expect("an answer", { status: "busy", task });
  }

  request.reply({ text: "Done. Shall I add tests?" });
  await expect("the end of a turn", {
    status: "idle",
    task,
    agent_last_message: "Done. Shall I add tests?",
    attention: "needs_input",
  });

  (await agent.prompt("no thanks")).reply({ text: "I left `a ? b : c?`" });
  await expect("a finished turn", {
    attention: "finished",
    attention_reason: "I left `a ? b : c?`",
  });
  await fleet.markSeen();
  await expect("it is seen", { status: "idle", attention: null });

  request = await agent.prompt("yes please");
  await expect("a reply of yes", { status: "busy", task });
  request.reply(program.shell("touch tests.js"));
  await agent.shows(program.permissionPrompt);
  await expect("another permission prompt", { task: "Permission to run: touch tests.js" });
  await agent.pressUntil(["Escape"], agent.hides(program.permissionPrompt), 3000);
  await expect("a denial", { status: "idle", task, attention: null });

  request = await agent.prompt("Review the code");
  request.startStreaming();
  await expect("the model streams", { status: "busy" });
  await agent.interrupt(request);
  await expect("Esc", { status: "idle", attention: null });
  if (program.restored) await agent.discard(program.restored("Review the code"));

  const recover = model.fail(await agent.prompt("Write the docs"), "out of credit");
  await agent.shows("out of credit");
  await expect("an error", {
    status: "idle",
    task: "Write the docs",
    agent_last_message: /out of credit/,
    attention: "failed",
    attention_reason: /out of credit/,
  });
  recover();

  await agent.prompt("Tidy up");
  await expect("a prompt after an error", { status: "busy", attention: null });
  if (suspends) await suspend(agent, expect);
  await (crash ?? agent.kill)(agent);
  await expect("a crash", { status: "offline", attention: "failed" });
  return fleet;
}

/**
 * Takes a program whose plugin keeps a journal through a retry, a tool and a question in prose,
 * and leaves it idle. Returns its session.
 */
export async function retryAndAsk(t, program, { box, command, model }, { agent, fleet }) {
  const session = async () =>
    (await runStatusProvider(program.name, { sandbox: box, folder: "app" })).sessions?.[0];
  const phase = (expected) => eventually(async () => (await session())?.phase === expected);

  const request = await agent.prompt("Fix the login form");
  await phase("model");
  request.fail("Overloaded", { status: 503 });
  const retried = await model.request();
  t.like(await session(), { status: "busy", phase: "retry" });

  retried.reply(program.shell(command.text));
  await agent.shows(program.permissionPrompt);
  await agent.pressUntil(["Enter"], command.started());
  await phase("tool");
  command.finish();

  const text = `${"That part is done. ".repeat(60)}\n\nShall I add tests?`;
  (await model.request()).reply({ text });
  await agent.shows("Shall I add tests?");
  await fleet.expect("a question in prose", { status: "idle", attention: "needs_input" }, GENEROUS);
  t.like(await session(), { question: "Shall I add tests?", pid: agent.pid });
  return session();
}

/** Stops a busy agent with Ctrl-Z, and brings it back. */
export async function suspend(agent, expect) {
  agent.press("C-z");
  await agent.shows(/Stopped/);
  await expect("Ctrl-Z", { status: "busy", attention: "stuck" });
  agent.press("Enter");
  await expect("fg", { status: "busy", attention: null });
}
