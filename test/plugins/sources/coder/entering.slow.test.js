import { answering, withCoder } from "../../../support/coder/host.js";
import { TOKEN, USER } from "../../../support/coder/index.js";
import { internalsOf } from "../../../support/internals.js";
import { testWith } from "../../../support/programs.js";
import { eventually } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const sh = (workspace, script) => workspace.exec("sh", ["-c", script]);

/** A third party's collector, which needs two steps: a file first, and then three commands. */
const notes = {
  apiVersion: 1,
  name: "notes",
  setup: () => ({
    async collect(workspace) {
      const note = await workspace.readFile("note");
      const field = (read) => ({ type: "json", includeInList: true, read });
      return {
        note: field(() => note),
        trusted: field(() => workspace.trusted),
        folder: field(async () => (await sh(workspace, "pwd")).stdout.trim()),
        streams: field(() => sh(workspace, "echo ' out '; echo err >&2; exit 3")),
        tokens: field(async () => (await sh(workspace, "env | grep TOKEN")).stdout),
      };
    },
  }),
};

async function withWorkspace(t, entry, workspace) {
  const timeouts = { field: 60, collection: 60 };
  const setup = await withCoder(t, { entry, plugins: [notes], timeouts });
  const { box, coder, model } = setup;
  const home = box.write("far", { note: "one", "app/note": "inside" });
  return {
    ...setup,
    home,
    workspace: model.addWorkspace({ name: "a", home, ...workspace }),
    visits: () => [...coder.ssh.sessions, ...coder.mcp.calls],
  };
}

const everything = (folder) => ({
  note: "one",
  trusted: true,
  folder,
  streams: { stdout: " out \n", stderr: "err\n", exitCode: 3 },
  // git needs the workspace's own token, and no answer may show it.
  tokens: "CODER_AGENT_TOKEN=[secret]\n",
});

test("coder ssh: a collection is one session, which ends with it", async (t) => {
  const { coder, host, home, row, visits } = await withWorkspace(t);

  t.like(await row("a"), { metadata: everything(home), errors: undefined });
  t.deepEqual(visits(), [`${USER}/a.main`]);
  await eventually(() => coder.ssh.open === 0);
  await host.listAgents({ forceRefresh: true });
  t.is(visits().length, 2);
});

testWith("script")("coder ssh: a program that forces a terminal gives the same", async (t) => {
  const { coder, home, row } = await withWorkspace(t);
  coder.ssh.terminal = true;

  t.like(await row("a"), { metadata: everything(home), errors: undefined });
});

test("coder ssh: the token of token_env reaches the program and no other command", async (t) => {
  let seen;
  const setup = (_config, host) => ({ ready: async () => (seen = host) });
  const { box, model, row } = await withCoder(t, {
    entry: { token_env: "WORK_KEY" },
    env: { WORK_KEY: TOKEN, CODER_SESSION_TOKEN: "of-another-deployment" },
    plugins: [notes, { apiVersion: 1, name: "local-command", setup }],
  });
  model.addWorkspace({ name: "a", home: box.write("far", { note: TOKEN }) });

  t.like(await row("a"), { metadata: { note: "[secret]" } });
  t.notRegex((await seen.exec("env")).stdout, /WORK_KEY|CODER_SESSION_TOKEN/);
});

for (const era of ["old", "new"]) {
  test(`mcp (${era} server): commands that wait for nothing share a call`, async (t) => {
    const { coder, host, home, row, visits } = await withWorkspace(t, { transport: "mcp" });
    coder.mcp.era = era;

    t.like(await row("a"), { metadata: everything(home), errors: undefined });
    // The folder is found once; then come the file, and the three commands together.
    t.deepEqual(visits(), Array(3).fill(`${USER}/a.main`));
    await host.listAgents({ forceRefresh: true });
    t.is(visits().length, 5);
    t.false(coder.requests.includes("GET /api/experimental/mcp/http"));
  });

  test(`mcp (${era} server): the tool's failure is the row's error`, async (t) => {
    const { coder, row } = await withWorkspace(t, { transport: "mcp" }, { home: undefined });
    coder.mcp.era = era;

    t.regex((await row("a")).errors.coder, /failed to dial the agent/);
  });
}

test("mcp: a workspace is not entered while its start-up scripts run", async (t) => {
  const { model, workspace, row, visits } = await withWorkspace(t, { transport: "mcp" });
  const [agent] = workspace.build.agents;
  model.report(workspace, "working");
  agent.lifecycle_state = "starting";

  const { status, errors } = await row("a");
  t.is(status, "busy");
  t.regex(errors.coder, /start-up scripts are still running/);
  t.deepEqual(visits(), []);

  agent.lifecycle_state = "start_error";
  await eventually(async () => (await row("a")).metadata.note === "one");
});

