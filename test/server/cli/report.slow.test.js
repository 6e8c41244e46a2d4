import { execFileSync } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { PROGRAM, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const RELEASED = JSON.parse(readFileSync(new URL("hooks-0.1.0.json", import.meta.url), "utf8"));
const SILENT = { stdout: "", stderr: "", exitCode: 0 };

async function setUp(t) {
  const box = sandbox(t);
  box.repository("app", { "src/index.js": "" });
  box.git("app", "worktree", "add", "../feat");
  const host = await box.host({ paths: ["app"] });
  const agent = async (name) => (await host.listAgents({ where: `name=${name}` })).agents[0];
  return { box, agent };
}

test("a report from a subfolder is silent, and belongs to that worktree alone", async (t) => {
  const { box, agent } = await setUp(t);
  t.deepEqual(
    await box.cli(["report", "Waiting", "--", "--force", "or", "not?"], { cwd: "feat/src" }),
    SILENT,
  );
  t.like(await agent("feat"), { status: "waiting", current_task: "--force or not?" });
  t.like(await agent("app"), { status: "unknown" });
});

test("an open stdin holds no report up", async (t) => {
  const { box, agent } = await setUp(t);
  for (const args of [["busy"], ["waiting", "--hook"]]) {
    t.deepEqual(await box.start(["report", ...args], { cwd: "app" }).ended, SILENT);
    t.is((await agent("app")).status, args[0]);
  }
});

test("a hook's input may come in parts, on a stdin that stays open", async (t) => {
  const { box, agent } = await setUp(t);
  const { child, ended } = box.start(["report", "waiting", "--hook"], { cwd: "app" });
  // More than a pipe holds, so the first write ends only once the command is reading.
  await new Promise((done) => child.stdin.write(`{"padding":"${"x".repeat(1_000_000)}",`, done));
  child.stdin.write('"message":"Which?"}');
  t.deepEqual(await ended, SILENT);
  t.like(await agent("app"), { status: "waiting", current_task: "Which?" });
});

test("whatever goes wrong is said on stderr, and exits 1 unless it is a hook", async (t) => {
  const box = sandbox(t);
  box.write(".", { "broken.yaml": "version: 7", file: "" });
  const cases = [
    [[], {}, /missing required argument/],
    [["sleepy"], {}, /'sleepy' is not one of busy, waiting, idle/],
    [["busy", "--hok"], {}, /nothing was reported: unknown option '--hok'/],
    [["busy", "--workspace", "nobody"], {}, /nothing was reported: .*'nobody' not found/],
    [["busy", "--config"], {}, /argument missing/],
    [["busy"], { FLEETMETA_CONFIG: "broken.yaml" }, /nothing was reported: .*broken\.yaml/],
    [["busy"], { XDG_STATE_HOME: box.path("file") }, /nothing was reported: ENOTDIR/],
  ];
  for (const [args, env, message] of cases) {
    const [plain, hook] = await Promise.all([
      box.cli(["report", ...args], { env }),
      box.cli(["report", "--hook", ...args], { env, stdin: "{}" }),
    ]);
    t.like(
      [plain, hook],
      [
        { stdout: "", exitCode: 1 },
        { stdout: "", exitCode: 0 },
      ],
    );
    for (const { stderr } of [plain, hook]) t.regex(stderr, message);
  }
  const { stdout } = await box.cli(["doctor"], { env: { XDG_STATE_HOME: box.path("file") } });
  t.regex(stdout, /reports.*none can be stored/);
});

test("a hook's input that is not understood leaves a trace, and never fails the agent", async (t) => {
  const { box, agent } = await setUp(t);
  const hook = (program, status, stdin) =>
    box.cli(["report", status, "--hook", "--program", program], { cwd: "app", stdin });
  const doctor = async () => (await box.cli(["doctor"], { cwd: "app" })).stdout;

  await hook("claude", "waiting", '{"session_id":"s","tool_name":"Bash"}');
  t.deepEqual(await hook("claude", "idle", '\uFEFF{"session_id":"s","message":null}\r\n'), SILENT);
  t.like(await agent("app"), { status: "idle" });
  t.notRegex(await doctor(), /^\S+ +reports/m);

  for (const [program, stdin, trace] of [
    ["copilot", '{"sessionId":"s"}', /no notification_type/],
    ["claude", '{"session_id":7}', /session_id in the hook's input is not a string/],
    ["claude", '{"prompt":"private', /input is cut off/],
  ]) {
    const { stdout, stderr, exitCode } = await hook(program, "waiting", stdin);
    t.deepEqual([stdout, exitCode], ["", 0]);
    for (const text of [stderr, await doctor()]) {
      t.regex(text.replace(/\s+/g, " "), trace);
      t.notRegex(text, /private/);
    }
  }
  t.like(await agent("app"), { status: "waiting" });
});

test("hooks that name no program follow a session from its prompt to its end", async (t) => {
  const { box, agent } = await setUp(t);
  symlinkSync(PROGRAM, `${box.write("bin", {})}/fleetmeta`);
  const env = {
    ...box.env,
    PATH: [box.path("bin"), dirname(process.execPath), box.env.PATH].join(delimiter),
  };

  /** Runs the hooks that match an event, with its input on stdin, and gives the outcome. */
  async function fire(event, subject, input) {
    const groups = RELEASED.hooks[event];
    const matching = groups.filter(
      ({ matcher }) => !matcher || matcher.split("|").includes(subject),
    );
    for (const { command } of matching.flatMap(({ hooks }) => hooks)) {
      const json = JSON.stringify({ hook_event_name: event, ...input });
      t.is(
        execFileSync("sh", ["-c", `${command} --hook`], { cwd: box.path("app"), env, input: json })
          .length,
        0,
      );
    }
    const { status, current_task: task } = await agent("app");
    return `${status}: ${task}`;
  }

  const prompt = `Fix the\nlogin form${"!".repeat(100)}`;
  const task = `Fix the login form${"!".repeat(41)}…`;
  t.is(await fire("UserPromptSubmit", undefined, { prompt }), `busy: ${task}`);
  t.is(
    await fire("Notification", "permission_prompt", { message: "May I run npm?" }),
    "waiting: May I run npm?",
  );
  t.is(await fire("PostToolUse", "Bash"), `busy: ${task}`);
  t.is(await fire("SessionStart", "compact"), `busy: ${task}`);
  const question = { tool_input: { questions: [{ question: "Which provider?" }] } };
  t.is(await fire("PreToolUse", "AskUserQuestion", question), "waiting: Which provider?");
  t.is(await fire("Stop"), `idle: ${task}`);
});
