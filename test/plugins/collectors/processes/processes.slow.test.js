import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import * as z from "zod";
import { testWith } from "../../../support/programs.js";
import { sandbox } from "../../../support/sandbox.js";
import { startSshd } from "../../../support/sshd.js";
import { test } from "../../../support/test.js";

/** Like npm, it puts its arguments in its title. Its connection to itself is no listening port. */
const SERVER = `process.title = "web hunter2";
  const net = require("net");
  const server = net.createServer().listen(0, "127.0.0.1", () => {
    const { port } = server.address();
    net.connect(port, "127.0.0.1", () => console.log(port));
  });`;

async function listen(t, cwd) {
  const child = spawn(process.execPath, ["-e", SERVER, "hunter2"], { cwd });
  t.teardown(() => child.kill());
  return { pid: child.pid, port: parseInt(await once(child.stdout, "data")) };
}

const FOLDERS = ["app", "app/trees/inner", "quiet"];

function withoutProc(box) {
  const list = ({ machine: local }) => {
    const exec = (command, caller) => {
      const args = command.args.map((arg) => arg.replaceAll("/proc/", "/none/"));
      return local.exec({ ...command, args }, caller);
    };
    const machine = Object.assign(Object.create(local), { exec });
    return FOLDERS.map((key) => ({ key, names: [key], machine, path: box.path(key) }));
  };
  const bare = { config: z.object({ bare: z.boolean() }), open: () => ({ label: "bare", list }) };
  const plugin = { apiVersion: 1, name: "bare", setup: () => ({ sources: { bare } }) };
  return { entry: { bare: true }, plugins: [plugin] };
}

for (const [title, run, reach] of [
  ["/proc", test, () => ({ entry: { path: "app" } })],
  ["lsof", testWith("lsof", "ps"), withoutProc],
  [
    "SSH",
    testWith("ssh", "sshd"),
    async (box, t) => ({ entry: (await startSshd(t, box)).entry("app") }),
  ],
]) {
  run(`through ${title}, a port names the innermost worktree, and no argument shows`, async (t) => {
    const box = sandbox(t);
    box.repository("app");
    for (const path of ["trees/inner", "../quiet"]) box.git("app", "worktree", "add", path);
    const outer = await listen(t, box.write("app/module", { ".git": "gitdir: ../.git/modules/m" }));
    const inner = await listen(t, box.write("app/trees/inner/web", {}));
    const { entry, plugins } = await reach(box, t);
    const timeouts = { field: "1m", collection: "2m" };
    const host = await box.host({ config: { workspaces: [entry], timeouts }, plugins });

    const fields = ["process_list", "listening_ports"];
    const { agents } = await host.listAgents({ fields });
    const of = (name) => agents.find((agent) => agent.name.endsWith(name)).metadata;
    for (const [name, { pid, port }] of Object.entries({ app: outer, inner })) {
      const [{ memory_mb, ...process }, ...others] = of(name).process_list;
      t.deepEqual([process, ...others], [{ pid, program: "web", ports: [port] }]);
      t.true(memory_mb > 5 && memory_mb < 500);
      t.deepEqual(of(name).listening_ports, [port]);
    }
    t.deepEqual(of("quiet"), { process_list: [], listening_ports: [] });
    const found = await host.listAgents({ where: `listening_ports=${inner.port}`, fields: [] });
    t.regex(found.agents.map(({ name }) => name).join(), /^[^,]*inner$/);
  });
}

test("the disk is measured only when the field is named, and a failure is no size", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  writeFileSync(box.path("app/big"), randomBytes(3 * 2 ** 20));
  const real = await box.host({ paths: ["app"] });
  const { value } = (await real.getMetadata("app", { fields: ["disk_mb"] })).data.disk_mb;
  t.true(value >= 3 && value < 4, String(value));

  box.program(
    "du",
    `: >'${box.path("ran")}'; echo 4 .; echo 'du: x: Permission denied' >&2; exit 1`,
  );
  const host = await box.host({ paths: ["app"] });
  const { data } = await host.getMetadata("app");
  t.deepEqual([data.disk_mb, data.listening_ports], [undefined, undefined]);
  await host.showAgent("app");
  t.false(existsSync(box.path("ran")));
  const { agents } = await host.listAgents({ fields: ["disk_mb"] });
  t.regex(agents[0].errors.disk_mb, /Permission denied/);
});

test("a plain folder has these fields by name", async (t) => {
  const box = sandbox(t);
  const { port } = await listen(t, box.write("notes", {}));
  const host = await box.host({ paths: ["notes"] });
  t.deepEqual((await host.getMetadata("notes")).data, {});
  t.is((await host.listAgents({ where: `listening_ports=${port}` })).total_count, 1);
});
