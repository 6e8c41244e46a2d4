// A first and a repeated usage report, beside ccusage. BENCH_USAGE_MB sets the size of the transcripts.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { CCUSAGE } from "../agents/support/programs.js";
import { PROGRAM } from "../support/sandbox.js";
import { append, claudeFile, fullClaudeReply } from "../support/usage-records.js";
import { against, median, report } from "./harness.js";

const MEGABYTES = Number(process.env.BENCH_USAGE_MB ?? 1000);
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);
const words = (bytes) => 'const text = "a line of code → output";\n'.repeat(bytes / 45);
const [SAID, CALLED, RESULT] = [600, 900, 4000].map(words);

/** A request as Claude Code records it, in about 12 kB: a reply in two lines, and a tool's result twice. */
function turn(cwd, sessionId, number) {
  const id = `01${sessionId.slice(-12)}${String(number).padStart(10, "0")}`;
  const reply = (text) => fullClaudeReply(cwd, id, { second: number * 20, text, sessionId });
  const message = { role: "user", content: [{ type: "tool_result", content: RESULT }] };
  return [
    reply(SAID),
    reply(CALLED),
    { type: "user", message, toolUseResult: { stdout: RESULT }, cwd },
  ];
}

export default async ({ box }) => {
  if (!existsSync(CCUSAGE)) return console.log("Skipped: npm run test:agents installs ccusage.");
  const app = box.repository("app");
  const bytesPerTurn = JSON.stringify(turn(app, "", 0)).length;

  function timed(...command) {
    const [start, record] = [performance.now(), box.path("time")];
    const options = { env: box.env, cwd: app, maxBuffer: 2 ** 28 };
    const stdout = execFileSync(
      "/usr/bin/time",
      ["-o", record, "-f", "%U %S %M", ...command],
      options,
    );
    const [user, system, kilobytes] = readFileSync(record, "utf8").split(" ").map(Number);
    const { total, totals } = JSON.parse(stdout);
    const tokens = total?.tokens ?? totals.totalTokens;
    return {
      ms: performance.now() - start,
      cpu: 1000 * (user + system),
      mb: kilobytes / 1024,
      tokens,
    };
  }
  const usage = () => timed(process.execPath, PROGRAM, "usage", "--json");
  // The first run leaves the compiled code for the others.
  append(box, claudeFile("first"), turn(app, "first", 0));
  usage();

  for (const sessions of [MEGABYTES, 10 * MEGABYTES]) {
    const turns = Math.round((MEGABYTES * 1e6) / sessions / bytesPerTurn);
    const ids = Array.from(
      { length: sessions },
      (_, index) => `session-${String(index).padStart(12, "0")}`,
    );
    for (const id of ids) {
      append(
        box,
        claudeFile(id),
        Array.from({ length: turns }, (_, index) => turn(app, id, index)),
      );
    }
    spawnSync("sync");
    const runs = Array.from({ length: ROUNDS }, (_, round) => {
      rmSync(box.path("home/.cache/fleetmeta/plugins/usage"), { recursive: true, force: true });
      const theirs = timed(CCUSAGE, "claude", "daily", "--json", "--offline");
      const first = usage();
      append(box, claudeFile(ids[0]), turn(app, ids[0], turns + round));
      const repeat = usage();
      if (first.tokens !== theirs.tokens || repeat.tokens <= first.tokens)
        throw new Error("The totals are wrong");
      return { theirs, first, repeat };
    });
    const of = (run, figure) => median(runs.map((each) => each[run][figure]));
    const compare = (title, one, other, target) =>
      report(`${sessions} sessions, ${title}`, of(one, "ms") / of(other, "ms"), {
        ...{ unit: "x", ...target },
        note: `${against(of(one, "ms"), of(other, "ms"))}; CPU ${against(of(one, "cpu"), of(other, "cpu"))}`,
      });
    compare(`first report of ${MEGABYTES} MB to ccusage`, "first", "theirs", { atMost: 1 });
    compare("first report to a repeat after a turn", "first", "repeat", { atLeast: 10 });
    compare("ccusage to that repeat", "theirs", "repeat", { atLeast: 10 });
    const note = `ccusage: ${Math.round(of("theirs", "mb"))} MB`;
    report(`${sessions} sessions, peak memory`, of("first", "mb"), {
      unit: "MB",
      atMost: 200,
      note,
    });
    rmSync(box.path("home/.claude"), { recursive: true });
  }
};
