import { spawnSync } from "node:child_process";
import { koaMiddleware } from "fleetmeta";
import { stale } from "fleetmeta/plugin";
import { fieldsPlugin, listen, namedSource, send } from "../../support/doors.js";
import { testWith } from "../../support/programs.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const ODD_NAME = 'odd "name" \\ é';
const TOKEN = "a-token-for-the-scraper";

/** The answer for three agents, of which one is waiting and one is busy. */
async function scrape(t) {
  const box = sandbox(t);
  const fields = fieldsPlugin({
    coverage: () => 81.5,
    green: ({ name }) => name === "a",
    words: () => "12",
    nothing: () => null,
    broken: () => Promise.reject(new Error("no answer")),
    old: () => stale(3, 0, "the host is down"),
  });
  const host = await box.host({
    plugins: [fields, namedSource(box.write("folder", {}))],
    config: { workspaces: [{ named: ["a", "b", ODD_NAME] }] },
    env: { FLEETMETA_TOKEN: TOKEN },
  });
  await host.reportStatus("a", "waiting", "Which port?");
  await host.reportStatus("b", "busy");
  const url = await listen(t, koaMiddleware(host));
  t.is((await send(url, "/metrics")).status, 401);
  return send(url, "/metrics", { headers: { Authorization: `Bearer ${TOKEN}` } });
}

test("/metrics counts agents, and has current numbers and booleans only", async (t) => {
  const { status, headers, body } = await scrape(t);
  t.deepEqual([status, headers["content-type"]], [200, "text/plain; version=0.0.4; charset=utf-8"]);
  const samples = (name) =>
    body
      .split("\n")
      .flatMap((line) => (line.startsWith(`${name}{`) ? line.slice(name.length) : []));

  t.deepEqual(samples("fleetmeta_agents").sort(), [
    '{status="busy"} 1',
    '{status="idle"} 0',
    '{status="offline"} 0',
    '{status="unknown"} 1',
    '{status="waiting"} 1',
  ]);
  t.deepEqual(samples("fleetmeta_attention").slice(0, 2), [
    '{attention="needs_input"} 1',
    '{attention="failed"} 0',
  ]);
  t.deepEqual(samples("fleetmeta_field"), [
    '{agent="a",field="coverage"} 81.5',
    '{agent="a",field="green"} 1',
    '{agent="b",field="coverage"} 81.5',
    '{agent="b",field="green"} 0',
    '{agent="odd \\"name\\" \\\\ é",field="coverage"} 81.5',
    '{agent="odd \\"name\\" \\\\ é",field="green"} 0',
  ]);
  t.true(samples("fleetmeta_plugin_failures_total").includes('{plugin="test-fields"} 3'));
  t.true(samples("fleetmeta_plugin_failures_total").includes('{plugin="git"} 0'));
  t.regex(body, /^fleetmeta_plugin_seconds_total\{plugin="test-fields"\} \d/m);
});

testWith("promtool")("/metrics passes promtool", async (t) => {
  const check = (input) => spawnSync("promtool", ["check", "metrics"], { input, encoding: "utf8" });
  t.like(check((await scrape(t)).body), { status: 0, stderr: "" });
  t.not(check("# TYPE calls counter\ncalls 1\n").status, 0);
});

test("an application keeps its own /metrics, /log and /overlaps by giving a prefix", async (t) => {
  const own = (ctx) => void (ctx.body = "the application's own");
  const url = await listen(t, koaMiddleware(await sandbox(t).host(), { prefix: "/fleet" }), own);
  for (const path of ["/metrics", "/log", "/overlaps"]) {
    t.like(await send(url, path), { body: "the application's own" });
  }
  t.regex((await send(url, "/fleet/metrics")).body, /^fleetmeta_agents/m);
  t.like((await send(url, "/fleet/log")).body, { entries: [] });
});
