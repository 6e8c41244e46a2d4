import fc from "fast-check";
import { Api } from "../../../../dist/plugins/sources/coder/api.js";
import { answering, withCoder } from "../../../support/coder/host.js";
import { USER } from "../../../support/coder/index.js";
import { test } from "../../../support/test.js";

const namesIn = ({ agents }) => agents.map(({ name }) => name);
const count = (coder, pattern) => coder.requests.filter((line) => pattern.test(line)).length;

const historyOf = async ({ host }) => (await host.showTaskHistory("a")).tasks;

test("a row has the template, the preset and the latest report", async (t) => {
  const { model, row } = await withCoder(t);
  model.report(model.addWorkspace({ name: "Fix", role: "Reviewer" }), "working", "Reading");

  t.like(await row("Fix"), {
    project: "App",
    role: "Reviewer",
    status: "busy",
    current_task: "Reading",
    status_since: "2026-01-01T00:00:00.000Z",
    errors: undefined,
  });
});

test("an entry leaves out the workspaces that it excludes", async (t) => {
  const { model, host } = await withCoder(t, { entry: { exclude: ["scratch-*"] } });
  for (const name of ["fix", "scratch-1"]) model.addWorkspace({ name });

  t.deepEqual(namesIn(await host.listAgents()), ["fix"]);
});

test("every call reads the list and the status anew", async (t) => {
  const { coder, model, row } = await withCoder(t);
  coder.version = "v2.27.1";
  const workspace = model.addWorkspace({ name: "a" });
  t.like(await row("a"), { status: "unknown", status_detail: "nothing has been reported" });

  const statuses = { working: "busy", idle: "idle", failure: "waiting", complete: "idle" };
  for (const [state, status] of Object.entries({ ...statuses, constructor: "unknown" })) {
    model.report(workspace, state, `Now ${state}`);
    t.like(await row("a"), { status, current_task: `Now ${state}` });
  }
  model.setStatus(workspace, "deleted");
  t.is(await row("a"), undefined);
  t.is(count(coder, /chats/), 0);
});

test("an idle report that only repeats a failure leaves the agent waiting", async (t) => {
  const { model, row } = await withCoder(t);
  const workspace = model.addWorkspace({ name: "a" });
  const after = async (...reports) => {
    for (const [state, message] of reports) model.report(workspace, state, message);
    return row("a");
  };

  const { status_since } = await after(["failure", "Which key?"]);
  t.like(await after(["idle", "Which key?"]), { status: "waiting", status_since });
  // The user's answer is reported as work, still with the old message.
  t.like(await after(["working", "Which key?"], ["idle", "Which key?"]), { status: "idle" });
  t.like(await after(["failure", "Which key?"], ["idle", "Found it"]), { status: "idle" });
});

test("a workspace that is not running is offline, whatever it last reported", async (t) => {
  const { model, row } = await withCoder(t);
  const workspace = model.addWorkspace({ name: "a" });
  model.report(workspace, "working", "Old news");
  model.paused = true;

  for (const status of ["pending", "starting", "stopping", "stopped", "canceling", "deleting"]) {
    model.setStatus(workspace, status);
    const status_detail = `the workspace is ${status}`;
    t.like(await row("a"), { status: "offline", status_detail, current_task: null });
  }
  model.setStatus(workspace, "failed");
  const status_detail = "the workspace's start build failed: terraform apply: exit 1";
  t.like(await row("a"), { status: "offline", status_detail });
  model.setStatus(workspace, "hibernating");
  t.like(await row("a"), { status: "unknown", status_detail: "the workspace is hibernating" });
});

test("a report from an earlier build is not believed", async (t) => {
  const { model, row } = await withCoder(t);
  const workspace = model.addWorkspace({ name: "a" });
  model.report(workspace, "working", "Before the restart");
  model.setStatus(workspace, "running");

  t.like(await row("a"), { status: "unknown", current_task: null });
});

test("a running workspace whose Coder agent is absent or not ready says so", async (t) => {
  const { model, host } = await withCoder(t);
  model.addWorkspace({ name: "a", agents: [] });
  model.report(model.addWorkspace({ name: "b", agents: [{ status: "timeout" }] }), "working");
  model.addWorkspace({ name: "c", agents: [{ lifecycle_state: "starting" }] });

  t.deepEqual(
    (await host.listAgents()).agents.map((each) => [each.status, each.status_detail, !each.errors]),
    [
      ["unknown", "the workspace has no Coder agent", false],
      ["unknown", "Coder's agent main is not connected (timeout)", false],
      ["unknown", "not ready (starting)", true],
    ],
  );
});

test("a role is named by the build's own template version, whose presets are read once", async (t) => {
  const { coder, model, host } = await withCoder(t);
  model.addWorkspace({ name: "a", role: "Reviewer" });
  model.addWorkspace({ name: "b" });
  model.addWorkspace({ name: "c", template: model.templates[1] });
  model.publish(model.templates[0], { presets: [{ name: "Tester" }] });
  model.addWorkspace({ name: "d", role: "Tester" });

  await host.listAgents();
  t.deepEqual(
    (await host.listAgents()).agents.map(({ project, role }) => [project, role]),
    [
      ["App", "Reviewer"],
      ["App", null],
      ["plain", "coder"],
      ["App", "Tester"],
    ],
  );
  t.is(count(coder, /presets/), 3);
});

