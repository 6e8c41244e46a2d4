import { withCoder } from "../../../support/coder/host.js";
import { internalsOf } from "../../../support/internals.js";
import { test } from "../../../support/test.js";

test("a workspace keeps one machine, which is closed when the workspace vanishes", async (t) => {
  const { model, host } = await withCoder(t, { plugins: [] });
  const workspace = model.addWorkspace({ name: "a", status: "stopped" });
  const machineNow = async () => {
    await host.listAgents();
    return internalsOf(host).workspaceIndex.entries[0].specs[0]?.machine;
  };
  const machine = await machineNow();

  model.setStatus(workspace, "running");
  t.is(await machineNow(), machine);
  model.setStatus(workspace, "deleted");
  t.is(await machineNow(), undefined);
  const caller = { signal: new AbortController().signal, queue: () => () => {} };
  await t.throwsAsync(machine.resolveFolder("~", caller), { message: /closed/ });
});
