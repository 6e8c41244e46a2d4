import { collectMetadata } from "fleetmeta/testing";
import { offering, pluginSource, usePlugin } from "../../support/configure.js";
import { sandbox, valuesOf } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const healthy = offering("healthy", { fine: { type: "boolean", read: () => true } });
const hang = () => new Promise(() => {});
const circular = {};
circular.self = circular;

const READS = {
  throws: [() => JSON.parse("{"), /JSON/],
  "rejects with nothing": [() => Promise.reject(), /failed without a message/],
  hangs: [hang, /timed out after 500 ms/],
  "returns a function": [() => hang, /not JSON/],
  "returns a BigInt": [() => ({ count: 1n }), /not JSON/],
  "returns NaN": [() => NaN, /not JSON/],
  "returns a Map": [() => new Map(), /not JSON/],
  "returns a value that holds itself": [() => circular, /holds itself/],
};

for (const [title, [read, error]] of Object.entries(READS)) {
  test(`a read that ${title} costs only its own field`, async (t) => {
    const fields = {
      bad: { type: "json", timeout: 0.5, read },
      good: { type: "number", read: () => 1 },
    };
    const answer = await collectMetadata(offering("own", fields), { plugins: [healthy] });
    t.deepEqual(valuesOf(answer), { fine: true, bad: null, good: 1 });
    t.regex(answer.data.bad.error, error);
  });
}

const COLLECTS = {
  throws: [() => JSON.parse("{"), /JSON/],
  hangs: [hang, /timed out/],
  "returns a list": [() => [], /must return fields by name/],
  "returns values for fields": [() => ({ bare: 1 }), /"bare" needs a read function/],
};

for (const [title, [collect, message]] of Object.entries(COLLECTS)) {
  test(`a collect that ${title} costs only its plugin's fields`, async (t) => {
    const scenario = { plugins: [healthy], config: { timeouts: { field: 0.5 } } };
    const answer = await collectMetadata(offering("own", {}, { collect }), scenario);
    t.deepEqual(valuesOf(answer), { fine: true });
    t.like(answer.meta.errors, [{ source: "own" }]);
    t.regex(answer.meta.errors[0].message, message);
  });
}

test("stray failures, late rejections, logging and a leftover timer spoil no answer", async (t) => {
  const box = sandbox(t);
  const setup = `
    console.log("chatter");
    setInterval(() => {}, 100);
    Promise.reject(new Error("stray in setup"));
    const after = (signal) => new Promise((resolve) => signal.addEventListener("abort", resolve));
    let timedOut;
    const overdue = new Promise((resolve) => (timedOut = resolve))`;
  const fields = `{
    late: { type: "number", timeout: 0.1, async read() {
      await after(workspace.signal);
      timedOut();
      throw new Error("late");
    } },
    patient: { type: "number", async read() {
      await overdue;
      setImmediate(() => { throw new Error("stray in a timer"); });
      await new Promise((resolve) => setTimeout(resolve, 20));
      return 1;
    } },
  }`;
  usePlugin(box, pluginSource("own", fields, setup));

  const { stdout, stderr, exitCode } = await box.cli(["show", "--json"]);
  t.like(JSON.parse(stdout).data, {
    late: { error: "timed out after 100 ms; raise the field's timeout" },
    patient: { value: 1 },
  });
  t.regex(stderr, /chatter.*stray in setup.*stray in a timer/s);
  t.is(exitCode, 0);
});
