// A source that misbehaves costs only its own rows, as a collector costs only its own fields.
import { symlinkSync } from "node:fs";
import { unreachable } from "fleetmeta/plugin";
import { configure } from "../../support/configure.js";
import { internalsOf } from "../../support/internals.js";
import { collector, field } from "../../support/plugins.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const SECRET = "s3cret-of-the-source";
const ANYTHING = { "~standard": { validate: (value) => ({ value }) } };
const never = () => new Promise(() => {});

/** A host with the folder `app`, and with one entry of a source that `open` implements. */
async function hostWith(t, open, { plugins = [], collection = 10 } = {}) {
  const box = sandbox(t);
  box.write("app", {});
  const folder = box.write("far", { note: "hello" });
  const spec = (listing, more) => ({
    key: "far",
    names: ["far"],
    machine: listing.machine,
    path: folder,
    ...more,
  });
  const setup = (_, host) => {
    host.hideSecret(SECRET);
    return { sources: { odd: { config: ANYTHING, open: () => open(spec) } } };
  };
  return box.host({
    plugins: [{ apiVersion: 1, name: "odd", setup }, ...plugins],
    config: { workspaces: ["app", { odd: true }], timeouts: { collection } },
  });
}

const listing = (more) => (spec) => ({ label: "odd", list: async (on) => [spec(on, more)] });

const BROKEN = {
  "open throws": [() => JSON.parse("{"), /JSON/],
  "open hangs": [never, /^timed out after 1 s; raise timeouts.collection$/],
  "open returns nothing": [() => undefined, /^open\(\) must be an object$/],
  "open returns no list": [() => ({ label: "odd" }), /^open\(\)\.list must be a function$/],
  "list hangs": [() => ({ label: "odd", list: never }), /^timed out after 1 s/],
  "list returns nothing": [() => ({ label: "odd", list: () => {} }), /^list\(\) must be a list$/],
  "list returns a null": [() => ({ label: "odd", list: () => [null] }), /0 must be an object$/],
  "spec has name for names": [listing({ names: undefined, name: "far" }), /names must be a list$/],
  "spec has no key": [listing({ key: null }), /key must be a string$/],
  "spec has no machine": [listing({ machine: undefined }), /machine must be a machine/],
};

for (const [title, [open, cause]] of Object.entries(BROKEN)) {
  test(`a source whose ${title} costs only its own row`, async (t) => {
    const host = await hostWith(t, open, { collection: 1 });
    const [app, odd] = (await host.listAgents()).agents;
    t.like(app, { name: "app", errors: undefined });
    t.like(odd, { name: "odd", status: "unknown" });
    t.regex(odd.errors.odd, cause);
    t.deepEqual((await host.getMetadata("app")).data, {});
  });
}

test("a source that failed to open is opened again by a later list", async (t) => {
  let opened = 0;
  const open = (spec) => (++opened === 1 ? Promise.reject(new Error("not yet")) : listing()(spec));
  const host = await hostWith(t, open);
  const names = async () => (await host.listAgents()).agents.map(({ name }) => name);
  t.deepEqual(await names(), ["app", "odd"]);
  t.deepEqual(await names(), ["app", "far"]);
});

test("details, history, the manager and dispose all have a timeout", async (t) => {
  const manage = { projects: never, roles: never, create: never, transition: never };
  const hooks = { details: never, history: never };
  const open = (spec) => ({ ...listing(hooks)(spec), manage, dispose: never });
  const host = await hostWith(t, open, { collection: 0.3 });
  const timedOut = { message: /timed out after [\d.]+ m?s; raise timeouts.collection/ };
  const { management } = internalsOf(host);
  const { signal } = new AbortController();

  t.regex((await host.showAgent("far")).errors.spec, timedOut.message);
  await t.throwsAsync(host.showTaskHistory("far"), timedOut);
  await t.throwsAsync(management.projects(signal), timedOut);
  await t.throwsAsync(management.roles("any", signal), timedOut);
  await t.throwsAsync(management.create({ name: "a", project: "b", spec: "c" }, signal), timedOut);
  await t.throwsAsync(management.transition("far", "stop", signal), {
    message: /timed out after 1.5 s.*may have begun all the same/,
  });
  await t.notThrowsAsync(host.dispose());
});

test("what details, history and the manager return is checked", async (t) => {
  const hooks = { details: async () => ({ spec: 7 }), history: async () => "none" };
  const manage = { projects: async () => [{ title: "a" }] };
  const host = await hostWith(t, (spec) => ({ ...listing(hooks)(spec), manage }));
  t.is((await host.showAgent("far")).errors.spec, "details().spec must be a string");
  await t.throwsAsync(host.showTaskHistory("far"), { message: "history() must be a list" });
  await t.throwsAsync(internalsOf(host).management.projects(new AbortController().signal), {
    message: "odd: projects().0.name must be a string",
  });
});

