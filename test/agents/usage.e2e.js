// Compares token totals with those of ccusage, on real programs' records and on each known trap.
import test from "ava";
import { execFile } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { promisify } from "node:util";
import { eventually, PROGRAM, sandbox, valuesOf } from "../support/sandbox.js";
import { ccusageTotals, TRAPS, writeTrap } from "../support/usage-records.js";
import { setUpProgram } from "./support/agent.js";
import {
  CCUSAGE,
  NODE_FOLDER,
  claude,
  codex,
  copilot,
  gemini,
  opencode,
  opencode2,
  pi,
} from "./support/programs.js";
import { TOKENS } from "./support/wire-formats.js";

const FIELDS = ["input", "output", "cache_read", "cache_write"].map((it) => `usage_${it}_tokens`);
const SESSION = "11111111-1111-4111-8111-111111111111";
const SUBTASK = { description: "Look", prompt: "Look around" };

const firstThread = (home) =>
  readdirSync(`${home}/.codex/sessions`, { recursive: true })
    .find((it) => it.endsWith(".jsonl"))
    .slice(-42, -6);

/** Each program's runs without a terminal, and the tool that the model calls first. */
const CONVERSATIONS = [
  [
    claude,
    {
      tool: "Agent",
      input: { ...SUBTASK, subagent_type: "general-purpose", run_in_background: false },
    },
    () => ["-p", "one", "--session-id", SESSION],
    () => ["-p", "two", "--resume", SESSION, "--fork-session"],
  ],
  [
    codex,
    { tool: "exec_command", input: { cmd: "true" } },
    () => ["exec", "one"],
    () => ["exec", "resume", "--last", "two"],
    (home) => ["exec", "fork", firstThread(home), "three"],
  ],
  [
    copilot,
    { tool: "task", input: { ...SUBTASK, agent_type: "explore", name: "look" } },
    () => ["-p", "one", "--allow-all-tools"],
    () => ["--continue", "-p", "two", "--allow-all-tools"],
  ],
  [
    gemini,
    { tool: "list_directory", input: { dir_path: "." } },
    () => ["-p", "one"],
    () => ["--resume", "latest", "-p", "two"],
  ],
  [pi, pi.ask("build.sh"), () => ["-p", "one"], () => ["--continue", "-p", "two"]],
];

/** Where ccusage is wrong: why, and what it gives. */
const MISCOUNTS = {
  // The scripted model, like some gateways, gives no request ids.
  claude: { why: "counts the two copied replies again", gives: [600, 300, 12_000, 0] },
  codex: { why: "leaves out the fork's own request", gives: [300, 150, 6000, 0] },
  opencode: { why: "counts the fork's two copied replies again", gives: [500, 250, 10_000, 0] },
  "copied history without request ids": { why: "counts the copy", gives: [30, 150, 3000, 600] },
  "a compaction that has only the newer record": { why: "misses it", gives: [100, 50, 1000, 0] },
};

async function ownTotals(box) {
  const host = await box.host({ paths: ["app"] });
  const values = valuesOf(await host.getMetadata("app", { fields: FIELDS }));
  return FIELDS.map((name) => values[name]);
}

for (const [program, call, ...runs] of CONVERSATIONS) {
  test(`${program.name}: each request that the model served counts once`, async (t) => {
    const { box, folder, model } = await setUpProgram(t, program);
    const env = { ...box.env, ...program.env(model.url), TMPDIR: box.path("tmp") };
    let served = 0;
    model.answerAll(() => (served++ === 0 ? call : { text: "Done." }));
    for (const argumentsIn of runs) {
      const running = promisify(execFile)(program.path, argumentsIn(env.HOME), {
        cwd: folder,
        env,
      });
      running.child.stdin.end();
      await running;
    }
    const right = [TOKENS.input, TOKENS.output, TOKENS.cacheRead, 0].map((each) => each * served);
    t.true(served > runs.length);
    t.deepEqual(await ownTotals(box), right);
    t.deepEqual(ccusageTotals(CCUSAGE, box, program.name), MISCOUNTS[program.name]?.gives ?? right);
  });
}

for (const [title, program] of Object.entries({
  "opencode 1": opencode,
  "opencode 2": opencode2,
})) {
  test(`${title}: its database and its plugin's journal count each request once`, async (t) => {
    const { box, folder, model, installHooks } = await setUpProgram(t, program);
    await installHooks();
    const env = { ...box.env, ...program.env(model.url), TMPDIR: box.path("tmp") };
    let served = 0;
    const call = { tool: "glob", input: { pattern: "*.sh" } };
    model.answerAll(() => (served++ === 0 ? call : { text: "Done." }));
    const run = (path, ...args) => {
      const running = promisify(execFile)(path, args, { cwd: folder, env });
      running.child.stdin.end();
      return running;
    };
    await run(program.path, "run", "one");
    await run(program.path, "run", "--continue", "--fork", "two");
    program.stop?.(env.HOME);

    // The programs' Node can read a database.
    async function totals() {
      const { stdout } = await run(`${NODE_FOLDER}/node`, PROGRAM, "usage", "--json");
      const { total } = JSON.parse(stdout);
      return FIELDS.map((name) => total[name.replace("usage_", "")]);
    }
    const right = [TOKENS.input, TOKENS.output, TOKENS.cacheRead, 0].map((each) => each * served);
    t.is(served, 3);
    t.deepEqual(await totals(), right);
    t.deepEqual(ccusageTotals(CCUSAGE, box, "opencode"), MISCOUNTS.opencode.gives);
    rmSync(`${env.HOME}/.local/share/opencode/opencode.db`);
    t.deepEqual(await totals(), right);
  });
}

test("claude: the status line gives the context's size, and the user's own still shows", async (t) => {
  const { box, start } = await setUpProgram(t, claude);
  const statusLine = { type: "command", command: "grep -q session_id && echo My own line" };
  const settings = { ...claude.files()[".claude/settings.json"], statusLine };
  box.write("home/.claude", { "settings.json": JSON.stringify(settings) });
  await box.cli(["init", "hooks", "claude", "--install", "--status-line"]);
  const agent = await start({ ready: "My own line" });
  (await agent.prompt("Fix the login form")).reply({ text: "It is fixed." });
  await agent.shows("It is fixed.");

  const host = await box.host({ paths: ["app"] });
  const fields = ["context_tokens", "context_percent"];
  const { context_tokens: tokens } = await eventually(async () => {
    const values = valuesOf(await host.getMetadata("app", { fields }));
    return typeof values.context_percent === "number" && values;
  });
  t.is(tokens, TOKENS.input + TOKENS.cacheRead);
});

for (const [program, traps] of Object.entries(TRAPS)) {
  for (const [title, trap] of Object.entries(traps)) {
    const { why, gives } = MISCOUNTS[title] ?? {};
    test(`${program}: ${title}${why ? `, where ccusage ${why}` : ""}`, async (t) => {
      const box = sandbox(t);
      writeTrap(box, trap, box.repository("app"));
      t.deepEqual(await ownTotals(box), trap.tokens);
      t.deepEqual(ccusageTotals(CCUSAGE, box, program), gives ?? trap.tokens);
    });
  }
}
