import { cpSync } from "node:fs";
import { join } from "node:path";
import { Deliveries } from "../../../support/internals.js";
import { pluginHost } from "../../../support/plugins.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

const RULE = { label: "notify[0]", when: "attention!=null", run: ["./notify.sh"] };
const FILE = "6318742813675f4e.json";
const { signal } = new AbortController();

const FOLDER = "fleetmeta/plugins/notify";

async function storeIn(box, stateHome) {
  const warnings = [];
  const log = { warn: (_, { error }) => warnings.push(error) };
  const host = await pluginHost(box, "notify", { env: { XDG_STATE_HOME: box.path(stateHome) } });
  return { store: new Deliveries(RULE, { ...host, log }, 1000), warnings };
}

test("a file of version 1 is found by its rule, and opens", async (t) => {
  const box = sandbox(t);
  cpSync(join(import.meta.dirname, "version-1"), box.path("state", FOLDER), { recursive: true });
  const { store } = await storeIn(box, "state");
  t.deepEqual(Object.fromEntries(await store.read()), {
    d12a029e: { verdict: "needs_input", event: "2026-01-05T10:30:00.000Z" },
    "3f9a1c07": { verdict: "unpushed" },
  });
});

test("a damaged file or an unusable folder is logged, and holds no delivery back", async (t) => {
  const box = sandbox(t);
  box.write(`state/${FOLDER}`, { [FILE]: '{"version":1,"deliv' });
  const damaged = await storeIn(box, "state");
  await damaged.store.update(signal, (stored) => stored.set("a", { verdict: "merged" }));
  t.deepEqual([...(await damaged.store.read()).keys()], ["a"]);
  t.deepEqual(damaged.warnings, [
    `${box.path("state", FOLDER, FILE)} is unreadable, or from a newer fleetmeta`,
  ]);

  const unusable = await storeIn(box, `state/${FOLDER}/${FILE}`);
  let deliveries = 0;
  await unusable.store.update(signal, () => deliveries++);
  t.is(deliveries, 1);
  t.regex(unusable.warnings.at(-1), /cannot be written$/);
});