test("mcp: an answer that is cut short is not quoted, since it holds the agent's token", async (t) => {
  const { coder, row } = await withWorkspace(t, { transport: "mcp" });
  coder.intercept = async (ctx, next) => {
    await next();
    const [part] = ctx.body?.result?.content ?? [];
    if (!part) return;
    const lines = JSON.parse(part.text).output.split("\n").slice(0, 3);
    part.text = JSON.stringify({ output: [...lines, "Command canceled"].join("\n") });
  };

  t.is((await row("a")).errors.coder, `cannot reach ${USER}/a: Command canceled`);
});

test("a background refresh enters after a chat has changed, but not because chats failed", async (t) => {
  const { box, coder, model, workspace, host } = await withWorkspace(t);
  const refresh = async () =>
    (await internalsOf(host).fleet.list({ background: true })).agents[0].metadata.note;
  const chat = model.addChat(workspace, "Go");
  t.is(await refresh(), "one");

  box.write("far", { note: "two" });
  coder.intercept = answering(/chats/, 500);
  t.is(await refresh(), "one");
  coder.intercept = (_ctx, next) => next();
  t.is(await refresh(), "one");
  model.updateChat(chat, { status: "waiting" });
  t.is(await refresh(), "two");
});

test("mcp: a session that Coder has forgotten is replaced", async (t) => {
  const { coder, model, workspace, row } = await withWorkspace(t, { transport: "mcp" });
  coder.mcp.era = "old";
  await row("a");
  coder.mcp.session = "lost in a restart";
  model.report(workspace, "working");

  t.like(await row("a"), { metadata: { note: "one" }, errors: undefined });
});

for (const transport of ["ssh", "mcp"]) {
  test(`${transport}: a stopped workspace is not entered, and keeps its last values`, async (t) => {
    const { model, workspace, row, visits } = await withWorkspace(t, { transport });
    await row("a");
    const before = visits();
    model.setStatus(workspace, "stopped");

    const { status, metadata, errors } = await row("a");
    t.is(status, "offline");
    t.is(metadata.note, "one");
    t.regex(errors.note, /^stale since .*the workspace is stopped/);
    t.deepEqual(visits(), before);
  });

  test(`${transport}: a workspace that stops just after the list is not woken`, async (t) => {
    const { coder, model, workspace, row } = await withWorkspace(t, { transport });
    coder.intercept = async (_ctx, next) => {
      await next();
      if (coder.requests.length === 1) model.setStatus(workspace, "stopped");
    };

    t.regex((await row("a")).errors.coder, /must be started|is stopped/);
    t.is(workspace.build.status, "stopped");
  });

  test(`${transport}: a background refresh enters only after a new build or report`, async (t) => {
    const { box, model, workspace, host, visits } = await withWorkspace(t, { transport });
    const noteOf = async (query) =>
      (await internalsOf(host).fleet.list(query)).agents[0].metadata.note;
    const refresh = () => noteOf({ background: true });
    t.is(await refresh(), "one");
    const before = visits();

    box.write("far", { note: "two" });
    t.deepEqual([await refresh(), await refresh()], ["one", "one"]);
    t.deepEqual(visits(), before);

    model.report(workspace, "working");
    t.is(await refresh(), "two");

    box.write("far", { note: "three" });
    model.build(workspace, "start");
    model.setStatus(workspace, "running");
    t.is(await refresh(), "three");

    box.write("far", { note: "four" });
    t.deepEqual([await noteOf({ forceRefresh: true }), await refresh()], ["four", "four"]);
  });
}

test("the folder is the entry's path, or else the Coder agent's directory", async (t) => {
  const directory = { directory: "$HOME/app", expanded_directory: "" };
  for (const entry of [{ path: "~/app", trust: false }, {}]) {
    const { workspace, home, row } = await withWorkspace(t, entry, { agents: [directory] });
    if (!entry.path) workspace.build.agents[0].expanded_directory = `${home}/app`;

    const metadata = { note: "inside", folder: `${home}/app`, trusted: entry.trust ?? true };
    t.like(await row("a"), { metadata });
  }
});

test("of several Coder agents, the named one is entered, or else the first without a parent", async (t) => {
  const agents = [{ name: "web" }, { name: "box", parent_id: "x" }, { name: "dev" }];
  for (const [entry, target] of [
    [{}, "dev"],
    [{ agent: "box" }, "box"],
  ]) {
    const { row, visits } = await withWorkspace(t, entry, { agents });
    await row("a");
    t.deepEqual(visits(), [`${USER}/a.${target}`]);
  }
});

test("a renamed workspace is entered under its new name", async (t) => {
  const { model, workspace, row } = await withWorkspace(t);
  await row("a");
  workspace.name = "b";
  model.report(workspace, "working");

  t.like(await row("b"), { metadata: { note: "one" }, errors: undefined });
});
