import test from "ava";
import { setUpProgram } from "./support/agent.js";
import { converse } from "./support/conversation.js";
import { watchFleet } from "./support/fleet.js";
import { gemini } from "./support/programs.js";

test("every event shows once the hooks are installed", async (t) => {
  const setUp = await setUpProgram(t, gemini);
  await setUp.installHooks();
  await converse(t, gemini, setUp, { showsTools: true });
});

test("Gemini CLI's trust dialog and its retries show", async (t) => {
  const files = gemini.files();
  delete files[".gemini/settings.json"].security.folderTrust;
  const setUp = await setUpProgram(t, { ...gemini, files: () => files });
  await setUp.installHooks();
  const fleet = await watchFleet(t, setUp, { stuck_after: "100ms" });
  const expect = (step, expected) => fleet.expect(step, expected, { within: 60_000 });

  const agent = await setUp.start({ ready: "Do you trust" });
  await expect("the dialog", { status: "waiting", attention: "needs_input" });
  await agent.pressUntil(["Enter"], agent.shows("is restarting"), 3000);
  await agent.shows(/is restarting[^]*Type your message/);
  await expect("its answer", { status: "idle", attention: null });

  (await agent.prompt("Build it")).fail("Overloaded", { status: 503 });
  await setUp.model.request();
  t.regex((await fleet.look()).attention_reason, /retrying/);
});
