import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import * as z from "zod";
import { testAsRootWith, testWith } from "../../support/programs.js";
import { PROGRAM, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const ODD = "é \\n\n'x";

/** Offers `found`, and the entry `folders`, on a machine that counts its scans and may lack /proc. */
function scanning(box, { proc = true } = {}) {
  const scans = [];
  const exec = (machine) => (command, caller) => {
    if (command.args.some((arg) => arg.includes("lsof"))) scans.push(command);
    const args = command.args.map((arg) => (proc ? arg : arg.replaceAll("/proc/", "/none/")));
    return machine.exec({ ...command, args }, caller);
  };
  const open = ({ folders }) => ({
    label: "folders",
    list({ machine: local }) {
      const machine = Object.assign(Object.create(local), { exec: exec(local) });
      return folders.map((key) => ({ key, names: [key], machine, path: box.write(key, {}) }));
    },
  });
  const plugin = {
    apiVersion: 1,
    name: "scanning",
    setup: () => ({
      sources: { folders: { config: z.object({ folders: z.array(z.string()) }), open } },
      collect: (workspace) => ({
        found: { type: "json", watch: true, read: () => workspace.processes() },
        using: { type: "json", read: () => workspace.processes({ openFiles: true }) },
      }),
    }),
  };
  const config = {
    workspaces: [{ folders: ["app", "app-2", "served"] }],
    timeouts: { field: "1m", collection: "2m" },
  };
  return { scans, start: () => box.host({ config, plugins: [plugin] }) };
}

for (const [title, proc, run] of [
  ["/proc", true, test],
  ["lsof", false, testWith("lsof", "ps")],
]) {
  run(
    `through ${title}, one scan finds each workspace's processes, without fleetmeta's own`,
    async (t) => {
      const box = sandbox(t);
      const { scans, start } = scanning(box, { proc });
      const folder = box.write(`app/${ODD}`, {});
      // An argument that names fleetmeta does not make a process its own.
      const child = spawn("tail", ["-f", "/dev/null", PROGRAM], { cwd: folder, stdio: "ignore" });
      t.teardown(() => child.kill());
      await once(child, "spawn");
      box.write("served", {});
      await box.serve([], { cwd: "served" });

      const host = await start();
      await host.listAgents();
      t.is(scans.length, 0);
      const { agents } = await host.listAgents({ fields: ["found"] });
      t.deepEqual(
        agents.map(({ metadata, errors }) => errors ?? metadata.found),
        [[{ pid: child.pid, program: "tail", folder }], [], []],
      );
      t.is(scans.length, 1);
      await host.listAgents({ fields: ["found"] });
      t.is(scans.length, 2);

      const log = openSync(box.path("app-2/log"), "w");
      const writer = spawn("sleep", ["600"], { cwd: "/", stdio: ["ignore", log, log] });
      t.teardown(() => writer.kill());
      closeSync(log);
      const wider = await host.listAgents({ fields: ["using"] });
      const pids = wider.agents.map(({ metadata }) => metadata.using.map(({ pid }) => pid));
      t.deepEqual(pids, [[child.pid], [writer.pid], []]);
    },
  );
}

test("without /proc, an lsof that fails gives an error and no empty list", async (t) => {
  const box = sandbox(t);
  box.program("lsof", "exit 1");
  const host = await scanning(box, { proc: false }).start();
  const { agents } = await host.listAgents({ fields: ["found"] });
  t.regex(agents[0].errors.found, /processes are hidden/);
});

testAsRootWith("unshare")(
  "in a sandbox that hides processes, no worktree is safe to remove",
  (t) => {
    const box = sandbox(t);
    box.repository("app");
    box.git("app", "worktree", "add", "../done");
    box.commit("done", { a: "" });
    box.git("app", "merge", "done");
    const list = [
      process.execPath,
      PROGRAM,
      "list",
      "app",
      "--where",
      "name=done",
      "--format",
      "{{ keep_reasons }}",
    ];
    const reasons = (...wrapper) =>
      execFileSync("unshare", [...wrapper, ...list], {
        cwd: box.dir,
        env: box.env,
        encoding: "utf8",
      });
    t.regex(reasons("--pid", "--fork", "--mount-proc"), /processes are hidden, as in a sandbox/);
    t.notRegex(reasons(), /\w/);
  },
);
