import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readdirSync, readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { fileURLToPath } from "node:url";
import acme from "../../core/status/acme.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const PLUGIN = fileURLToPath(new URL("../../core/status/acme.js", import.meta.url));

function setUp(t) {
  const box = sandbox(t);
  box.write("app", {});
  box.write("home/.config/fleetmeta", { "config.yaml": `plugins:\n  ${PLUGIN}: {}` });
  return box;
}

test("hooks are kept apart by session, and from the agent's own reports", async (t) => {
  const box = setUp(t);
  const host = await box.host({ paths: ["app"] });
  async function report(words, input) {
    const stdin = input && JSON.stringify(input);
    t.is((await box.cli(["report", ...words.split(" ")], { cwd: "app", stdin })).stderr, "");
    const [{ status, current_task: task }] = (await host.listAgents()).agents;
    return `${status}: ${task}`;
  }
  const program = spawn("sleep", ["300"]);
  t.teardown(() => program.kill());
  const one = { session: "one", pid: program.pid };

  t.is(await report("busy --hook", { ...one, prompt: "Fix login" }), "busy: Fix login");
  t.is(await report("waiting Drop it?"), "waiting: Drop it?");
  t.is(await report("idle --hook", one), "waiting: Drop it?");
  t.is(await report("busy --hook", { ...one, prompt: "yes" }), "busy: Fix login");
  t.is(await report("waiting --hook", { ...one, message: "Which?" }), "waiting: Which?");
  t.is(await report("idle --hook --program acme", { session: "two" }), "waiting: Which?");
  t.is(await report("waiting --hook", { ...one, message: "Hi", generic: true }), "waiting: Which?");

  program.kill("SIGKILL");
  await once(program, "exit");
  t.like((await host.listAgents()).agents, [{ status: "offline" }]);
});

test("installing merges, replaces older hooks, keeps a backup and can be repeated", async (t) => {
  const box = setUp(t);
  const command = (text) => ({ type: "command", command: text });
  const mine = { matcher: "x", hooks: [command("say done")] };
  const old = { matcher: "a|b", hooks: [command("fleetmeta report waiting --hook")] };
  const hooks = {
    Ask: [old],
    Stop: [{ ...mine, hooks: [...mine.hooks, command("fleetmeta report idle")] }],
  };
  const before = `\uFEFF${JSON.stringify({ theme: "dark", hooks }, null, 4).replaceAll("\n", "\r\n")}`;
  const folder = box.write("home/.acme", { "settings.json": before });
  const read = (name) => readFileSync(`${folder}/${name}`, "utf8");
  const install = () => box.cli(["init", "hooks", "acme", "--install"]);

  t.regex((await install()).stdout, /^Wrote .*settings\.json\n.*\.bak\n$/);
  const { Prompt, Stop } = acme.setup().statusProviders.acme.hooks.content.hooks;
  t.deepEqual(JSON.parse(read("settings.json")), {
    theme: "dark",
    hooks: { Prompt, Stop: [mine, ...Stop] },
  });
  t.notRegex(read("settings.json"), /[^\r]\n/);
  t.regex((await install()).stdout, /^Kept /);
  t.deepEqual(
    readdirSync(folder)
      .filter((name) => name.endsWith(".bak"))
      .map(read),
    [before],
  );

  for (const [text, place] of [
    ['{\n  "a": 1\n  "b": 2\n}', ":3: is not valid JSON"],
    ['{\n  "a": [1,\n  ],\n  "b": 2\n}', ":3: is not valid JSON"],
    ['{ "hooks": [] }', ": hooks must be an object"],
  ]) {
    box.write("home/.acme", { "settings.json": text });
    const { stderr, exitCode } = await install();
    t.true(stderr.includes(`settings.json${place}`), stderr);
    t.deepEqual([exitCode, read("settings.json")], [2, text]);
  }

  box.write("home/.acme", { "settings.json": "{}" });
  chmodSync(`${folder}/settings.json`, 0o444);
  t.regex((await install()).stderr, /settings\.json: is read-only/);
  t.is(read("settings.json"), "{}");

  rmSync(`${folder}/settings.json`);
  symlinkSync("dotfiles/settings.json", `${folder}/settings.json`);
  t.regex((await install()).stderr, /settings\.json: is a link to a file that does not exist/);
  t.is(readlinkSync(`${folder}/settings.json`), "dotfiles/settings.json");
});

test("installing keeps comments, and replaces every hook of 0.1.0", async (t) => {
  const box = sandbox(t);
  const released = readFileSync(new URL("hooks-0.1.0.json", import.meta.url), "utf8");
  const current = JSON.parse((await box.cli(["init", "hooks", "claude"])).stdout);
  for (const text of [released, JSON.stringify(JSON.parse(released))]) {
    const folder = box.write("home/.claude", { "settings.json": `// Mine\n${text}` });
    t.like(await box.cli(["init", "hooks", "claude", "--install"]), { exitCode: 0 });
    const [comment, ...lines] = readFileSync(`${folder}/settings.json`, "utf8").split("\n");
    t.deepEqual([comment, JSON.parse(lines.join(""))], ["// Mine", current]);
  }
});

test("doctor names a format that is not understood", async (t) => {
  const box = setUp(t);
  box.write("home/.acme/sessions", { "a.jsonl": '{"format":9}\n' });
  t.regex((await box.cli(["doctor"], { cwd: "app" })).stdout, /acme.*not understood[^]*format 9/);
});
