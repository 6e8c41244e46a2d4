import { field, sleep } from "../../support/plugins.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

/** Longer than AVA waits, so a batch that is sent only by a timer fails its test. */
const NO_LIMIT = "1h";

/**
 * Lists ten workspaces, each of which looks its own name up after `before`. They do so in order,
 * and far enough apart for a batch that did not wait to be sent in between.
 */
async function lookUp(t, { before, loadMany, maxSize = 4, timeout = NO_LIMIT, timeouts } = {}) {
  const box = sandbox(t);
  for (let index = 0; index < 10; index++) box.write(`fleet/${index}`, {});
  let joined = 0;
  const sizes = [];
  const setup = (_, host) => {
    const load = host.batch((keys) => (sizes.push(keys.length), loadMany?.(keys) ?? keys), {
      maxSize,
    });
    async function read({ name }) {
      await eventually(() => joined === Number(name));
      await before?.(Number(name), sizes);
      const answer = load(name);
      setImmediate(() => joined++);
      return answer;
    }
    return { collect: (workspace) => ({ answer: field(() => read(workspace), { timeout }) }) };
  };
  const plugins = [{ apiVersion: 1, name: "batched", setup }];
  const config = { timeouts: { field: NO_LIMIT, collection: NO_LIMIT, ...timeouts } };
  const host = await box.host({ plugins, paths: ["fleet/*"], config });
  const { agents } = await host.listAgents({ fields: ["answer"] });
  return {
    sizes,
    answers: agents.map(({ metadata, errors }) => errors?.answer ?? metadata.answer),
  };
}

test("a batch waits for the workspaces that can still join it", async (t) => {
  t.deepEqual(await lookUp(t), {
    sizes: [4, 4, 2],
    answers: [..."0123456789"],
  });
});

test("a workspace that hangs holds no batch up", async (t) => {
  // The last workspace goes on only once the keys of all the others have been sent.
  const before = (index, sizes) =>
    index === 9 && eventually(() => sizes.reduce((sum, size) => sum + size, 0) === 9);
  const { answers } = await lookUp(t, { before, timeouts: { field: 1 } });
  t.deepEqual(answers, [..."0123456789"]);
});

test("waiting for a batch's turn counts against no limit", async (t) => {
  // Ten loads in a row outlast the limits, while each takes a small part of them.
  const loadMany = (keys) => sleep(300).then(() => keys);
  const limits = { timeout: 2.5, timeouts: { collection: 2.5 } };
  const { answers } = await lookUp(t, { loadMany, maxSize: 1, ...limits });
  t.deepEqual(answers, [..."0123456789"]);
});

test("an error costs its own key, and a failed load its own batch", async (t) => {
  const loadMany = async (keys) => {
    if (keys.includes("9")) throw new Error("down");
    return keys.map((key) => (key === "1" ? new Error("refused") : key));
  };
  const { answers } = await lookUp(t, { loadMany });
  t.deepEqual(answers, ["0", "refused", ..."234567", "down", "down"]);
});
