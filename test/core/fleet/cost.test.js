// A list pays only for the workspaces that it shows, and a slow one holds up no other's change.
import { internalsOf } from "../../support/internals.js";
import { collector, field } from "../../support/plugins.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

/** Repositories a, b and c, of which b is dirty and c is busy. `reads` records each run of `suite`. */
async function fleet(t, read = () => "pass", options = {}) {
  const box = sandbox(t);
  for (const name of "abc") box.repository(`fleet/${name}`, { input: "first" });
  box.write("fleet/b", { new: "" });
  const reads = [];
  const plugin = collector(
    "suite",
    (workspace) => ({ suite: field(() => (reads.push(workspace.name), read(workspace)), options) }),
    { watch: true },
  );
  const host = await box.host({ plugins: [plugin], paths: ["fleet/*"] });
  await host.reportStatus("c", "busy");
  return { ...box, host, reads };
}

test("a costly field runs only where the cheaper conditions hold", async (t) => {
  const { host, reads } = await fleet(t);
  const cases = {
    "name=a": ["a"],
    "suite=pass,project!=a|b": ["c"],
    "status=busy": ["c"],
    "suite=pass,git_dirty=true": ["b"],
    "name=nobody": [],
  };
  for (const [where, names] of Object.entries(cases)) {
    const { agents } = await host.listAgents({ where, fields: ["suite"] });
    t.deepEqual(
      { shown: agents.map(({ name }) => name), read: reads.splice(0) },
      { shown: names, read: names },
      where,
    );
  }
});

test("a wait for named agents collects no other", async (t) => {
  const { host, reads } = await fleet(t);
  const { signal } = new AbortController();
  const { agents } = await internalsOf(host).waiting.until(
    { where: "suite=pass" },
    { names: ["b"], signal },
  );
  t.like(agents, [{ name: "b" }]);
  t.deepEqual(reads, ["b"]);
});

test("a field of a workspace that a condition skips is no typo", async (t) => {
  const box = sandbox(t);
  for (const name of "ab") box.write(`fleet/${name}`, {});
  const plugin = collector("own", ({ name }) => (name === "b" ? { only_b: field(() => 1) } : {}));
  const host = await box.host({ plugins: [plugin], paths: ["fleet/*"] });
  t.is((await host.listAgents({ where: "name=a", fields: ["only_b"] })).total_count, 1);
  await t.throwsAsync(host.listAgents({ where: "name=a", fields: ["only_c"] }), {
    message: /did you mean "only_b"/,
  });
});

test("a question is told while another workspace's field is still running", async (t) => {
  let finish, started;
  const running = new Promise((resolve) => (started = resolve));
  const read = async (workspace) => {
    const input = await workspace.readFile("input");
    return input === "first" ? input : new Promise((resolve) => ((finish = resolve), started()));
  };
  const { host, write, reads } = await fleet(t, read, { watch: true, timeout: 600 });
  const stop = new AbortController();
  t.teardown(() => stop.abort());
  const lists = internalsOf(host).changes.follow({ fields: ["suite"] }, stop.signal);
  const next = async () =>
    (await lists.next()).value.agents.map(({ status, metadata }) => `${status} ${metadata.suite}`);

  t.deepEqual(await next(), ["unknown first", "unknown first", "busy first"]);
  write("fleet/a", { input: "second" });
  const asked = next();
  await running;
  await host.reportStatus("b", "waiting", "Which one?");
  t.deepEqual(await asked, ["unknown first", "waiting first", "busy first"]);
  finish("second");
  t.deepEqual(await next(), ["unknown second", "waiting first", "busy first"]);
  t.deepEqual(reads.toSorted(), ["a", "a", "b", "c"]);
});

test("a wait leaves out an agent that stopped matching while its fields were read", async (t) => {
  let reports = ["idle"];
  const read = async () => {
    for (const status of reports.splice(0)) await host.reportStatus("c", status);
    return "pass";
  };
  const { host } = await fleet(t, read);
  const { signal } = new AbortController();
  const wait = (timeout) =>
    internalsOf(host).waiting.until(
      { where: "status=busy", fields: ["suite"] },
      { timeout, signal },
    );
  t.like(await wait(0), { total_count: 0, timed_out: true });

  await host.reportStatus("c", "busy");
  reports = ["idle"];
  const waiting = wait();
  await eventually(async () => (await host.listAgents({ where: "status=idle" })).total_count > 0);
  await host.reportStatus("c", "busy");
  t.like(await waiting, { agents: [{ name: "c", status: "busy" }], timed_out: false });
});
