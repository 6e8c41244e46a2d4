import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { koaMiddleware } from "fleetmeta";
import { listen, served } from "../../support/doors.js";
import { scene } from "../../support/github/scene.js";
import { testWith } from "../../support/programs.js";
import { eventually, PROGRAM, sandbox } from "../../support/sandbox.js";
import { claudeSession } from "../../support/sessions.js";
import { append, claudeFile, claudeReply, codexQuotas } from "../../support/usage-records.js";
import { browserTest, open, shown } from "./page.js";

const test = browserTest();

/** Runs a script in a folder until the test ends. */
function run(t, cwd, script) {
  const child = spawn(process.execPath, ["-e", script], { cwd });
  t.teardown(() => child.kill("SIGKILL"));
  return child;
}

test("an agent outside the list is no all-clear, and a server that finds agents has its row", async (t) => {
  const box = sandbox(t);
  const outside = await box.host({ paths: [box.repository("outside")] });
  await outside.reportStatus("outside", "waiting", "Which provider?");
  const serve = async (options) => {
    const host = await box.host({ paths: [box.path("app")], ...options });
    return open(t, await listen(t, koaMiddleware(host, { dashboard: true })));
  };
  box.repository("app");
  const { page } = await serve();
  await shown(page.locator("h1"), /^1 agent · 1 elsewhere needs you$/);
  t.regex(await page.locator("#notes").innerText(), /^1 agent elsewhere needs you; .*--all/);

  const all = await serve({ all: true });
  await shown(all.row("outside"), "Which provider?");
  t.is(await all.page.locator("#notes").innerText(), "");
});

test("a row has its cost and context, the header the quota, and a chart the cost by day", async (t) => {
  const box = sandbox(t);
  const [codex, claude] = ["codex", "claude", "unused"].map((name) => box.repository(`a/${name}`));
  // The chart ends with the page's today, which must not be later than the session's.
  const now = Date.now();
  const prepare = (page) => page.clock.setFixedTime(now);
  codexQuotas(box, codex, [85, 40]);
  append(box, claudeFile("one"), [claudeReply(claude, 1, { model: "mine" })]);
  const price = (each) => ({ input: each, output: each, cache_read: each, cache_write: each });
  const configure = (usage) => box.write(".", { "c.yaml": JSON.stringify({ plugins: { usage } }) });
  configure({ prices: { "gpt-5.4": price(1000), mine: price(2000) } });
  const { url } = await box.serve(["a/*", "--config", "c.yaml"]);
  const { page, row } = await open(t, url, { prepare });
  await shown(row("codex").locator(".cost"), /^\$1.15\s+\d+% context$/);
  await shown(row("claude").locator(".cost"), /^\$2.52\s+1.\dK context$/);
  t.is(await row("unused").locator(".cost").innerText(), "");
  await shown(page.locator("#quotas"), /^codex 5h 85% until .*\d:\d\d.*\s+codex 7d 40%\s*$/);
  t.is(await page.locator("#costs").innerText(), "about $1.15 in 14 days");
  t.is(await page.locator(".bars span").last().getAttribute("style"), "--share: 100%;");
  for (const width of [360, 780, 900, 1280]) {
    await page.setViewportSize({ width, height: 700 });
    t.true((await page.locator("h1").boundingBox()).height <= 40, String(width));
  }

  configure(false);
  await page.locator("#quotas").waitFor({ state: "hidden" });
  t.true(await page.locator("#costs").isHidden());
});

test("a suspended agent is stuck until it is continued", async (t) => {
  const box = sandbox(t);
  const agent = run(t, box.repository("app"), "setInterval(() => {}, 1000)");
  claudeSession(box, "app", { pid: agent.pid, status: "busy" });
  const { page, row } = await open(
    t,
    await served(t, box, { paths: ["app"] }, { dashboard: true }),
  );
  await shown(page.locator("h1"), "nothing needs you");
  agent.kill("SIGSTOP");
  await shown(row("app"), /Stuck\s+The agent is suspended/);
  t.is(await page.locator("#chips").innerText(), "1 Stuck");
  t.is(await page.getByRole("button", { name: "Mark as seen" }).count(), 0);
  agent.kill("SIGCONT");
  await shown(page.locator("h1"), "nothing needs you");
});

