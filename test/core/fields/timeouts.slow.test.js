import { collectMetadata, runCollector } from "fleetmeta/testing";
import { collector, field, sleep } from "../../support/plugins.js";
import { test } from "../../support/test.js";

const never = () => new Promise(() => {});
const SHORT = { timeouts: { field: 0.4, collection: 0.8 } };
const slowly = (value) => sleep(1200).then(() => value);

test("a field's own timeout holds past the collection's, for the fields that read it too", async (t) => {
  const plugin = collector("slow", (workspace) => ({
    suite: field(() => slowly("pass"), { timeout: 60 }),
    summary: field(async () => `suite: ${await workspace.field("suite")}`),
  }));
  t.deepEqual(await runCollector(plugin, { config: SHORT, fields: ["summary"] }), {
    summary: "suite: pass",
  });
});

test("a field's own timeout holds for its batch, its shared work and the host's commands", async (t) => {
  const setup = (_, host) => {
    const load = host.batch(slowly, { maxSize: 10 });
    const collect = (workspace) => ({
      batched: field(() => load("key"), { timeout: 60 }),
      shared: field(() => workspace.share("work", () => slowly(1), { timeout: 60 })),
      command: field(async () => (await host.exec("sleep", ["1.2"])).exitCode, { timeout: 60 }),
    });
    return { collect };
  };
  t.deepEqual(await runCollector({ apiVersion: 1, name: "slow", setup }, { config: SHORT }), {
    batched: "key",
    shared: 1,
    command: 0,
  });
});

test("a timeout names the setting to raise", async (t) => {
  const plugin = collector("slow", () => ({
    usual: field(never),
    own: field(never, { timeout: "100ms" }),
  }));
  const { data } = await collectMetadata(plugin, { config: { timeouts: { field: 0.3 } } });
  t.is(data.usual.error, "timed out after 300 ms; raise timeouts.field");
  t.is(data.own.error, "timed out after 100 ms; raise the field's timeout");

  const config = { timeouts: { collection: 0.6 } };
  const { meta } = await collectMetadata(collector("hangs", never), { config });
  t.is(meta.errors[0].message, "timed out after 300 ms; raise timeouts.collection");
});
