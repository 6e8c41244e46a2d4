// What a person sees while usage is counted, and hears when it passes a limit.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { shellQuote } from "fleetmeta/plugin";
import { configure } from "../../../support/configure.js";
import { testOnLinuxWith } from "../../../support/programs.js";
import { eventually, PROGRAM } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";
import {
  append,
  claudeFile,
  claudeReply,
  codex,
  codexFile,
} from "../../../support/usage-records.js";
import { webhook } from "../../features/notify/support.js";
import { scene } from "./support.js";

test("the manual's rules tell of a budget and of a quota, once each is passed", async (t) => {
  const { box, app } = scene(t);
  const manual = readFileSync(new URL("../../../../docs/usage.md", import.meta.url), "utf8");
  const rules = [...manual.matchAll(/- when: (.+)/g)].map(([, when]) => when);
  t.deepEqual(rules, ["usage_cost_usd>50", "quota_percent>=90"]);
  const [budget, quota] = [await webhook(t), await webhook(t)];
  const notify = [budget, quota].map(({ url }, index) => ({ when: rules[index], url }));
  configure(box, { workspaces: [app], notify });

  const resets_at = Math.floor(Date.now() / 1000) + 3600;
  const reading = (second, used_percent) =>
    codex.count(second, second, { primary: { used_percent, window_minutes: 300, resets_at } });
  append(box, codexFile(1), [codex.meta(0, app, 1), codex.turn(0, app, "a"), reading(1, 89)]);
  const { url } = await box.serve();
  t.true((await fetch(`${url}/usage`)).ok);

  append(box, codexFile(1), [reading(2, 90)]);
  t.regex((await quota.request(1)).body, /"app: quota_percent is 90\. Matches quota_percent>=90"/);
  t.is(budget.requests.length, 0);
  append(box, claudeFile("one"), [claudeReply(app, 1, { usage: { output_tokens: 2_100_000 } })]);
  t.regex((await budget.request(1)).body, /"app: usage_cost_usd is 52\.5\d?\. Matches/);
  t.is(quota.requests.length, 1);
});

testOnLinuxWith("script")("a terminal shows how many files are counted", async (t) => {
  const { box, app } = scene(t);
  append(box, claudeFile("one"), [claudeReply(app, 1)]);
  // Its one transcript is not read until the test has seen the progress.
  const gate = box.path("gate");
  const plugin = `
    import { existsSync } from "node:fs";
    import { setTimeout } from "node:timers/promises";
    async function lines() {
      while (!existsSync(${JSON.stringify(gate)})) await setTimeout(20);
      return [];
    }
    const transcripts = {
      list: () => [{ path: "/slow", name: "slow", size: 1, modifiedAt: 1, lines }],
      reader: () => ({ eventsOf: () => [] }),
    };
    const provider = { folder: () => ${JSON.stringify(app)}, sessions: () => [], transcripts };
    export default { apiVersion: 1, name: "slow", setup: () => ({ statusProviders: { slow: provider } }) };`;
  configure(box, { workspaces: [app], plugins: { "./slow.mjs": {} } }, { "slow.mjs": plugin });

  const line = [process.execPath, PROGRAM, "usage"].map(shellQuote).join(" ");
  const env = { ...box.env, TERM: "xterm" };
  const child = spawn("script", ["-qec", line, "/dev/null"], { cwd: app, env });
  t.teardown(() => child.kill());
  const closed = once(child, "close");
  let screen = "";
  child.stdout.on("data", (output) => (screen += output));
  await eventually(() => screen.includes("Collecting: 1 of 2 done") || child.exitCode !== null);
  writeFileSync(gate, "");
  await closed;
  t.regex(screen, /Collecting: 1 of 2 done.*Total +1\.3k/s);
});
