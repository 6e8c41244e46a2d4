import test from "ava";
import { setUpProgram } from "./support/agent.js";
import { converse, retryAndAsk } from "./support/conversation.js";
import { GENEROUS, watchFleet } from "./support/fleet.js";
import { opencode, opencode2 } from "./support/programs.js";

for (const [title, program] of Object.entries({
  "opencode 1": opencode,
  "opencode 2": opencode2,
})) {
  test(`${title}: every event shows once the plugin is installed`, async (t) => {
    const setUp = await setUpProgram(t, program);
    await setUp.installHooks();
    // A terminal that is left would start another service.
    const crash = (agent) => agent.kill().then(() => program.stop?.(setUp.box.env.HOME));
    await converse(t, program, setUp, { crash });
  });

  test(`${title}: a retry, a question in prose, quitting and resuming`, async (t) => {
    const setUp = await setUpProgram(t, program);
    await setUp.installHooks();
    const fleet = await watchFleet(t, setUp);
    const expect = (step, expected) => fleet.expect(step, expected, GENEROUS);
    const agent = await setUp.start();
    const { id, resumeCommand } = await retryAndAsk(t, program, setUp, { agent, fleet });
    t.is(resumeCommand, `opencode --session '${id}'`);

    await agent.pressUntil(["C-c"], agent.exited());
    await fleet.expect("quitting", { status: "offline", attention: null });

    const resumed = await setUp.start({ args: ["--session", id], ready: "Shall I add tests?" });
    const request = await resumed.prompt("Add the tests");
    await expect("a prompt after resuming", { status: "busy", task: "Add the tests" });
    request.reply({ text: "They pass." });
    await resumed.shows("They pass.");
    await expect("a finished turn", { status: "idle", attention: "finished" });
    t.like((await fleet.look()).agent_sessions, { length: 1, 0: { id, pid: resumed.pid } });
    if (program !== opencode2) return;

    const worktree = setUp.box.path("feature");
    setUp.box.git("app", "worktree", "add", worktree);
    await resumed.type(`/cd ${worktree}`);
    const moved = fleet.host.waitForAgents("name=feature,status=idle", { timeoutMs: 60_000 });
    t.false((await resumed.pressUntil(["Enter"], moved)).timed_out, "it moves with /cd");
    await fleet.expect("the folder that it left", { status: "unknown" });
  });
}
