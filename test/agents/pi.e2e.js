import { readdirSync } from "node:fs";
import test from "ava";
import { setUpProgram } from "./support/agent.js";
import { converse, retryAndAsk } from "./support/conversation.js";
import { GENEROUS, watchFleet } from "./support/fleet.js";
import { pi } from "./support/programs.js";

test("pi: every event shows once the extension is installed", async (t) => {
  const setUp = await setUpProgram(t, pi);
  await setUp.installHooks();
  await converse(t, pi, setUp);
});

test("pi: a retry, a question in prose, quitting, and resuming from another folder", async (t) => {
  const setUp = await setUpProgram(t, pi);
  await setUp.installHooks();
  const fleet = await watchFleet(t, setUp);
  const agent = await setUp.start();
  await fleet.expect("its start", { status: "idle", attention: null }, GENEROUS);
  const { id, resumeCommand } = await retryAndAsk(t, pi, setUp, { agent, fleet });
  t.is(resumeCommand, `pi --session '${id}'`);

  await agent.pressUntil(["C-d"], agent.exited());
  await fleet.expect("quitting", { status: "offline", attention: null });

  const resumed = await setUp.start({ args: ["--session", id] });
  await fleet.expect("resuming", { status: "idle", task: "Fix the login form" }, GENEROUS);
  t.like((await fleet.look()).agent_sessions, { length: 1, 0: { id, pid: resumed.pid } });
  await resumed.pressUntil(["C-d"], resumed.exited());

  const sessions = setUp.box.path("home/.pi/agent/sessions");
  const file = readdirSync(sessions, { recursive: true }).find((name) => name.includes(id));
  await setUp.start({
    cwd: setUp.box.write("other", {}),
    args: ["--session", `${sessions}/${file}`],
  });
  await fleet.expect("pi moves to the session's folder", { status: "idle" }, GENEROUS);
});

test("pi: a headless run that ends in an error has failed", async (t) => {
  const setUp = await setUpProgram(t, pi);
  await setUp.installHooks();
  const fleet = await watchFleet(t, setUp);
  const agent = await setUp.start({ args: ["-p", "Write the docs"], ready: "" });
  (await setUp.model.request()).fail("out of credit");
  await agent.exited();
  await fleet.expect("its exit", {
    status: "offline",
    task: "Write the docs",
    attention: "failed",
  });
});
