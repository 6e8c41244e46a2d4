import { collector, field } from "../../support/plugins.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

/** A host with a cached field that counts its own reads. */
async function counting(t, watch, more) {
  const box = sandbox(t);
  box.repository("app", { definition: "first" });
  let reads = 0;
  const plugin = collector(
    "counter",
    async (workspace) => {
      const definition = await workspace.readFile("definition");
      const read = () => (
        ++reads,
        definition === "broken" ? Promise.reject(new Error(`${reads}`)) : reads
      );
      return { count: field(read, { ttl: 600, ...more }) };
    },
    { watch },
  );
  const host = await box.host({ plugins: [plugin], paths: ["app"], watch });
  const read = async (query) => {
    const { value, error } = (await host.getMetadata("app", { fields: ["count"], ...query })).data
      .count;
    return error ?? value;
  };
  return { ...box, read };
}

for (const watch of [true, false]) {
  const way = watch ? "with watching" : "without watching";

  test(`a value is kept until the branch, commit or defining file changes, ${way}`, async (t) => {
    const box = await counting(t, watch);
    t.deepEqual([await box.read(), await box.read()], [1, 1]);
    box.write("app", { unrelated: "" });
    t.is(await box.read(), 1);
    box.git("app", "switch", "--create", "feat");
    t.deepEqual([await box.read(), await box.read()], [2, 2]);
    box.commit("app", {});
    t.is(await box.read(), 3);
    box.write("app", { definition: "second" });
    t.is(await box.read(), 4);
    t.deepEqual([await box.read({ forceRefresh: true }), await box.read()], [5, 5]);
  });

  test(`a value goes with its ttl or a field that it depends on, ${way}`, async (t) => {
    const brief = await counting(t, watch, { ttl: "200ms" });
    t.is(await eventually(async () => (await brief.read()) > 1), true);
    const dependent = await counting(t, watch, { dependsOn: ["git_dirty"] });
    t.deepEqual([await dependent.read(), await dependent.read()], [1, 1]);
    dependent.write("app", { unrelated: "" });
    t.is(await dependent.read(), 2);
  });

  test(`an error is not kept, ${way}`, async (t) => {
    const box = await counting(t, watch);
    box.write("app", { definition: "broken" });
    t.deepEqual([await box.read(), await box.read()], ["1", "2"]);
  });
}
