// The state folder as fleetmeta 0.2.0 left it, after two reports, a wait and a notification.
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { configure } from "../../support/configure.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const FIXTURE = join(import.meta.dirname, "written-by-0.2.0");
const STATE = "home/.local/state/fleetmeta";
const RECORDED_ID = "e383f5e3";
const CURSOR = "cca5f434880770b0";
const RULE = { when: "status=waiting", run: ["sh", "-c", "cat >> notified"] };

/** Lists the workspace of that time with its question, and another that 0.2.0 never saw. */
const SOURCE = `
const config = { "~standard": { validate: (value) => ({ value }) } };
const agent = { status: "waiting", task: "Which provider?", reportedAt: "2026-12-30T09:25:01.455Z" };
const open = (_entry, { dir }) => ({
  label: "earlier",
  list: async ({ machine }) =>
    ["app", "other"].map((name) => ({ key: "local:/tmp/fx/" + name, names: [name], machine, path: dir, agent })),
});
export default { apiVersion: 1, name: "earlier", setup: () => ({ sources: { earlier: { config, open } } }) };`;

function upgraded(t) {
  const box = sandbox(t);
  cpSync(FIXTURE, box.path(STATE), { recursive: true });
  const settings = {
    plugins: { "./earlier.mjs": {} },
    workspaces: [{ earlier: true }],
    notify: [RULE],
  };
  configure(box, settings, { "earlier.mjs": SOURCE });
  return box;
}

test("its reports open whole", async (t) => {
  const box = sandbox(t);
  const host = await box.host({ paths: [box.write("app", {})] });
  const [{ id }] = (await host.listAgents()).agents;
  const recorded = join(FIXTURE, "reports", RECORDED_ID);
  for (const name of readdirSync(recorded)) {
    // A report that was last renewed before its folder was made would be about an earlier folder.
    const report = JSON.parse(readFileSync(join(recorded, name), "utf8"));
    const renewed = JSON.stringify({ ...report, renewed_at: new Date() });
    box.write(`${STATE}/reports/${id}`, { [name]: renewed });
  }
  const { tasks } = await host.showTaskHistory("app");
  t.deepEqual(
    tasks.map(({ state, message }) => `${state}: ${message}`),
    ["waiting: Which provider?", "busy: Fix the login form"],
  );
  t.like((await host.listAgents()).agents[0], { status: "waiting" });
});

test("its cursor has seen the question", async (t) => {
  const host = await upgraded(t).host();
  const { agents } = await host.waitForAgents(RULE.when, { since: CURSOR, timeoutMs: 0 });
  t.deepEqual(
    agents.map(({ name }) => name),
    ["other"],
  );
});

test("what it had notified of is not told again", async (t) => {
  const server = await upgraded(t).serve();
  await eventually(() => server.output.stderr.includes('"about":"other"'));
  t.notRegex(server.output.stderr, /"about":"app"/);
});
