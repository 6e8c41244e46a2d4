import test from "ava";
import { PROGRAM } from "../support/sandbox.js";
import { setUpProgram } from "./support/agent.js";
import { converse } from "./support/conversation.js";
import { watchFleet } from "./support/fleet.js";
import { codex } from "./support/programs.js";

const GENEROUS = { within: 20_000 };

test("every event shows with no set-up", async (t) => {
  const setUp = await setUpProgram(t, codex);
  await converse(t, codex, setUp, { crash: () => codex.stop(setUp.box.env.HOME) });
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
  request.reply({ tool: "exec_command", input: { cmd, yield_time_ms: 30_000 } });
  const { body } = await setUp.model.request();
  t.regex(JSON.parse(body).input.at(-1).output, /SEEN busy: codex may be running, but its process/);
});
