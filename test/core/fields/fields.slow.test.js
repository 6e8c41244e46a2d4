import { stale, withNote } from "fleetmeta/plugin";
import { collectMetadata, runCollector } from "fleetmeta/testing";
import { collector, field, sleep } from "../../support/plugins.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const never = () => new Promise(() => {});
const errorsOf = ({ data }) =>
  Object.fromEntries(Object.entries(data).map(([name, { error }]) => [name, error]));

test("only the fields that are asked for are read, and they run in parallel", async (t) => {
  let release;
  const gate = new Promise((resolve) => (release = resolve));
  const plugin = collector("lazy", () => ({
    waits: field(() => gate),
    opens: field(() => (release("opened"), "done")),
    unwanted: field(() => t.fail("was read")),
  }));
  t.deepEqual(await runCollector(plugin, { fields: ["waits", "opens"] }), {
    waits: "opened",
    opens: "done",
  });
});

test("a value must have its field's type", async (t) => {
  const plugin = collector("typed", () => ({
    none: field(() => undefined, { type: "string" }),
    text: field(() => 1, { type: "string" }),
    number: field(() => NaN, { type: "number" }),
    flag: field(() => "true", { type: "boolean" }),
    choice: field(() => "c", { type: "enum", values: ["a", "b"] }),
    date: field(() => ({ at: new Date() })),
  }));
  t.deepEqual(errorsOf(await collectMetadata(plugin)), {
    none: undefined,
    text: "expected a string, got 1",
    number: "NaN is not JSON",
    flag: 'expected a boolean, got "true"',
    choice: 'expected one of a, b, got "c"',
    date: "an instance of Date is not JSON",
  });
});

test("the collection's limit ends the fields that are left, and keeps the rest", async (t) => {
  const plugin = collector("slow", () => ({
    quick: field(() => 1),
    own: field(never, { timeout: "100ms" }),
    usual: field(never),
  }));
  t.deepEqual(
    errorsOf(await collectMetadata(plugin, { config: { timeouts: { collection: 1 } } })),
    {
      quick: undefined,
      own: "timed out after 100 ms; raise the field's timeout",
      usual: "the workspace's collection timed out after 1 s; raise timeouts.collection",
    },
  );
});

test("another field is absent, failed, stale or a value, and a cycle is an error", async (t) => {
  const plugin = collector("linked", (workspace) => {
    const via = (name) => field(async () => (await workspace.field(name)) ?? "undefined");
    return {
      fine: field(() => 1),
      hangs: field(never),
      old: field(() => stale(2, "2026-01-01T00:00:00Z", "offline")),
      ...Object.fromEntries(
        ["fine", "hangs", "old", "absent"].map((name) => [`via_${name}`, via(name)]),
      ),
      ping: via("pong"),
      pong: via("ping"),
    };
  });
  const { data } = await collectMetadata(plugin, { config: { timeouts: { field: 0.5 } } });
  t.like(data, {
    old: { value: 2, error: "offline", stale_since: "2026-01-01T00:00:00.000Z" },
    via_fine: { value: 1 },
    via_absent: { value: "undefined" },
    via_hangs: { value: null, error: "hangs failed: timed out after 500 ms; raise timeouts.field" },
    via_old: { value: null, error: "old is stale: offline" },
  });
  for (const name of ["ping", "pong"]) t.regex(data[name].error, /cycle: p\w+ -> p\w+ -> p\w+/);
});

test("a note goes with its value, and to a list that shows or compares it", async (t) => {
  const box = sandbox(t);
  const plugin = collector("sums", ({ name }) => ({
    sum: field(() => (name === "c" ? 9 : withNote(2, "may be too low"))),
  }));
  const paths = ["a", "b", "c"].map((name) => box.write(name, {}));
  const host = await box.host({ paths, plugins: [plugin] });
  const { data } = await host.getMetadata("a", { fields: ["sum"] });
  t.like(data.sum, { value: 2, note: "may be too low", error: undefined });

  const notes = ["sum in a, b: may be too low"];
  t.like(await host.listAgents({ fields: ["sum"] }), { total_count: 3, notes });
  t.like(await host.listAgents({ where: "sum>1" }), { total_count: 3, notes });
  t.like(await host.listAgents({ where: "sum>5" }), { total_count: 1, notes });
  t.like(await host.listAgents({ where: "name=c,sum>5" }), { total_count: 1, notes: undefined });
});

test("higher layers replace and mask fields, and `from` reads past them", async (t) => {
  const low = collector("low", () => ({ a: field(() => "low"), b: field(() => "low") }));
  const high = collector(
    "high",
    (workspace) => ({
      a: field(() => "high"),
      b: false,
      c: field(() => workspace.field("a", { from: "low" })),
    }),
    { layer: "operator" },
  );
  t.deepEqual(await runCollector(low, { plugins: [high] }), { a: "high", c: "low" });
});

test("a collector that fails, or names a field badly, costs only that", async (t) => {
  const many = Object.fromEntries(
    Array.from({ length: 1001 }, (_, index) => [`f${index}`, field(() => 1)]),
  );
  const { data, meta } = await collectMetadata(
    collector("mixed", () => ({
      good: field(() => 1),
      status: field(() => 1),
      "a,b": field(() => 1),
    })),
    {
      plugins: [collector("hangs", never), collector("many", () => many)],
      config: { timeouts: { field: 0.5 } },
    },
  );
  t.deepEqual(Object.keys(data), ["good"]);
  t.like(meta.errors, [
    { source: "hangs", message: "timed out after 500 ms; raise timeouts.field" },
    { source: "many", message: "defines 1001 fields, and the limit is 1000" },
    { source: "mixed", message: 'field "status" has a reserved name' },
    { source: "mixed" },
  ]);
});

test("shared work runs once per collection, and concurrent callers share one run", async (t) => {
  let runs = 0;
  const plugin = collector("shares", (workspace) => {
    const read = () => workspace.share("count", () => sleep(200).then(() => ++runs));
    return { a: field(read), b: field(read) };
  });
  const host = await sandbox(t).host({ paths: ["."], plugins: [plugin], watch: false });
  const ask = async (fields) => (await host.listAgents({ fields })).agents[0].metadata;
  t.deepEqual(await Promise.all([ask(["a", "b"]), ask(["a", "b"]), ask(["b"])]), [
    { a: 1, b: 1 },
    { a: 1, b: 1 },
    { b: 1 },
  ]);
  t.deepEqual(await ask(["a", "b"]), { a: 2, b: 2 });
});
