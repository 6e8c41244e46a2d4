import { rmSync, utimesSync } from "node:fs";
import { configure, offering } from "../../../support/configure.js";
import { send, served } from "../../../support/doors.js";
import { overStdio } from "../../../support/mcp.js";
import { test } from "../../../support/test.js";
import {
  append,
  claudeFile,
  claudeReply,
  codexFile,
  codexQuotas,
} from "../../../support/usage-records.js";
import { scene } from "./support.js";

const DAY = 86_400;
const requests = ({ rows }) => Object.fromEntries(rows.map((row) => [row.key, row.requests]));

/** One request in `app`, and three in its worktree `login`, a day apart. */
function fleet(t) {
  const made = scene(t);
  const { box, app } = made;
  box.git("app", "worktree", "add", "../login");
  const inLogin = (id, rest) =>
    claudeReply(box.path("login"), id, { second: id * DAY, gitBranch: "login", ...rest });
  append(box, claudeFile("one"), [
    claudeReply(app, 0),
    inLogin(1),
    inLogin(2),
    inLogin(3, { model: "claude-haiku-4-5" }),
  ]);
  configure(box, { workspaces: [app] });
  return made;
}

test("the command draws a table, and HTTP and MCP give its JSON", async (t) => {
  const { box, usage } = fleet(t);
  const { stdout } = await box.cli(["usage"], { env: { TZ: "UTC" } });
  t.deepEqual(stdout.split("\n"), [
    "WORKSPACE  TOKENS  OUTPUT    COST",
    "login        3.8k     150   $0.01  ████████████████",
    "app          1.3k      50  <$0.01  ███████▍",
    "Total        5.0k     200   $0.01",
    "",
    "Since 2026-06-01. Costs are estimates at list prices.",
    "",
  ]);
  const answer = await usage("?by=model");
  t.deepEqual(JSON.parse((await box.cli(["usage", "--by", "model", "--json"])).stdout), answer);
  t.deepEqual(requests(answer), { "claude-opus-4-6": 3, "claude-haiku-4-5": 1 });
  const { client } = await overStdio(t, box, { cwd: "app" });
  t.deepEqual(
    (await client.callTool({ name: "usage", arguments: { by: "model" } })).structuredContent,
    answer,
  );
  t.is((await box.cli(["usage", "--by", "colour"])).exitCode, 2);
});

test("quotas show when no agent has worked lately, and so no workspace is found", async (t) => {
  const { box, app } = scene(t);
  codexQuotas(box, app, [10, 95]);
  const then = Date.now() / 1000 - 2 * DAY;
  utimesSync(box.path("home", codexFile(1)), then, then);
  const json = async (command) =>
    JSON.parse((await box.cli([command, "--json"], { cwd: "home" })).stdout);
  t.deepEqual((await json("list")).agents, []);
  const { rows, quotas, elsewhere_tokens } = await json("usage");
  t.deepEqual([rows, quotas.map(({ percent }) => percent)], [[], [10, 95]]);
  t.true(elsewhere_tokens > 0);
});

test("rows are by day or branch, since a time, and for the named workspaces", async (t) => {
  const { box, usage } = fleet(t);
  const days = await usage("?by=day&since=2026-06-02T12:00:01Z");
  t.deepEqual(
    days.rows.map((row) => row.requests),
    [1, 1],
  );
  t.is(days.since, "2026-06-03T12:00:00.000Z");
  t.deepEqual(requests(await usage("?workspace=login")), { login: 3 });

  const read = (value) => ({
    type: typeof value,
    read: ({ name }) => (name === "login" ? value : null),
  });
  const forge = offering("forge", {
    pull_request_number: read(7),
    pull_request_state: read("open"),
  });
  t.like((await usage("?by=branch", { plugins: [forge] })).rows, [
    { key: "login", requests: 3, pull_request: { number: 7, state: "open" } },
    { key: "main", requests: 1, pull_request: undefined },
  ]);

  append(box, claudeFile("one"), [claudeReply(box.path("app"), 9, { model: "my-model" })]);
  const { rows, total } = await usage();
  t.like(rows, [
    { key: "login", cost_usd: 0.00671 },
    { key: "app", cost_usd: null },
  ]);
  t.like(total, { tokens: 6300, cost_usd: null });
  t.regex(total.error, /my-model/);
});

test("a removed worktree counts in its repository, and an unrelated folder does not", async (t) => {
  const { box, usage } = fleet(t);
  await usage();
  rmSync(box.path("login"), { recursive: true });
  t.deepEqual(requests(await usage()), { login: 3, app: 1 });
  box.git("app", "worktree", "prune");
  box.git("app", "branch", "-D", "login");

  box.git("app", "branch", "search");
  box.repository("other");
  const unseen = {
    find: "search",
    "app-cache": "cache",
    "app-old": "main",
    "other/gone": "search",
    other: "search",
  };
  append(
    box,
    claudeFile("two"),
    Object.entries(unseen).map(([name, gitBranch]) =>
      claudeReply(box.path(name), name, { gitBranch }),
    ),
  );
  const answer = await usage();
  t.deepEqual(requests(answer), {
    "login (removed)": 3,
    "find (removed)": 1,
    "app-cache (removed)": 1,
    app: 1,
  });
  t.is(answer.elsewhere_tokens, 3 * 1260);
  t.true(answer.rows.every(({ project }) => project === "app"));
  t.regex(answer.notes.at(-1), /^1\.3k tokens are left out: .*app-old/);
});

test("a removed worktree keeps its own row and name, also inside another checkout", async (t) => {
  const { box, app, usage, tokens } = fleet(t);
  box.git("home", "init");
  box.repository("site");
  const folders = { app: `${app}/.trees/fix`, site: box.path("site-trees/fix") };
  for (const [repository, folder] of Object.entries(folders)) {
    box.git(repository, "worktree", "add", folder);
    append(box, claudeFile(repository), [claudeReply(`${folder}/src`, repository)]);
    await usage("", { paths: [repository] });
    box.git(repository, "worktree", "remove", folder);
  }
  append(box, claudeFile("unlisted"), [
    claudeReply(box.path("home/site-2"), 9, { gitBranch: "two" }),
  ]);
  t.deepEqual(requests(await usage("", { paths: ["app", "site"] })), {
    ...{ login: 3, app: 1, "app: fix (removed)": 1 },
    ...{ "site: fix (removed)": 1, "site: site-2 (removed)": 1 },
  });
  t.is(await tokens(), 1260);
  t.deepEqual(requests(await usage("?workspace=fix")), { "fix (removed)": 1 });
  t.deepEqual(requests(await usage("?workspace=app")), { app: 1 });
});

test("HEAD is no branch, so it ties no folder to a clone", async (t) => {
  const { box, app, usage } = scene(t);
  box.git("app", "update-ref", "refs/remotes/origin/HEAD", "HEAD");
  const replies = [app, box.path("notes")].map((it) => claudeReply(it, it, { gitBranch: "HEAD" }));
  append(box, claudeFile("one"), replies);
  t.deepEqual(requests(await usage("?by=branch")), { "(unknown)": 1 });
});

test("a listed field reaches /metrics", async (t) => {
  const { box } = fleet(t);
  const url = await served(t, box, {
    config: { data: { usage_cost_usd: { include_in_list: true } } },
  });
  t.regex(
    (await send(url, "/metrics")).body,
    /^fleetmeta_field\{agent="login",field="usage_cost_usd"\} 0\.00671$/m,
  );
});
