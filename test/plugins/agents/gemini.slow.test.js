import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "../../support/test.js";
import { checkMoments, HUGE_LINE, linesOf, readRecord, replay, summary, toLog } from "./replay.js";

const TASK = "Fix the login form";
const CHAT = "tmp/app/chats/session-2026-12-25T16-40-1e40c37e.jsonl";

async function setUp(t) {
  const { box, at, state } = replay(t, "gemini");
  box.env.GEMINI_CLI_HOME = box.path("moved");
  await box.cli(["init", "hooks", "gemini", "--install"]);
  const { hooks } = JSON.parse(readFileSync(box.path("moved/.gemini/settings.json"), "utf8"));

  /** Runs the installed hooks that match an input. */
  async function fire(stdin) {
    const { hook_event_name: event, tool_name: tool } = JSON.parse(stdin);
    for (const group of hooks[event].filter(({ matcher = tool }) => matcher === tool)) {
      await box.cli(group.hooks[0].command.split(" ").slice(1), { cwd: "app", stdin });
    }
  }

  const writeChat = (text) =>
    box.write("moved/.gemini", { [CHAT]: text, "tmp/app/.project_root": box.path("app") });
  const stamp = (line) =>
    line.replace(/"timestamp":"[^"]*"/, `"timestamp":"${new Date().toISOString()}"`);

  const inputs = linesOf(readRecord("gemini-hooks.jsonl"));
  const chat = [];
  let fired = 0;

  /** Goes on to a moment. Gemini CLI logs an error before it runs its hook. */
  async function advance(moment) {
    const { lines, hooks: count } = at(moment);
    function log() {
      chat.push(...lines.slice(chat.length).map(stamp));
      writeChat(toLog(chat));
    }
    for (; fired < count; fired++) {
      if (inputs[fired].includes('"AfterAgent"')) log();
      await fire(inputs[fired]);
    }
    log();
  }
  return { box, at, state, advance, writeChat, hooks };
}

test("hooks give the status, and the chat adds denial, Esc and errors", async (t) => {
  const { state, advance } = await setUp(t);
  await checkMoments(t, advance, state, {
    busy: `busy: ${TASK}`,
    permission: "waiting: Permission to run: sleep 3; touch made.txt",
    question: "waiting: Which store?",
    answered: `busy: ${TASK}`,
    idle: `idle: ${TASK}`,
    denied: `idle: ${TASK}`,
    error: "idle, failed: Write the docs",
    esc: "idle: Review the code",
  });
});

test("requests that follow each other are retries, and so is the dialog after the last", async (t) => {
  const { box, at, state, advance, writeChat, hooks } = await setUp(t);
  await advance("busy");
  const { sessionId } = JSON.parse(at("busy").lines[0]);
  const env = { ...box.env, GEMINI_SESSION_ID: sessionId };
  const request = () => execSync(hooks.BeforeModel[0].hooks[0].command, { env, input: "{}" });
  const phase = async () => (await state()).sessions[0].phase;
  request();
  t.is(await phase(), "model");
  request();
  t.is(await phase(), "retry");

  const longAgo = Math.floor(Date.now() / 1000) - 600;
  const time = `"timestamp":"${new Date(longAgo * 1000).toISOString()}"`;
  writeChat(toLog(at("busy").lines).replace(/"timestamp":"[^"]*"/g, time));
  for (const [count, expected] of [
    [9, "model"],
    [10, "retry"],
  ]) {
    box.write("moved/.gemini/fleetmeta", {
      [`${sessionId}.requests`]: `${longAgo}\n`.repeat(count),
    });
    t.is(await phase(), expected);
  }
});

test("a chat alone gives no status, and a damaged one leaves it to the hooks", async (t) => {
  const { at, state, advance, writeChat } = await setUp(t);
  const cancelled = toLog(at("esc").lines.slice(0, -3));
  writeChat(cancelled);
  t.is(summary(await state()), "unknown");

  await advance("busy");
  const busy = toLog(at("busy").lines);
  for (const text of [`${busy}{"type":"info","con`, `${busy}${HUGE_LINE}\n`, '{"version":2}\n']) {
    writeChat(text);
    t.is(summary(await state()), `busy: ${TASK}`);
  }
  t.regex((await state()).notUnderstood.join(), /not a chat/);
});
