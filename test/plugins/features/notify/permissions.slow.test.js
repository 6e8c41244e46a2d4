// What leaves the machine when an agent asks for permission.
import { readFileSync } from "node:fs";
import { messageAbout } from "../../../../dist/plugins/features/notify/message.js";
import { configure } from "../../../support/configure.js";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";
import { webhook } from "./support.js";

/** No pattern can tell that it is a secret. */
const SECRET = "swordfish";
const command = `deploy ${SECRET} ${"--flag ".repeat(100)}${SECRET}`;
const request = { hook_event_name: "PermissionRequest", session_id: "s" };
const notification = { hook_event_name: "Notification", session_id: "s", sessionId: "s" };
const gemini = { ...notification, notification_type: "ToolPermission" };
const copilot = { ...notification, notification_type: "permission_prompt" };

const PROMPTS = [
  ["claude", { ...request, tool_name: "Bash", tool_input: { command } }, "run: deploy"],
  ["claude", { ...request, tool_name: "WebFetch", tool_input: { url: SECRET } }, "use WebFetch"],
  ["codex", { ...request, tool_name: "Bash", tool_input: { command } }, "run: deploy"],
  ["gemini", { ...gemini, details: { command } }, "run: deploy"],
  ["gemini", { ...gemini, message: `Fetch ${SECRET}`, details: { type: "info" } }, "proceed"],
  ["copilot", { ...copilot, message: `Run command: ${command}` }, "run: deploy"],
  ["copilot", { ...copilot, message: `Fetch ${SECRET}` }, "proceed"],
];

test("a webhook gets no argument of any program's prompt, and a local program gets them", async (t) => {
  const [box, hook] = [sandbox(t), await webhook(t)];
  const when = "attention=needs_input";
  const formats = ["json", "text", "slack"];
  const notify = [
    ...formats.map((format) => ({ when, url: `${hook.url}/${format}`, format })),
    { when, run: ["sh", "-c", `cat >>${box.path("told")}`] },
  ];
  box.write(".", { told: "" });
  for (const [index, [program, input]] of PROMPTS.entries()) {
    const [cwd, id] = [box.write(`work/${index}`, {}), `session-${index}`];
    const stdin = JSON.stringify({ ...input, session_id: id, sessionId: id });
    await box.cli(["report", "waiting", "--hook", "--program", program], { cwd, stdin });
  }
  configure(box, { workspaces: [box.path("work/*")], notify });
  await box.serve();
  await hook.request(formats.length);

  t.false(hook.bodies().join().includes(SECRET));
  const { agents } = JSON.parse(hook.requests.find(({ url }) => url.endsWith("json")).body);
  t.deepEqual(
    agents.map(({ current_task, metadata }) => [current_task, metadata.attention_reason]),
    PROMPTS.map(([, , words]) => [`Permission to ${words}`, `Permission to ${words}`]),
  );
  t.true(await eventually(() => readFileSync(box.path("told"), "utf8").includes(SECRET)));
});

test("only a plain word in the program's place is taken for its name", (t) => {
  const cases = {
    "Permission to run: ./bin/deploy x": "Permission to run: deploy",
    "Permission to run: cd app && A=1 B='x y' C=\"x y\" npm test": "Permission to run: npm",
    "Permission to run: A=x\\ y npm test": "Permission to run a command",
    "Permission to run: A=$(echo x y) npm test": "Permission to run a command",
    "Permission to run: A='x y z…": "Permission to run a command",
    "Permission to run: # x y": "Permission to run a command",
    "The agent failed (Permission to run: ls x)": "The agent failed (Permission to run: ls",
    "Which port: 80 or 443?": "Which port: 80 or 443?",
  };
  for (const [attention_reason, expected] of Object.entries(cases)) {
    const agent = { name: "a", metadata: { attention_reason } };
    t.is(messageAbout({ when: "attention=failed" }, [agent]).reason, expected);
  }
});
