// A process that reports `count` messages as fast as it can, and prints each once it is recorded.
import { writeSync } from "node:fs";
import { createHost } from "fleetmeta";

const [label, count] = process.argv.slice(2);
const host = await createHost({ watch: false });
// All writers begin together, when their input is closed.
writeSync(1, "ready\n");
await process.stdin.toArray();
for (let number = 1; number <= Number(count); number++) {
  await host.reportStatus("app", "busy", `${label} ${number}`);
  writeSync(1, `${label} ${number}\n`);
}
await host.dispose();
