// Ctrl-C stops a command's work in the server, as it would in the command's own process.
import { existsSync, readFileSync } from "node:fs";
import { configure } from "../../support/configure.js";
import { isRunning } from "../../support/processes.js";
import { eventually } from "../../support/sandbox.js";
import { test } from "../../support/test.js";
import { fleet } from "./support.js";

/** Starts a command, and waits until a server runs its field `slow`, which lasts until `finish`. */
async function startSlow(t, args) {
  const box = fleet(t);
  const [pidFile, go] = [box.path("pid"), box.path("go")];
  const cmd = `echo $$ > ${pidFile}; until [ -e ${go} ]; do sleep 0.05; done; echo finished`;
  configure(box, { workspaces: [box.path("other")], data: { slow: { cmd, timeout: "2m" } } });
  const server = await box.serve();
  const command = box.start(args);
  const pid = await eventually(() => existsSync(pidFile) && Number(readFileSync(pidFile, "utf8")));
  t.true(ancestorsOf(pid).includes(server.child.pid));
  return { box, command, pid, finish: () => box.write(".", { go: "" }) };
}

function ancestorsOf(pid) {
  const parent = Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);
  return parent > 1 ? [parent, ...ancestorsOf(parent)] : [];
}

for (const args of [
  ["show", "other", "--fields", "slow"],
  ["list", "--fields", "slow"],
  ["wait", "--where", "slow=finished", "--fields", "slow"],
]) {
  test(`Ctrl-C on ${args[0]} stops its field in the server, and the next run is whole`, async (t) => {
    const { box, command, pid, finish } = await startSlow(t, args);
    command.child.kill("SIGINT");
    await eventually(() => !isRunning(pid));

    finish();
    t.regex((await box.cli(args)).stdout, /finished/);
  });
}
