import { rmSync } from "node:fs";
import { internalsOf } from "../../support/internals.js";
import { collector, field } from "../../support/plugins.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

/** A host whose field `result` exists only while the file `report` does. */
async function reporting(t, options) {
  const box = sandbox(t);
  box.write("app", { report: "fail" });
  const collect = async (workspace) => {
    const text = await workspace.readFile("report");
    return text === undefined ? undefined : { result: field(() => text, { watch: true }) };
  };
  const plugins = [collector("results", collect, { watch: true, ...options })];
  return { ...box, host: await box.host({ plugins, paths: ["app"] }) };
}

test("a declared field is no typo while no workspace has it", async (t) => {
  const { host, path } = await reporting(t, { names: ["result"] });
  rmSync(path("app/report"));
  t.like(await host.listAgents({ where: "result=pass", fields: ["result"] }), { total_count: 0 });
  t.deepEqual((await host.getMetadata("app", { fields: ["result"] })).data, {});
  await t.throwsAsync(host.listAgents({ fields: ["resutl"] }), {
    message: /did you mean "result"/,
  });
});

test("a listener outlives the disappearance of an undeclared field", async (t) => {
  const { host, path, write } = await reporting(t);
  const stop = new AbortController();
  t.teardown(() => stop.abort());
  const lists = internalsOf(host).changes.follow({ fields: ["result"] }, stop.signal);
  const next = async () => (await lists.next()).value.agents[0].metadata;
  t.deepEqual(await next(), { result: "fail" });
  rmSync(path("app/report"));
  t.deepEqual(await next(), {});
  write("app", { report: "pass" });
  t.deepEqual(await next(), { result: "pass" });
});

test("conditions that differ only in their values share one cached row", async (t) => {
  const { fleet } = internalsOf((await reporting(t)).host);
  const rowFor = async (where) => (await fleet.list({ where })).agents[0];
  t.is(await rowFor("name!=a,result=fail"), await rowFor("result!=pass,name!=b"));
});

test("a workspace caches few answers, however many different queries arrive", async (t) => {
  const { fleet } = internalsOf((await reporting(t)).host);
  const ask = (count) => fleet.metadata("app", { fields: Array(count).fill("result") });
  const first = await ask(1);
  t.is(await ask(1), first);
  for (let count = 2; count < 40; count++) await ask(count);
  t.not(await ask(1), first);
});
