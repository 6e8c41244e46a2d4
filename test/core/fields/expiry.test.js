import { internalsWithClock } from "../../support/internals.js";
import { collector, field } from "../../support/plugins.js";
import { sandbox, valuesOf } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const MINUTE = 60_000;

/** A host with a movable clock, and one field that counts its own reads. */
async function counting(t, options, onRead) {
  const box = sandbox(t);
  box.repository("app", { input: "" });
  let reads = 0;
  const plugin = collector(
    "counter",
    (workspace) => ({ count: field(() => (onRead?.(workspace), ++reads), options) }),
    { watch: true },
  );
  const { fleet, time } = await internalsWithClock(t, box, { plugins: [plugin], paths: ["app"] });
  const read = async () => valuesOf(await fleet.metadata("app", { fields: ["count"] })).count;
  return { ...box, read, time };
}

for (const way of ["pass", "sleep"]) {
  test(`a ttl ends on time, also past the five-minute limit on watched results (${way})`, async (t) => {
    const { read, time } = await counting(t, { ttl: "1h" });
    t.is(await read(), 1);
    time[way](59 * MINUTE);
    t.is(await read(), 1);
    time[way](2 * MINUTE);
    t.is(await read(), 2);
  });

  test(`a watched value expires after five minutes, even with nothing to watch (${way})`, async (t) => {
    const { read, time } = await counting(t, { watch: true });
    t.is(await read(), 1);
    time[way](4 * MINUTE);
    t.is(await read(), 1);
    time[way](2 * MINUTE);
    t.is(await read(), 2);
  });
}

test("expireAt holds across sleep", async (t) => {
  const expire = (workspace) => workspace.expireAt(Date.now() + MINUTE);
  const { read, time } = await counting(t, { watch: true }, expire);
  t.deepEqual([await read(), await read()], [1, 1]);
  time.sleep(2 * MINUTE);
  t.is(await read(), 2);
});

test("setting the wall clock back neither hides a change nor lengthens a ttl", async (t) => {
  const { read, time, commit } = await counting(t, { ttl: 120 });
  t.is(await read(), 1);
  time.setBack(60 * MINUTE);
  commit("app", {});
  t.is(await read(), 2);
  time.pass(3 * MINUTE);
  t.is(await read(), 3);
});

test("with ttl, watch and dependsOn together, each one invalidates the value", async (t) => {
  const box = await counting(t, { ttl: 120, watch: ["input"], dependsOn: ["git_untracked"] });
  t.deepEqual([await box.read(), await box.read()], [1, 1]);
  const changes = [
    () => box.write("app", { input: "edited" }),
    () => box.write("app", { untracked: "" }),
    () => box.git("app", "switch", "--create", "feat"),
    () => box.commit("app", {}),
    () => box.time.pass(3 * MINUTE),
  ];
  for (const [index, change] of changes.entries()) {
    change();
    t.deepEqual([await box.read(), await box.read()], [index + 2, index + 2]);
  }
});

for (const [title, firstOptions] of [
  ["another watched field", { watch: true }],
  ["a field that is never cached", {}],
]) {
  test(`a watched field that awaits a promise of ${title} sees the file change`, async (t) => {
    const box = sandbox(t);
    box.write("app", { version: "one" });
    const plugin = collector("memo", (workspace) => {
      let loading;
      const load = () => (loading ??= workspace.readFile("version"));
      return { a: field(load, firstOptions), b: field(load, { watch: true }) };
    });
    const host = await box.host({ plugins: [plugin], paths: ["app"] });
    const read = async () => valuesOf(await host.getMetadata("app"));
    t.deepEqual(await read(), { a: "one", b: "one" });
    box.write("app", { version: "two" });
    t.deepEqual(await read(), { a: "two", b: "two" });
  });
}

test("expireAt shortens a ttl", async (t) => {
  const expire = (workspace) => workspace.expireAt(Date.now() + MINUTE);
  const { read, time } = await counting(t, { ttl: "1h" }, expire);
  t.deepEqual([await read(), await read()], [1, 1]);
  time.pass(2 * MINUTE);
  t.is(await read(), 2);
});

test("dependsOn invalidates a watched value that has no ttl", async (t) => {
  const box = await counting(t, { watch: true, dependsOn: ["git_untracked"] });
  t.deepEqual([await box.read(), await box.read()], [1, 1]);
  box.write("app", { untracked: "" });
  t.is(await box.read(), 2);
});

test("after a forced read, no other answer keeps the older value", async (t) => {
  const box = sandbox(t);
  let reads = 0;
  const plugin = collector("counter", () => ({ count: field(() => ++reads, { ttl: "1h" }) }), {
    watch: true,
  });
  const host = await box.host({ plugins: [plugin], paths: [box.repository("app")], watch: true });
  const listed = async () =>
    (await host.listAgents({ fields: ["count"] })).agents[0].metadata.count;
  t.deepEqual([await listed(), await listed()], [1, 1]);
  await host.getMetadata("app", { fields: ["count"], forceRefresh: true });
  t.deepEqual([await listed(), reads], [2, 2]);
});
