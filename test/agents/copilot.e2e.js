import test from "ava";
import { setUpProgram } from "./support/agent.js";
import { converse } from "./support/conversation.js";
import { watchFleet } from "./support/fleet.js";
import { copilot } from "./support/programs.js";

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

test("a headless run that exits at an error has failed", async (t) => {
  const setUp = await setUpProgram(t, copilot);
  const fleet = await watchFleet(t, setUp);
  const run = await setUp.start({ args: ["-p", "Write the docs"], ready: "" });
  setUp.model.fail(await setUp.model.request(), "out of credit");
  await run.exited();
  await fleet.expect("the exit", { status: "offline", attention: "failed" });
  t.regex((await fleet.look()).attention_reason, /out of credit/);
});
