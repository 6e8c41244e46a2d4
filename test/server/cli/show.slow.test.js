import { existsSync } from "node:fs";
import { scene } from "../../support/github/scene.js";
import { sandbox } from "../../support/sandbox.js";
import { claudeSession } from "../../support/sessions.js";
import { test } from "../../support/test.js";

const steady = (text) => text.replace(/\b\d+[sm]\b/g, "0s");

test("show leads with the verdict and its cause, and tells an outage once", async (t) => {
  const { box, github, git, commit, cli } = await scene(t);
  git("update-ref", "refs/remotes/origin/feat", commit);
  const comments = [{ body: "Why\x1b[2J this?\nSay more" }];
  github.pullRequest({
    commit,
    title: "Add a feature",
    checks: [{ name: "test", conclusion: "FAILURE", log: "npm test\n  expected 2" }],
    threads: [{ isResolved: false, path: "feat.txt", line: 1, comments }],
  });
  claudeSession(box, "app", { status: "idle" });
  const { stdout } = await cli(["show"]);
  t.deepEqual(steady(stdout).split("\n"), [
    `app           ${box.path("app")}`,
    "attention     checks_failing, as of 0s ago",
    "              Checks fail: test; fix or rerun them",
    "failing       test",
    "              │ npm test",
    "              │   expected 2",
    "              https://ci.example.com/runs/1",
    "comments      reviewer, feat.txt:1",
    "              Why this? Say more",
    "status        idle 0s, claude",
    "pull request  #1 Add a feature",
    "              open, checks failing",
    "              https://github.com/acme/app/pull/1",
    `branch        feat at ${commit.slice(0, 7)}, clean`,
    "change        1 file, +1 -0 against origin/main",
    "",
  ]);

  github.intercept = () => ({ status: 500 });
  const down = (await cli(["show", "--refresh"])).stdout;
  t.is(down.match(/HTTP 500/g).length, 1);
  t.regex(down, /#1 Add a feature\n.*\n.*\n +~ last known \d+s ago/);
});

test("show reads only what it shows, and a flag gives every field", async (t) => {
  const box = sandbox(t);
  const data = {
    ticket: { cmd: "echo T-1", include_in_list: true },
    usage_tokens: { cmd: "echo 1234567", type: "number" },
    usage_cost_usd: { cmd: "echo 1.5", type: "number" },
    context_percent: { cmd: "echo 41.6", type: "number" },
    listening_ports: { cmd: "echo '[3000, 5173]'", type: "json" },
    costly: { cmd: `touch ${box.path("ran")}; echo yes` },
  };
  box.repository("app", { ".fleetmeta.yaml": JSON.stringify({ version: 1, data }) });
  claudeSession(box, "app");
  claudeSession(box, "app", { id: "two", status: "busy" });
  const show = async (...args) =>
    (await box.cli(["show", "--trust", ...args], { cwd: "app" })).stdout;
  const summary = steady(await show());
  t.regex(summary, /^attention +needs_input for 0s$/m);
  t.regex(summary, /^ +waiting 0s, claude\n +busy 0s, claude$/m);
  t.regex(summary, /^ticket +T-1$/m);
  t.regex(summary, /^usage +\$1\.50 at list prices, 1\.2M tokens, context 42% full$/m);
  t.regex(summary, /^ports +3000, 5173$/m);
  t.false(existsSync(box.path("ran")));
  t.regex(await show("--all-fields"), /^costly +yes$/m);
  t.is(JSON.parse(await show("--json")).data.costly.value, "yes");
});

test("show gives a value's note beneath it", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  const plugin = `import { withNote } from "${import.meta.resolve("fleetmeta/plugin")}";
    const collect = () => ({ usage_tokens: { type: "number", read: () => withNote(5, "may be too low") } });
    export default { apiVersion: 1, name: "own", setup: () => ({ collect }) };`;
  box.write(".", {
    "own.mjs": plugin,
    "fleet.yaml": "workspaces: [app]\nplugins: { ./own.mjs: {} }",
  });
  const { stdout } = await box.cli(["show", "app", "--config", "fleet.yaml"]);
  t.regex(stdout, /^usage .* 5 tokens\n +may be too low$/m);
});
