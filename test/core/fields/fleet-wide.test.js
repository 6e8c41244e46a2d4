import { defineFields } from "../../../dist/core/api/index.js";
import { field } from "../../support/plugins.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

/** Repositories a and b, and a plain folder c. Gives the values of `own`, or its errors. */
async function fleet(t, collector) {
  const box = sandbox(t);
  for (const name of "ab") box.repository(`fleet/${name}`);
  box.write("fleet/c", {});
  const collectors = [{ names: ["own"], watch: true, ...collector }];
  const plugin = { apiVersion: 1, name: "own", setup: () => ({ collectors }) };
  const host = await box.host({ plugins: [plugin], paths: ["fleet/*"] });
  const list = async () =>
    (await host.listAgents({ fields: ["own"] })).agents.map(
      ({ metadata, errors }) => errors?.own ?? metadata.own,
    );
  return { ...box, list };
}

const NAMED = defineFields({ own: field(({ name }) => name, { watch: true }) });

test("workspaces with the same lower fields are offered fields once, and keep their own values", async (t) => {
  let offers = 0;
  const offerFields = (has) => (offers++, has("git_commit") ? NAMED : undefined);
  const { list, repository } = await fleet(t, { offerFields });
  t.deepEqual(await list(), ["a", "b", undefined]);
  repository("fleet/c");
  t.deepEqual(await list(), ["a", "b", "c"]);
  t.is(offers, 2);
});

test("collect decides only where nothing is offered", async (t) => {
  const { list } = await fleet(t, {
    offerFields: (has) => (has("git_commit") ? NAMED : undefined),
    collect: () => ({ own: field(() => "collected") }),
  });
  t.deepEqual(await list(), ["a", "b", "collected"]);
});

test("an offer that throws is the collector's failure", async (t) => {
  const offerFields = () => JSON.parse("{");
  for (const error of await (await fleet(t, { offerFields })).list()) t.regex(error, /JSON/);
});

test("a collector is called only where one of its files is, from when it appears", async (t) => {
  const called = [];
  const collect = ({ name }) => (called.push(name), NAMED);
  const { list, write } = await fleet(t, { onlyWithFiles: ["x", "y"], collect });
  t.deepEqual(await list(), [undefined, undefined, undefined]);
  write("fleet/b", { y: "" });
  t.deepEqual(await list(), [undefined, "b", undefined]);
  t.deepEqual(called, ["b"]);
});

test("a watched field that the fleet shares depends on what collect read in its own workspace", async (t) => {
  const notes = new Map();
  const fields = defineFields({ own: field(({ id }) => notes.get(id), { watch: true }) });
  const collect = async ({ id, readFile }) => (notes.set(id, await readFile("note")), fields);
  const { list, write } = await fleet(t, { collect });
  t.deepEqual(await list(), [null, null, null]);
  write("fleet/a", { note: "new" });
  t.deepEqual(await list(), ["new", null, null]);
});

test("a chain of as many fields as are allowed does not overflow the stack", async (t) => {
  const link = (index) => field((workspace) => workspace.field(`f${index + 1}`));
  const chain = Array.from({ length: 998 }, (_, index) => [`f${index + 1}`, link(index + 1)]);
  const fields = defineFields({ own: link(0), ...Object.fromEntries(chain), f999: field(() => 1) });
  t.deepEqual(await (await fleet(t, { collect: () => fields })).list(), [1, 1, 1]);
});
