import { rmSync } from "node:fs";
import { Requests } from "../../../dist/core/engine/requests.js";
import { WorkspaceHandles } from "../../../dist/core/fields/workspace-handles.js";
import { internalsWithClock } from "../../support/internals.js";
import { collector, field } from "../../support/plugins.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const MINUTE = 60_000;

/** A host over two folders, with the fields that `collect` gives and a clock that can be moved. */
async function start(t, collect) {
  const box = sandbox(t);
  const paths = [box.write("app", { a: "" }), box.write("lib", { a: "" })];
  const plugins = [collector("slow", collect, { watch: true })];
  const host = await internalsWithClock(t, box, { plugins, paths });
  const read = (name, options = {}) =>
    host.get(Requests).run(options, async (job) => {
      const app = (await host.workspaceIndex.list(job)).find((each) => each.name === "app");
      const value = host.get(WorkspaceHandles).fieldsOf(app).field(job, name);
      return Promise.resolve(value).catch(String);
    });
  return { box, host, read };
}

function counter(options) {
  let reads = 0;
  return field(() => ++reads, options);
}

test("a fingerprint keeps a value past the engine's own limit", async (t) => {
  const suite = counter({ fingerprint: () => "same" });
  const { host, read } = await start(t, () => ({ suite }));
  await read("suite");
  host.time.pass(600 * MINUTE);
  t.deepEqual([await read("suite"), await read("suite", { oneShot: true })], [1, 1]);
});

test("a changed fingerprint reruns the field even for a poll, which takes expired results", async (t) => {
  const { box, read } = await start(t, (workspace) => ({
    suite: counter({ fingerprint: () => workspace.readFile("a") }),
  }));
  const poll = () => read("suite", { asOf: 0, background: true });
  t.deepEqual([await poll(), await poll()], [1, 1]);
  box.write("app", { a: "changed" });
  t.deepEqual([await poll(), await poll()], [2, 2]);
});

test("a stored ttl ends on time, even if the clock is set back", async (t) => {
  const stored = counter({ ttl: "10m", cacheKey: "1" });
  const { host, read } = await start(t, () => ({ stored }));
  await read("stored");
  host.time.setBack(60 * MINUTE);
  host.time.pass(9 * MINUTE);
  t.is(await read("stored", { oneShot: true }), 1);
  host.time.pass(2 * MINUTE);
  t.is(await read("stored"), 2);
});

test("a one-shot request reruns what only a ttl in memory keeps, and what is built on it", async (t) => {
  const plain = counter({ ttl: "10m" });
  const { read } = await start(t, (workspace) => ({
    plain,
    built: field(() => workspace.field("plain"), { watch: true }),
  }));
  t.deepEqual([await read("built"), await read("built")], [1, 1]);
  t.is(await read("built", { oneShot: true }), 2);
});

test("a list does not wait for a run that a one-shot request waits for", async (t) => {
  let finish;
  let reads = 0;
  const slow = () => (reads++, new Promise((resolve) => (finish = resolve)));
  const { host, read } = await start(t, ({ name }) =>
    name === "app" ? { suite: field(slow, { background: true, timeout: 60 }) } : undefined,
  );
  const waiting = read("suite", { oneShot: true });
  await eventually(() => finish);
  const { agents } = await host.fleet.list({ fields: ["suite"] });
  t.regex(agents[0].errors.suite, /running in the background/);
  finish(7);
  t.deepEqual([await waiting, await read("suite"), reads], [7, 7, 1]);
});

test("a background run ends when its workspace goes", async (t) => {
  let signal;
  const { box, host, read } = await start(t, (workspace) => ({
    suite: field(() => new Promise(() => (signal = workspace.signal)), {
      background: true,
      timeout: 600,
    }),
  }));
  await read("suite");
  await eventually(() => signal);
  rmSync(box.path("app"), { recursive: true });
  await host.fleet.list({ fields: [] });
  t.true(signal.aborted);
});
