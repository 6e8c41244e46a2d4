import { answering } from "../../../support/coder/host.js";
import { startCoder, USER } from "../../../support/coder/index.js";
import { internalsOf } from "../../../support/internals.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const { signal } = new AbortController();
const AGENT = { name: "fix", project: "App", spec: "Go" };

/** `entriesOf` makes the entries from a managed one, and from the sandbox. */
async function managing(t, entriesOf = (entry) => [entry]) {
  const box = sandbox(t);
  const coder = await startCoder(t);
  const workspaces = entriesOf({ ...coder.entry, manage: true }, box);
  const host = await box.host({ config: { workspaces }, env: coder.env });
  const { management } = internalsOf(host);
  const act = (name, transition, force = true) =>
    management.transition(name, transition, signal, { force });
  return { coder, model: coder.model, management, act };
}

test("stop, restart and delete take only an exact name or id; start takes any case", async (t) => {
  const { model, act } = await managing(t);
  const workspace = model.addWorkspace({ name: "Fix-Login" });

  let id;
  for (const transition of ["stop", "restart", "delete"]) {
    for (const name of ["fix-login", `${USER}/Fix-Login`]) {
      const { message } = await t.throwsAsync(act(name, transition), { name: "UsageError" });
      id = /exact name or id; did you mean 'Fix-Login' \((\w+)\)/.exec(message)[1];
    }
    for (const name of ["Fix", "*", "Fix-Login ", "Fix-Login,x", id.slice(0, 7)]) {
      await t.throwsAsync(act(name, transition), { name: "NotFoundError" });
    }
  }
  t.is(workspace.build.number, 1);
  t.like(await act("fix-login", "start"), { agent_name: "Fix-Login" });
  t.like(await act(id, "delete"), { agent_name: "Fix-Login" });
  t.is(workspace.build.transition, "delete");
});

test("a name that two owners use is refused, and the full name acts on one", async (t) => {
  const { model, act } = await managing(t, (entry) => [{ ...entry, query: "" }]);
  const mine = model.addWorkspace({ name: "fix" });
  const theirs = model.addWorkspace({ name: "fix", owner: "other" });

  await t.throwsAsync(act("fix", "delete"), { message: /ambiguous; use one of: other\/fix/ });
  await act(`${USER}/fix`, "delete");
  t.deepEqual([mine.build.transition, theirs.build.transition], ["delete", "start"]);
});

test("only what a managed entry lists can be acted on", async (t) => {
  const { model, act } = await managing(t, (entry, box) => [
    entry,
    { coder: entry.coder, query: "" },
    box.write("folder", {}),
  ]);
  model.addWorkspace({ name: "mine" });
  model.addWorkspace({ name: "theirs", owner: "other" });

  for (const name of ["theirs", "folder"]) {
    await t.throwsAsync(act(name, "stop"), { message: /not belong to a source with manage: true/ });
  }
  t.like(await act("mine", "stop"), { agent_name: "mine" });
});

test("while the list cannot be read, its cause is the answer and nothing is acted on", async (t) => {
  const { coder, model, act } = await managing(t);
  const workspace = model.addWorkspace({ name: "fix" });
  await act("fix", "start");
  coder.intercept = answering(/workspaces\?/, 401);

  for (const name of ["fix", "never-seen"]) {
    await t.throwsAsync(act(name, "delete"), { message: /may have expired/ });
  }
  t.is(workspace.build.number, 1);
});

test("a new agent is given back under the name that the fleet has for it", async (t) => {
  const { management, act } = await managing(t, (entry, box) => [entry, box.write("fix", {})]);

  const { name } = await management.create(AGENT, signal);
  t.is(name, `${USER}/fix`);
  t.like(await act(name, "stop"), { agent_name: name });
});

test("a new agent that the query leaves out is said to be so", async (t) => {
  const { management } = await managing(t, (entry) => [{ ...entry, query: "template:plain" }]);

  t.regex((await management.create(AGENT, signal)).message, /query leaves it out/);
});

test("with several managed sources, a project names its source", async (t) => {
  const second = await startCoder(t);
  const { coder, management } = await managing(t, (entry) => [
    entry,
    { ...entry, query: "template:plain" },
    { ...second.entry, manage: true },
  ]);
  const [one, two] = [coder, second].map(({ url }) => new URL(url).host);
  const names = async () => (await management.projects(signal)).projects.map(({ name }) => name);

  t.deepEqual(await names(), [`${one}::App`, `${one}::plain`, `${two}::App`, `${two}::plain`]);
  await t.throwsAsync(management.create(AGENT, signal), { message: /use one of: .*::App/ });
  await management.create({ ...AGENT, project: `${two}::App` }, signal);
  t.deepEqual([coder.model.live.length, second.model.live.length], [0, 1]);

  coder.intercept = answering(/./, 503);
  t.deepEqual(await names(), [`${two}::App`, `${two}::plain`]);
  t.deepEqual((await management.projects(signal)).errors, { [one]: "Coder answered 503: No." });
  second.intercept = coder.intercept;
  await t.throwsAsync(management.projects(signal), { message: /503.*503/ });
});
