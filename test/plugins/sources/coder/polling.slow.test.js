// Asking again and again must not keep a workspace awake.
import { execFileSync } from "node:child_process";
import { AGENT_TOKEN, startCoder } from "../../../support/coder/index.js";
import { answering } from "../../../support/coder/host.js";
import { internalsOf } from "../../../support/internals.js";
import { collector, field } from "../../../support/plugins.js";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const YAML = `data:
  note: { cmd: cat note }
  token: { cmd: printenv CODER_AGENT_TOKEN }
`;

async function setUp(t, { plugins, ...entry } = {}) {
  const box = sandbox(t);
  const coder = await startCoder(t);
  const home = box.repository("far", { ".fleetmeta.yaml": YAML, note: "a-private-note" });
  const workspace = coder.model.addWorkspace({ name: "a", home });
  const timeouts = { field: 60, collection: 120 };
  const config = { workspaces: [{ ...coder.entry, ...entry }], timeouts };
  const startHost = () => box.host({ config, plugins, env: coder.env });
  /** As a command does: in a host of its own. */
  const listOnce = async (query) => {
    const host = await startHost();
    const { agents } = await host.listAgents(query);
    await host.dispose();
    return agents[0];
  };
  const visits = () => coder.ssh.sessions.length + coder.mcp.calls.length;
  return { box, coder, config, workspace, startHost, listOnce, visits };
}

test("later commands repeat the first one's answers as stale, until a refresh or a report", async (t) => {
  const { box, coder, workspace, listOnce, visits } = await setUp(t);
  const fields = ["git_dirty", "note", "token"];
  const metadata = { git_dirty: false, note: "a-private-note", token: "[secret]" };
  t.like(await listOnce({ fields }), { metadata, errors: undefined });

  box.write("far", { note: "edited" });
  const repeated = await listOnce({ fields, where: "git_branch=main" });
  t.like(repeated, { metadata, failures: { coder: { code: "not_entered" } } });
  t.regex(repeated.errors.coder, /^stale since 2.*--refresh/);
  t.truthy(repeated.failures.coder.stale_since);
  t.is(visits(), 1);
  const cached = execFileSync("find", [
    box.path("home/.cache"),
    "-type",
    "f",
    "-exec",
    "cat",
    "{}",
    "+",
  ]);
  for (const text of [AGENT_TOKEN, "printenv", workspace.build.id]) t.false(cached.includes(text));

  const edited = { metadata: { git_dirty: true, note: "edited" } };
  t.like(await listOnce({ fields, forceRefresh: true }), { ...edited, errors: undefined });
  t.like(await listOnce({ fields }), edited);
  t.is(visits(), 2);

  box.write("far", { note: "reported" });
  coder.model.report(workspace, "complete");
  t.like(await listOnce({ fields }), { metadata: { note: "reported" }, errors: undefined });
});

test("no route of a server enters a second time", async (t) => {
  const { box, coder, config, visits } = await setUp(t);
  box.write("home/.config/fleetmeta", { "config.yaml": JSON.stringify(config) });
  const { url } = await box.serve([], { env: coder.env });
  const routes = ["agents", "agents/a", "metadata?workspace=a", "metrics", "log?since=1h"];
  routes.push("agents?where=attention!=null", "agents?fields=git_dirty,safe_to_remove");
  const poll = async () => {
    for (const route of routes) t.is((await fetch(`${url}/${route}`)).status, 200, route);
    return visits();
  };
  const first = await poll();
  t.deepEqual([await poll(), await poll()], [first, first]);
  await fetch(`${url}/agents?force_refresh=true`);
  t.is(visits(), first + 1);
});

test("a listener is told of repeated answers only while the agent may be at work", async (t) => {
  const { coder, workspace, startHost } = await setUp(t);
  const { fleet } = internalsOf(await startHost());
  const markAfter = async (state) => {
    coder.model.report(workspace, state);
    const refresh = () => fleet.list({ fields: ["git_dirty"], background: true });
    await refresh();
    return (await refresh()).agents[0].failures?.coder.code;
  };
  t.deepEqual([await markAfter("working"), await markAfter("idle")], ["not_entered", undefined]);
});

test("a command that differs each time stops being run, until a refresh", async (t) => {
  let count = 0;
  const read = async (workspace) => (await workspace.exec("echo", [`${++count}`])).stdout.trim();
  const plugins = [collector("counter", (workspace) => ({ count: field(() => read(workspace)) }))];
  const { startHost } = await setUp(t, { plugins, transport: "mcp" });
  const host = await startHost();
  const list = async (query) => (await host.listAgents({ fields: ["count"], ...query })).agents[0];
  for (let round = 1; round <= 20; round++) t.is((await list()).metadata.count, `${round}`);
  t.like(await list(), { metadata: { count: null }, failures: { count: { code: "not_entered" } } });
  t.is((await list({ forceRefresh: true })).metadata.count, "22");
});

test("a lost connection is tried again, though nothing changed in Coder", async (t) => {
  const { coder, startHost } = await setUp(t);
  const { fleet } = internalsOf(await startHost());
  const refresh = async () => (await fleet.list({ fields: ["note"], background: true })).agents[0];
  const { intercept } = coder;
  coder.intercept = answering(/stand-in\/ssh/, 502);
  t.like(await refresh(), { failures: { coder: { code: "unreachable" } } });
  coder.intercept = intercept;
  await eventually(async () => (await refresh()).metadata.note === "a-private-note");
});

test("a call that keeps failing is tried ever more seldom", async (t) => {
  const read = (workspace) => workspace.exec("echo", ["too long"], { maxOutput: 1 });
  const plugins = [collector("large", (workspace) => ({ large: field(() => read(workspace)) }))];
  const { startHost, visits } = await setUp(t, { plugins });
  const host = await startHost();
  const errorNow = async () =>
    (await host.listAgents({ fields: ["large"] })).agents[0].errors.large;
  const error = await errorNow();
  await eventually(async () => (await errorNow()) === error && visits() === 3);
  t.deepEqual([await errorNow(), visits()], [error, 3]);
});
