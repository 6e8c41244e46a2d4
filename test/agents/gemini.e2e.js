import test from "ava";
import { setUpProgram } from "./support/agent.js";
import { converse } from "./support/conversation.js";
import { gemini } from "./support/programs.js";

test("every event shows once the hooks are installed", async (t) => {
  const setUp = await setUpProgram(t, gemini);
  await setUp.installHooks();
  await converse(t, gemini, setUp, { showsTools: true });
});