test("presets that cannot be read cost only the role, and only until they can", async (t) => {
  const { coder, model, row } = await withCoder(t);
  model.report(model.addWorkspace({ name: "a", role: "Coder" }), "working");

  coder.intercept = answering(/presets/, 500);
  const status_detail = "the role is unknown: Coder answered 500: No.";
  t.like(await row("a"), { role: null, status: "busy", status_detail });
  coder.intercept = (_ctx, next) => next();
  t.like(await row("a"), { role: "Coder", status_detail: undefined });
});

test("only the user's own workspaces are listed, unless the query says otherwise", async (t) => {
  for (const [entry, names] of [
    [{}, ["fix"]],
    [{ query: "" }, ["other/fix", `${USER}/fix`]],
  ]) {
    const { model, host } = await withCoder(t, { entry });
    model.addWorkspace({ name: "fix" });
    model.addWorkspace({ name: "fix", owner: "other" });
    t.deepEqual(namesIn(await host.listAgents()), names);
  }
});

test("a renamed workspace keeps its id", async (t) => {
  const { model, row } = await withCoder(t);
  const workspace = model.addWorkspace({ name: "a" });
  const { id } = await row("a");
  workspace.name = "b";

  t.like(await row("b"), { id });
});

test("a long list is read in pages", async (t) => {
  const { coder, model, host } = await withCoder(t);
  for (let index = 0; index < 205; index++) model.addWorkspace({ name: `w${index}` });

  t.is((await host.listAgents()).total_count, 205);
  t.is(count(coder, /workspaces\?/), 3);
});

test("workspaces that Coder counts but does not send cost no request, and hide no other", async (t) => {
  const { coder, model, host } = await withCoder(t);
  model.addWorkspace({ name: "first" });
  model.addWorkspace({ name: "hidden", unreadable: true });
  t.deepEqual(namesIn(await host.listAgents()), ["first"]);
  t.is(count(coder, /workspaces\?/), 1);

  // The whole second page is empty.
  for (let index = 0; index < 200; index++) {
    model.addWorkspace({ name: `w${index}`, unreadable: true });
  }
  model.addWorkspace({ name: "last" });
  t.deepEqual(namesIn(await host.listAgents()), ["first", "last"]);
  t.is(count(coder, /workspaces\?/), 1 + 3);
});

test("however the order shifts between pages, each workspace is listed once", async (t) => {
  const shifts = fc.infiniteStream(fc.nat(350));
  const property = fc.asyncProperty(fc.nat(350), shifts, async (size, shift) => {
    const all = Array.from({ length: size }, (_, id) => ({ id }));
    const api = new Api();
    api.page = async (_query, { offset = 0, limit = size }) => {
      all.push(...all.splice(0, shift.next().value));
      return { workspaces: all.slice(offset, offset + limit), count: size };
    };
    const ids = (await api.workspaces("")).map(({ id }) => id);
    return ids.length === size && new Set(ids).size === size;
  });
  await t.notThrowsAsync(fc.assert(property, { seed: 5 }));
});

test("the detailed view reads the spec back from the configured parameter", async (t) => {
  const { model, host } = await withCoder(t, { entry: { prompt_parameter: "mode" } });
  const { id } = model.addWorkspace({ name: "a", values: { "AI Prompt": "No", mode: "Yes\n" } });
  model.addWorkspace({ name: "b", status: "stopped" });

  t.like(await host.showAgent("a"), { workspace_id: id, spec: "Yes\n" });
  t.like(await host.showAgent("b"), { spec: null, status: "offline" });
});

test("a spec that cannot be read is an error beside the rest", async (t) => {
  const { coder, model, host } = await withCoder(t);
  model.addWorkspace({ name: "a", status: "stopped" });
  coder.intercept = answering(/parameters/, 500);

  const errors = { spec: "Coder answered 500: No." };
  t.like(await host.showAgent("a"), { status: "offline", spec: null, errors });
});

test("history is sorted by time, not by Coder's order or the text of its timestamps", async (t) => {
  const setup = await withCoder(t);
  const { model } = setup;
  const workspace = model.addWorkspace({ name: "a" });
  const uri = "https://example.com/1";
  model.report(workspace, "working", "second", { created_at: "2026-01-01T10:30:00.123456Z", uri });
  model.report(workspace, "working", "first", { created_at: "2026-01-01T11:00:00+01:00" });
  model.report(workspace, "complete", "third", { created_at: "2026-01-01T06:00:00.5-05:00" });

  t.deepEqual(await historyOf(setup), [
    { state: "complete", message: "third", uri: null, created_at: "2026-01-01T11:00:00.500Z" },
    { state: "working", message: "second", uri, created_at: "2026-01-01T10:30:00.123Z" },
    { state: "working", message: "first", uri: null, created_at: "2026-01-01T10:00:00.000Z" },
  ]);
  model.setStatus(workspace, "stopped");
  t.deepEqual(
    (await historyOf(setup)).map(({ message }) => message),
    ["third"],
  );
});
