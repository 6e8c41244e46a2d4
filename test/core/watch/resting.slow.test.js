// Listeners look at agents' files less often than they change, which must cost a caller nothing.
import * as fs from "node:fs";
import * as z from "zod";
import { internalsWithClock } from "../../support/internals.js";
import { testOnLinuxWith } from "../../support/programs.js";
import { eventually, sandbox } from "../../support/sandbox.js";

const test = testOnLinuxWith();

/** Until then, a file counts as changed, since a second write might not show in its times. */
const settled = (path) => eventually(() => Date.now() - fs.statSync(path).ctimeMs > 50);

/** A host in which time stands still, whose programs each have one session in `app`. */
async function hostOf(t, box, readers, { beforeListing = () => {}, watch = true } = {}) {
  const since = Date.now();
  const providerOf = (id, read) => ({
    folder: () => box.path(id),
    async sessions(machine) {
      host.time.pass(100);
      const status = await read(machine);
      return status ? [{ id, folder: box.path("app"), status, since }] : [];
    },
  });
  const statusProviders = Object.fromEntries(
    Object.entries(readers).map(([id, read]) => [id, providerOf(id, read)]),
  );
  const list = async ({ machine }) => {
    await beforeListing();
    return [{ key: "app", names: ["app"], machine, path: box.path("app") }];
  };
  const sources = {
    own: { config: z.object({ own: z.boolean() }), open: () => ({ label: "own", list }) },
  };
  const setup = () => ({ statusProviders, sources });
  const plugin = { apiVersion: 1, name: "acme", setup };
  box.write("app", {});
  const host = await internalsWithClock(t, box, {
    config: { workspaces: [{ own: true }], watch },
    plugins: [plugin],
  });
  host.time.stop();
  const status = async (options) =>
    (await host.fleet.list({ fields: [], ...options })).agents[0].status;
  return Object.assign(host, { status });
}

const readStatus = (machine) => machine.readFile(`${machine.folder}/status`);

test("an old transcript that is written again shows to a caller at once, and to a listener soon", async (t) => {
  const box = sandbox(t);
  const logs = ["one", "two"].map((name) => `${box.write("acme", { [name]: "" })}/${name}`);
  for (const log of logs) fs.utimesSync(log, 1, 1);
  const { status, time } = await hostOf(t, box, {
    async acme(machine) {
      const [newest] = await machine.list(machine.folder, { maxAge: 60_000 });
      return newest && machine.readFile(newest.path);
    },
  });
  await settled(logs[1]);
  t.is(await status(), "unknown");
  fs.writeFileSync(logs[0], "busy");
  await settled(logs[0]);
  t.is(await status(), "busy");

  time.pass(1000);
  t.is(await status(), "busy");
  fs.writeFileSync(logs[1], "waiting");
  t.is(await status({ repeated: true }), "busy");
  time.pass(5001);
  t.is(await status({ repeated: true }), "waiting");
});

test("an old transcript among many shows at once too, whether or not its folder is watched", async (t) => {
  for (const watch of [true, false]) {
    const box = sandbox(t);
    const logs = [..."abcdefgh"].map((name) => `${box.write("acme/app", { [name]: "" })}/${name}`);
    for (const log of logs) fs.utimesSync(log, 1, 1);
    let readings = 0;
    async function acme(machine) {
      readings++;
      const [newest] = await machine.list(machine.folder, { depth: 2, maxAge: 60_000 });
      return newest && machine.readFile(newest.path);
    }
    const { status } = await hostOf(t, box, { acme }, { watch });
    await settled(logs.at(-1));
    t.is(await status(), "unknown");
    if (watch) t.deepEqual([await status(), readings], ["unknown", 1]);
    fs.writeFileSync(logs[3], "busy");
    t.is(await status(), "busy");
  }
});

test("a caller is not given what a later listener kept of a resting program", async (t) => {
  const box = sandbox(t);
  const write = async (program, status) => settled(`${box.write(program, { status })}/status`);
  await Promise.all([write("acme", "idle"), write("other", "")]);
  let holds = false;
  let release;
  const beforeListing = () => holds && new Promise((resolve) => (release = resolve));
  const readers = { acme: readStatus, other: readStatus };
  const { status, time, fleet } = await hostOf(t, box, readers, { beforeListing });
  t.is(await status(), "idle");
  time.pass(1000);
  await write("acme", "busy");
  t.is(await status(), "busy");

  await write("acme", "waiting");
  holds = true;
  const asking = fleet.agent("app", { fields: [] });
  await eventually(() => release);
  holds = false;
  await write("other", "");
  t.is(await status({ repeated: true, asOf: 0 }), "busy");
  release();
  t.is((await asking).status, "waiting");
});

test("a rest ends when its program asked to be read again", async (t) => {
  const box = sandbox(t);
  box.write("acme", {});
  const statuses = ["busy", "waiting"];
  const dueAt = Date.now();
  const { status } = await hostOf(t, box, {
    acme: (machine) => (machine.expireAt(dueAt), statuses.shift()),
  });
  t.is(await status(), "busy");
  t.is(await status({ repeated: true, asOf: 0 }), "waiting");
});
