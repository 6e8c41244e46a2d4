import { readdirSync, statSync, utimesSync } from "node:fs";
import * as z from "zod";
import { internalsOf } from "../../support/internals.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const FOLDER = "home/.cache/fleetmeta/last-known";

test("a document outlives its host, privately, and long forgotten ones are removed", async (t) => {
  const box = sandbox(t);
  const dir = box.write(FOLDER, { "old.json": "{}", "recent.json": "{}" });
  utimesSync(`${dir}/old.json`, 0, 0);
  const host = await box.host();
  internalsOf(host).snapshots.write("new", { a: 1 });
  await host.dispose();

  t.deepEqual(internalsOf(await box.host()).snapshots.read("new", z.unknown()), { a: 1 });
  t.deepEqual(readdirSync(dir), ["new.json", "recent.json"]);
  t.is(statSync(`${dir}/new.json`).mode & 0o777, 0o600);
});

test("a damaged document, or one of another version, counts as none", async (t) => {
  const box = sandbox(t);
  box.write(FOLDER, { "cut.json": '{"version":1,"da', "later.json": '{"version":2,"data":1}' });
  const { snapshots } = internalsOf(await box.host());
  for (const name of ["cut", "later", "absent"]) t.is(snapshots.read(name, z.unknown()), undefined);
});
