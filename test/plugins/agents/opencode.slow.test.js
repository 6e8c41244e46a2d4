import { eventually, PROGRAM } from "../../support/sandbox.js";
import { test } from "../../support/test.js";
import { replay, summary } from "./replay.js";

const TASK = "Fix the login form";

test("the installed plugin turns opencode's events into reports", async (t) => {
  const { box, at, state } = replay(t, "opencode");
  box.env.XDG_CONFIG_HOME = box.path("config");
  box.write(".", { "package.json": '{ "type": "module" }' });
  box.program("fleetmeta", `exec "${process.execPath}" "${PROGRAM}" "$@"`);
  await box.cli(["init", "hooks", "opencode", "--install"]);
  // The plugin runs in this process, and passes its environment on.
  process.env = box.env;
  const { Fleetmeta } = await import(box.path("config/opencode/plugins/fleetmeta.js"));
  const plugin = await Fleetmeta({ directory: box.path("app") });

  const send = (event) =>
    event.type === "chat.message"
      ? plugin[event.type](event.input, event.output)
      : plugin.event({ event });

  async function expect(expected) {
    await eventually(async () => summary(await state()) === expected).catch(() => {});
    t.is(summary(await state()), expected);
  }

  let sent = 0;
  async function advance(moment) {
    const { lines } = at(moment);
    for (; sent < lines.length; sent++) await send(JSON.parse(lines[sent]));
  }

  await advance("busy");
  await expect(`busy: ${TASK}`);

  const parentID = JSON.parse(at("busy").lines[0]).properties.sessionID;
  const sessionID = "subagent";
  const fromSubagent = (type, more) => send({ type, properties: { sessionID, ...more } });
  await fromSubagent("session.created", { info: { parentID } });
  await plugin["chat.message"]({ sessionID }, { parts: [{ type: "text", text: "Read it all" }] });
  await fromSubagent("permission.asked", { id: "1", permission: "edit", patterns: ["a.js"] });
  await expect("waiting: Permission to use edit: a.js");
  await fromSubagent("permission.replied", { requestID: "1" });
  await fromSubagent("session.status", { status: { type: "idle" } });
  await expect(`busy: ${TASK}`);

  for (const [moment, expected] of Object.entries({
    permission: "waiting: Permission to run: sleep 3; touch made.txt",
    approved: `busy: ${TASK}`,
    question: "waiting: Which store?",
    idle: `idle: ${TASK}`,
    error: "idle, failed: Write the docs",
    esc: "idle: Review the code",
  })) {
    await advance(moment);
    await expect(expected);
  }
  t.like((await state()).sessions, [{ program: "opencode", id: parentID, pid: process.pid }]);
});
