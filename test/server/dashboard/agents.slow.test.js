import { koaMiddleware } from "fleetmeta";
import { listen } from "../../support/doors.js";
import { sandbox } from "../../support/sandbox.js";
import { browserTest, open, shown } from "./page.js";

const SESSION = "019a0000-0000-7000-8000-000000000001";

const test = browserTest();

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
  const cwd = box.repository("app");
  const timestamp = new Date().toISOString();
  const usage = { input_tokens: 90_000, output_tokens: 10_000 };
  const rate_limits = {
    primary: {
      used_percent: 85,
      window_minutes: 300,
      resets_at: Math.floor(Date.now() / 1000) + 3600,
    },
  };
  const info = { total_token_usage: usage, last_token_usage: usage, model_context_window: 200_000 };
  const records = [
    { type: "session_meta", payload: { id: SESSION, cwd } },
    { type: "turn_context", payload: { cwd, model: "my-model" } },
    { type: "event_msg", payload: { type: "token_count", info, rate_limits } },
  ];
  box.write(`home/.codex/sessions/${timestamp.slice(0, 10).replaceAll("-", "/")}`, {
    [`rollout-${timestamp.slice(0, 19).replaceAll(":", "-")}-${SESSION}.jsonl`]: records
      .map((record) => `${JSON.stringify({ timestamp, ...record })}\n`)
      .join(""),
  });
  const prices = { "my-model": { input: 10, output: 60, cache_read: 1, cache_write: 1 } };
  const host = await box.host({ paths: [cwd], config: { plugins: { usage: { prices } } } });
  const { page, row } = await open(t, await listen(t, koaMiddleware(host, { dashboard: true })));
  await shown(row("app").locator(".cost"), /^\$1.50\s+\d+% context$/);
  await shown(page.locator("#quotas"), "codex 5h 85%");
  t.is(await page.locator("#costs").innerText(), "about $1.50 in 14 days");
  t.is((await page.locator(".bars span").last().boundingBox()).height, 28);
});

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