test("no secret leaves a source, in a result or an error", async (t) => {
  const text = `uses ${SECRET}`;
  const refuse = () => Promise.reject(new Error(text));
  const hooks = {
    project: text,
    role: text,
    agent: { status: "waiting", task: text, detail: text },
    details: async () => ({ workspaceId: text, spec: text }),
    history: async () => [{ state: text, message: text, uri: text, created_at: "" }],
  };
  const manage = {
    projects: async () => [{ name: text, description: text }],
    roles: refuse,
    transition: async () => text,
  };
  const check = () => [{ name: text, result: "ok", message: text }];
  const described = collector("described", () => ({
    a: field(refuse, { description: text, type: "enum", values: [text] }),
  }));
  const open = (spec) => ({ ...listing(hooks)(spec), manage, check });
  const host = await hostWith(t, open, { plugins: [described] });
  const { management, doctor } = internalsOf(host);
  const { signal } = new AbortController();

  const answers = await Promise.all([
    host.listAgents(),
    host.showAgent("far"),
    host.showTaskHistory("far"),
    management.projects(signal),
    management.roles("any", signal).catch(({ message, stack }) => [message, stack]),
    management.transition("far", "stop", signal),
    doctor.examine(),
  ]);
  for (const answer of answers.map((each) => JSON.stringify(each))) {
    t.false(answer.includes(SECRET), answer);
    t.true(answer.includes("uses [secret]"), answer);
  }
});

test("a plugin's own machine may throw from hold, and gets last known values when unreachable", async (t) => {
  let down = false;
  const whileUp = (value) =>
    down ? Promise.reject(unreachable("no route")) : Promise.resolve(value);
  const machine = {
    id: "own",
    hold: () => (down ? JSON.parse("{") : () => Promise.reject(new Error("late"))),
    exec: () => whileUp({ stdout: "", stderr: "", exitCode: 127 }),
    resolveFolder: whileUp,
    readFile: (_, path) => whileUp(path === "note" ? "hello" : undefined),
  };
  const note = collector("note", (workspace) => ({
    note: field(() => workspace.readFile("note")),
  }));
  const host = await hostWith(t, listing({ machine }), { plugins: [note] });
  const read = async () => (await host.getMetadata("far", { fields: ["note"] })).data.note;
  t.like(await read(), { value: "hello", error: undefined });
  down = true;
  t.like(await read(), { value: "hello", error: "no route" });
});

test("every call is counted against its plugin", async (t) => {
  const fields = collector("fields", () => ({ good: field(() => 1), bad: field(() => NaN) }));
  const host = await hostWith(t, listing({ details: async () => 7 }), { plugins: [fields] });
  await host.showAgent("far");
  const { stats } = internalsOf(host).pluginCalls;
  // setup, open, list and details; setup, collect and two reads.
  t.like(stats.get("odd"), { calls: 4, failures: 1 });
  t.like(stats.get("fields"), { calls: 4, failures: 1 });
  t.true(stats.get("odd").milliseconds > 0);
});

test("a report reaches a local workspace that a plugin lists under a key of its own", async (t) => {
  const box = sandbox(t);
  box.repository("real", { "src/file": "" });
  symlinkSync(box.path("real"), box.path("link"));
  const source = `export default { apiVersion: 1, name: "tickets", setup: () => ({ sources: { ticket: {
    config: { "~standard": { validate: (value) => ({ value }) } },
    open: ({ ticket, folder }) => ({ label: ticket,
      list: async ({ machine }) => [{ key: ticket, names: [ticket], machine, path: folder }] }),
  } } }) };`;
  const workspaces = [{ ticket: "T-1", folder: box.path("link") }];
  configure(box, { plugins: { "./tickets.mjs": {} }, workspaces }, { "tickets.mjs": source });

  t.like(await box.cli(["report", "waiting", "Which one?"], { cwd: "real/src" }), { stderr: "" });
  t.like((await (await box.host()).listAgents()).agents, [
    {
      name: "T-1",
      status: "waiting",
      current_task: "Which one?",
      metadata: { git_branch: "main" },
    },
  ]);
});

test("a report does not wait for a source that says it is remote", async (t) => {
  let lists = 0;
  const host = await hostWith(t, () => ({ label: "odd", remote: true, list: () => (lists++, []) }));
  await internalsOf(host).statuses.report({ path: "far" }, "busy");
  t.is(lists, 0);
});

test("a wrong spec costs no other, and loose types mean what they say", async (t) => {
  const at = "2026-01-01T00:00:00.000Z";
  const agent = { status: "running", reportedAt: new Date(at) };
  const loose = { key: 7, names: [8, undefined], project: 9, trusted: 1, agent };
  const list = (spec) => async (on) => [spec(on, loose), spec(on, { path: "a\0" }), spec(on)];
  const host = await hostWith(t, (spec) => ({ list: list(spec) }));
  t.like((await host.listAgents()).agents, [
    { name: "8", project: "9", status: "unknown", status_since: at },
    { name: "app" },
    { name: "far", errors: undefined },
    { name: "odd", errors: { odd: "list().1.path must be free of NUL characters" } },
  ]);
});

test("a report from a listed folder does not wait for a source that was never listed", async (t) => {
  let lists = 0;
  const host = await hostWith(t, () => ({ label: "odd", list: () => (lists++, []) }));
  await internalsOf(host).statuses.report({ path: "app" }, "busy");
  t.is(lists, 0);
});

test("a source's local workspaces keep their last known values while it is down", async (t) => {
  let down = false;
  const list = (spec) => async (on) => (down ? Promise.reject(new Error("down")) : [spec(on)]);
  const note = collector("note", (workspace) => ({
    note: field(() => workspace.readFile("note")),
  }));
  const host = await hostWith(t, (spec) => ({ label: "odd", list: list(spec) }), {
    plugins: [note],
  });
  await host.getMetadata("far");
  down = true;
  t.like((await host.getMetadata("far")).data.note, { value: "hello", error: "down" });
});
