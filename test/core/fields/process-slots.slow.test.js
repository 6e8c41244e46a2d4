import { availableParallelism } from "node:os";
import { collector, field } from "../../support/plugins.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

test("waiting for a process slot counts against no limit", async (t) => {
  const box = sandbox(t);
  // Five times the number of slots, so that the last commands wait longer than the limits.
  const count = 5 * Math.max(32, 4 * availableParallelism());
  for (let index = 0; index < count; index++) box.write(`fleet/${index}`, {});
  const plugin = collector("sleepy", (workspace) => ({
    slept: field(async () => (await workspace.exec("sleep", ["0.6"])).exitCode),
  }));
  const config = { timeouts: { field: 2, collection: 2 } };
  const host = await box.host({ plugins: [plugin], paths: ["fleet/*"], config });
  const startedAt = performance.now();
  t.is((await host.listAgents({ where: "slept=0" })).total_count, count);
  t.true(performance.now() - startedAt > 2000, "too few commands to wait past the limits");
});
