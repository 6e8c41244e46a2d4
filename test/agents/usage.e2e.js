// Compares token totals with those of ccusage, on real programs' records and on each known trap.
import test from "ava";
import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { promisify } from "node:util";
import { sandbox, valuesOf } from "../support/sandbox.js";
import { ccusageTotals, TRAPS, writeTrap } from "../support/usage-records.js";
import { setUpProgram } from "./support/agent.js";
import { CCUSAGE, claude, codex, copilot, gemini, pi } from "./support/programs.js";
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
