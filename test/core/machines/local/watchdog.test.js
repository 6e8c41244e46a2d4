import { spawn } from "node:child_process";
import { once } from "node:events";
import { isRunning } from "../../../support/processes.js";
import { eventually } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const MODULE = new URL("../../../../dist/core/machines/local/processes.js", import.meta.url);

test("the watchdog spares a group that was removed, whose id may be another's by then", async (t) => {
  const pids = Array.from({ length: 5 }, () => {
    const child = spawn("sleep", ["300"], { detached: true, stdio: "ignore" });
    t.teardown(() => child.kill());
    return child.pid;
  });
  const [first, second, middle, fourth, last] = pids;
  const script = `
    import { Watchdog } from "${MODULE}";
    const watchdog = new Watchdog();
    watchdog.start();
    for (const id of [${pids}]) watchdog.add(id);
    for (const id of [${[middle, first, last]}]) watchdog.remove(id);`;
  await once(spawn(process.execPath, ["--input-type=module", "-e", script]), "exit");
  await eventually(() => !isRunning(second) && !isRunning(fourth));
  t.deepEqual(pids.filter(isRunning), [first, middle, last]);
});