test("the panel begins with the cause, the waiting session and the ports, and marks what is stale", async (t) => {
  const { box, github, commit, host: startHost } = await scene(t);
  const annotations = [{ path: "a.ts", line: 3, message: "<b>unused</b>" }];
  const comments = [{ author: "mo", body: "Why this?" }];
  github.pullRequest({
    ...{ commit, title: "Add the form" },
    checks: [{ name: "lint", conclusion: "FAILURE", annotations }],
    threads: [{ isResolved: false, path: "a.ts", line: 3, comments }],
  });
  const listens = `const s = net.createServer().listen(0, "127.0.0.1", () => console.log("" + s.address().port))`;
  const server = run(t, box.path("app"), listens);
  const port = Number(await once(server.stdout, "data"));
  claudeSession(box, "app", { id: "one", status: "busy", pid: server.pid, tmux: "work:@1.%3" });
  claudeSession(box, "app", { id: "two", status: "waiting", tmux: "work:@2.%7" });
  const { host } = await startHost();
  const { page, row } = await open(t, await listen(t, koaMiddleware(host, { dashboard: true })));
  await shown(row("app"), "2 sessions");
  await row("app").getByRole("button").click();
  const summary = page.locator("#detail-summary");
  for (const wanted of [
    /Failing checks\s+lint\s+a.ts:3: <b>unused<\/b>/,
    /Review comments\s+a.ts:3\s+mo\s+Why this\?/,
    /Sessions\s+waiting[^]*claude · pane %7[^]*busy[^]*claude · pane %3/,
    new RegExp(`Ports\\s+${port}\\s`),
    /Kept from removal\s+Its agent is waiting\s+It is not a linked worktree/,
    /Pull request\s+#1\s+failing\s+Add the form/,
  ])
    await shown(summary, wanted);

  github.intercept = () => ({ status: 500 });
  await page.getByRole("button", { name: "Refresh" }).click();
  await shown(summary, /Failing checks\s+stale\s+lint/);
  await shown(page.locator("#refresh"), /^Refresh$/);
  const notes = await page.locator("#field-notes .cause, #fields .problem").allInnerTexts();
  t.deepEqual(
    notes.map((text) => text.includes("HTTP 500")),
    [true],
  );
});

testWith("chromium", "ps")(
  "the attach command reaches its agent from a repository that has another of that name",
  async (t) => {
    const box = sandbox(t);
    const folder = box.repository("it's here/app");
    claudeSession(box, folder);
    box.program("fleetmeta", `exec "${process.execPath}" "${PROGRAM}" "$@"`);
    box.write(".", { "c.yaml": "{}" });
    const url = await served(
      t,
      box,
      { paths: [folder], configFile: "c.yaml" },
      { dashboard: true },
    );
    const { page, row } = await open(t, url, {
      permissions: ["clipboard-read", "clipboard-write"],
    });
    await row("app").click();
    await page.getByRole("button", { name: "Copy attach command" }).click();
    const command = await eventually(() => page.evaluate(() => navigator.clipboard.readText()));
    t.true(command.endsWith(` --config ${box.path("c.yaml")}`));
    const script = `${command} --print 2>&1; true`;
    const options = { cwd: box.repository("other/app"), env: box.env };
    const { stdout } = await promisify(execFile)("sh", ["-c", script], options);
    t.regex(stdout, /The agent of app (runs|is on|may be)|^tmux/);
  },
);

test("a finished turn is marked as seen from its row", async (t) => {
  const box = sandbox(t);
  const folder = box.repository("app");
  const session = {
    id: "7",
    folder,
    status: "idle",
    since: Date.now(),
    process: { pid: process.pid },
  };
  const sessions = () => [{ ...session, finishedAt: session.since, lastMessage: "The form works" }];
  const statusProviders = { acme: { folder: () => folder, sessions } };
  const plugins = [{ apiVersion: 1, name: "acme", setup: () => ({ statusProviders }) }];
  const host = await box.host({ paths: [folder], plugins });
  const { page, row } = await open(t, await listen(t, koaMiddleware(host, { dashboard: true })));
  await shown(row("app"), /Finished[^]*The form works/);
  await row("app").getByRole("button", { name: "Mark as seen" }).click();
  await shown(page.locator("h1"), "nothing needs you");
  t.true(await page.getByRole("dialog").isHidden());
});
