import { served } from "../support/doors.js";
import { sandbox } from "../support/sandbox.js";
import { test } from "../support/test.js";

/** The values of the `attention` field, as its collector declares them. */
async function declaredOrder(box) {
  const { stdout } = await box.cli(["show", box.repository("app"), "--json"]);
  return JSON.parse(stdout).data.attention.schema.values;
}

test("the dashboard is served the values that the attention field declares", async (t) => {
  const box = sandbox(t);
  const url = await served(t, box, { env: { FLEETMETA_TOKEN: "a-token" } }, { dashboard: true });
  const source = await (await fetch(`${url}/dashboard/attention-order.js`)).text();
  const { ATTENTION_ORDER } = await import(`data:text/javascript,${encodeURIComponent(source)}`);
  t.deepEqual(ATTENTION_ORDER, await declaredOrder(box));
});

test("the table sorts by those values, and ranks an invented one with unknown", async (t) => {
  const box = sandbox(t);
  const order = await declaredOrder(box);
  // Each folder's verdict is its name. Equal ranks keep name order, so `invented` precedes `unknown`.
  const names = [...order.toSpliced(order.indexOf("unknown"), 0, "invented"), "calm"];
  for (const name of names) box.write(`agents/${name}`, {});
  box.write(".", {
    "fleet.yaml": "plugins: { ./verdict.mjs: {} }\n",
    "verdict.mjs": `export default { apiVersion: 1, name: "verdict", setup: () => ({
      collect: ({ name }) => ({ attention: { type: "string", description: "The name",
        includeInList: true, read: () => (name === "calm" ? null : name) } }) }) };`,
  });
  const { stdout } = await box.cli(["list", "agents/*", "--config", "fleet.yaml"]);
  t.deepEqual(stdout.match(/^\w+/gm), ["NAME", ...names]);
});
