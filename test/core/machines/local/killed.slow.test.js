import { spawn } from "node:child_process";
import { readdirSync } from "node:fs";
import { childrenOf, isRunning } from "../../../support/processes.js";
import { testWith } from "../../../support/programs.js";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { startSshd } from "../../../support/sshd.js";
import { hanging, pidIn } from "../remote/support.js";
import { test } from "../../../support/test.js";

const timeouts = { field: 300, collection: 300 };

/** Starts a program that embeds a host, and runs a command that hangs in each way that one can run. */
function startHanging(t, box, workspace) {
  const script = `
    import { createHost } from "fleetmeta";
    const [config, commands] = JSON.parse(process.argv[1]);
    const collect = (workspace) => Object.fromEntries(
      Object.entries(commands).map(([name, { program, args, brief }]) => [name, {
        type: "json",
        includeInList: true,
        read: () => workspace.exec(program, args, { brief }),
      }]),
    );
    const plugin = { apiVersion: 1, name: "hangs", setup: () => ({ collectors: [{ collect }] }) };
    await (await createHost({ config, plugins: [plugin] })).listAgents();`;
  const commands = {
    alone: hanging(".", "alone.pid"),
    pooled: { ...hanging(".", "pooled.pid"), brief: true },
  };
  const input = JSON.stringify([{ workspaces: [workspace], timeouts }, commands]);
  const child = spawn(process.execPath, ["--input-type=module", "-e", script, input], {
    env: box.env,
    detached: true,
    stdio: ["ignore", "ignore", "inherit"],
  });
  t.teardown(() => child.kill("SIGKILL"));
  const started = () =>
    Promise.all(Object.keys(commands).map((name) => pidIn(box.path("app", `${name}.pid`))));
  return { child, started };
}

for (const [target, sign] of [
  ["a host", 1],
  ["a host's whole process group", -1],
]) {
  test(`killing ${target} ends its commands and their children`, async (t) => {
    const box = sandbox(t);
    const { child, started } = startHanging(t, box, box.write("app", {}));
    const pids = [...(await started()), ...childrenOf(child.pid)];
    t.true(pids.slice(0, 2).every(isRunning));
    process.kill(sign * child.pid, "SIGKILL");
    await eventually(() => !pids.some(isRunning));
  });
}

testWith("sshd", "ssh")("killing a host ends ssh, and the commands on the far side", async (t) => {
  const box = sandbox(t);
  const sshd = await startSshd(t, box);
  box.write("app", {});
  const { child, started } = startHanging(t, box, sshd.entry("app"));
  const pids = [...(await started()), ...childrenOf(child.pid)];
  t.is(sshd.connections.open, 1);
  child.kill("SIGKILL");
  await eventually(() => !pids.some(isRunning));
  await eventually(() => sshd.connections.open === 0 && readdirSync(sshd.tmp).length === 0);
});
