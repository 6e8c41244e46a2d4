import test from "ava";
import { readFileSync } from "node:fs";
import { eventually } from "../support/sandbox.js";
import { setUpProgram } from "./support/agent.js";
import { converse, HUNG_UP } from "./support/conversation.js";
import { GENEROUS, watchFleet } from "./support/fleet.js";
import { copilot } from "./support/programs.js";

const OPEN_SESSIONS = "home/.copilot/open-sessions-state.json";

test("every event shows with no set-up", async (t) => {
  await converse(t, copilot, await setUpProgram(t, copilot), { suspends: true, showsTools: true });
});

test("the hooks report to the same session", async (t) => {
  const setUp = await setUpProgram(t, copilot);
  await setUp.installHooks();
  const fleet = await converse(t, copilot, setUp);

  t.is((await fleet.look()).agent_sessions.length, 1);
  const { tasks } = await fleet.host.showTaskHistory("app", { pageSize: 100 });
  t.true(tasks.some(({ message }) => message === "Fix the login form"));
});

test("the trust dialog, a retry, a background command, a second terminal and a hang-up", async (t) => {
  const setUp = await setUpProgram(t, { ...copilot, files: () => ({}) });
  const { command, model, start } = setUp;
  const fleet = await watchFleet(t, setUp);
  const impatient = await watchFleet(t, setUp, { stuck_after: "100ms" });
  const expect = (step, expected) => fleet.expect(step, expected, GENEROUS);

  const agent = await start({ args: ["--allow-all-tools"], ready: "Do you trust" });
  await expect("the dialog", { status: "waiting", attention: "needs_input" });
  await agent.pressUntil(["Enter"], agent.hides("Do you trust"), 3000);
  await expect("its answer", { status: "idle", attention: null });

  (await agent.prompt("Build it")).fail("Slow down", {
    status: 429,
    headers: { "retry-after": 1 },
  });
  await eventually(async () => /retrying/.test((await impatient.look()).attention_reason));
  const { tool, input } = copilot.shell(command.text);
  (await model.request()).reply({ tool, input: { ...input, mode: "async" } });
  (await model.request()).reply({ text: "Started." });
  await expect("a command outlives the turn", {
    attention_reason: "A command still runs in the background. Started.",
  });

  command.finish();
  (await model.request()).reply(copilot.ask("Which store?"));
  const asking = { attention: "needs_input", task: "Which store?" };
  await expect("a question", asking);
  const [{ id }] = (await fleet.look()).agent_sessions;
  const second = await start({ args: [`--resume=${id}`], ready: "Asking user" });
  const entry = () => JSON.parse(readFileSync(setUp.box.path(OPEN_SESSIONS), "utf8"))[id];
  await eventually(() => !entry().working);
  t.like(await fleet.look(), asking, "a second terminal");
  await second.kill();

  await agent.pressUntil(["Enter"], model.request());
  await expect("an answer", { status: "busy" });
  agent.tmux("kill-pane", "-t", agent.pane);
  await agent.exited();
  await expect("a hang-up", { attention_reason: HUNG_UP });
});

test("a headless run that exits at an error has failed", async (t) => {
  const setUp = await setUpProgram(t, copilot);
  const fleet = await watchFleet(t, setUp);
  const run = await setUp.start({ args: ["-p", "Write the docs"], ready: "" });
  setUp.model.fail(await setUp.model.request(), "out of credit");
  await run.exited();
  await fleet.expect("the exit", { status: "offline", attention: "failed" });
  t.regex((await fleet.look()).attention_reason, /out of credit/);
});
