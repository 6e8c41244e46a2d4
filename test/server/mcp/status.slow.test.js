import { readFileSync } from "node:fs";
import { REMOTE, startGitHub } from "../../support/github/index.js";
import { overStdio } from "../../support/mcp.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

test("an agent reports, and a manager that waits for it hears progress and then the match", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  const { call } = await overStdio(t, box, { args: ["app"] });
  const progress = [];
  const waiting = call(
    "wait_for_agents",
    { where: "attention=needs_input" },
    { onprogress: (each) => progress.push(each) },
  );

  const report = (status, message) => call("report_status", { agent_name: "APP", status, message });
  t.deepEqual(await report("busy", "Fix the login form"), { agent_name: "app", status: "busy" });
  await eventually(() => progress.length >= 2);
  t.deepEqual(progress[0], {
    progress: 0,
    total: 50,
    message: "Waiting for attention=needs_input",
  });
  t.true(progress[1].progress > 0);
  await report("waiting", "Which provider?");
  t.like(await waiting, {
    agents: [{ name: "app", current_task: "Which provider?" }],
    timed_out: false,
  });

  t.like(await call("show_agent_task_history", { agent_name: "app", page_size: 500 }), {
    tasks: [{ state: "waiting" }, { state: "busy", message: "Fix the login form" }],
    total_count: 2,
    page: 1,
    page_size: 100,
    total_pages: 1,
  });
  const timedOut = await call("wait_for_agents", { where: "status=idle", timeout_seconds: 0.1 });
  t.deepEqual(timedOut, {
    agents: [],
    total_count: 0,
    elsewhere_count: 0,
    undetermined_count: 0,
    timed_out: true,
    cursor: String(timedOut.cursor),
  });
  await t.throwsAsync(report("offline"), { message: /status/ });
  await t.throwsAsync(call("wait_for_agents", { where: "nope=1" }), {
    message: /No workspace offers/,
  });
  await t.throwsAsync(call("report_status", { agent_name: box.path("app"), status: "idle" }), {
    message: /not found/,
  });
});

test("a cancelled wait stops asking", async (t) => {
  const box = sandbox(t);
  const log = box.path("app/reads");
  box.write("app", { reads: "" });
  box.write(".", {
    "count.mjs": `let polls = 0;
    export default { apiVersion: 1, name: "count", setup: () => ({ collect: (workspace) => ({
      never: { type: "string", read: async () => void (await workspace.exec("sh", ["-c", "echo >> reads"])) },
      polls: { type: "number", read: () => ++polls },
    }) }) };`,
    "config.yaml": "plugins: { ./count.mjs: {} }",
  });
  const { call } = await overStdio(t, box, { args: ["app", "--config", "config.yaml"] });
  const cancel = new AbortController();
  const waiting = call("wait_for_agents", { where: "never=true" }, { signal: cancel.signal });
  await eventually(() => readFileSync(log).length > 0);
  cancel.abort();
  await t.throwsAsync(waiting, { any: true });
  await call("list_agents");
  const reads = readFileSync(log).length;
  // One poll serves every wait, so the poll that ends this wait would have served the other too.
  t.like(await call("wait_for_agents", { where: "polls!=1" }), { timed_out: false });
  t.is(readFileSync(log).length, reads);
});

test("one list_agents call tells a manager what each agent needs, in under 400 bytes an agent", async (t) => {
  const box = sandbox(t);
  const github = await startGitHub(t);
  box.repository("storefront");
  box.git("storefront", "remote", "add", "origin", REMOTE);
  const work = {
    "fix-login-redirect": [
      "waiting",
      "Should expired sessions go back to the cart?",
      { checks: [{ name: "test", status: "QUEUED" }] },
    ],
    "speed-up-search": [
      "busy",
      "Move the search index to the worker",
      { checks: [{ name: "test", conclusion: "FAILURE" }] },
    ],
    "update-pricing-page": [
      "idle",
      "The new plans are on the pricing page",
      { checks: [{ name: "test" }], reviewDecision: "APPROVED" },
    ],
  };
  for (const [branch, [, , pull]] of Object.entries(work)) {
    box.git("storefront", "worktree", "add", `../${branch}`);
    github.pullRequest({ branch, commit: box.commit(branch, { [branch]: "" }), ...pull });
  }
  box.write(".", { "config.yaml": JSON.stringify(github.config) });
  const { call, client } = await overStdio(t, box, {
    args: ["storefront", "--config", "config.yaml"],
    env: github.env,
  });
  for (const [name, [status, message]] of Object.entries(work))
    await call("report_status", { agent_name: name, status, message });
  const stdin = JSON.stringify({ prompt: "Move the search index to the worker. ".repeat(9) });
  await box.cli(["report", "busy", "--hook"], { cwd: "speed-up-search", stdin });

  const { content, structuredContent: list } = await client.callTool({
    name: "list_agents",
    arguments: { where: "attention!=null,name!=storefront" },
  });
  t.deepEqual(
    list.agents.map(({ status, current_task: task, metadata }) => [
      metadata.git_branch,
      status,
      task,
      metadata.pull_request_number,
      metadata.pull_request_check_status,
      metadata.attention,
    ]),
    [
      ["fix-login-redirect", "waiting", work["fix-login-redirect"][1], 1, "pending", "needs_input"],
      [
        "speed-up-search",
        "busy",
        "Move the search index to the worker. Move the search index …",
        2,
        "failing",
        "checks_failing",
      ],
      [
        "update-pricing-page",
        "idle",
        work["update-pricing-page"][1],
        3,
        "passing",
        "ready_to_merge",
      ],
    ],
  );
  for (const agent of list.agents) t.true(Buffer.byteLength(JSON.stringify(agent)) < 400);
  t.deepEqual(JSON.parse(content[0].text), list);
});
