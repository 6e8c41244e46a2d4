import fc from "fast-check";
import { Batches } from "../../../../dist/plugins/collectors/usage/batches.js";
import { loadPrices } from "../../../../dist/plugins/collectors/usage/prices.js";
import { pack } from "../../../../dist/plugins/collectors/usage/rows.js";
import { sharesOf, sum } from "../../../../dist/plugins/collectors/usage/totals.js";
import { test } from "../../../support/test.js";
import { START } from "../../../support/usage-records.js";

const HOUR = 3_600_000;
const prices = { mine: { input: 1e6, output: 2e6 } };

function hostInMemory() {
  let text;
  const read = () => text && JSON.parse(text);
  const write = async (_key, value) => void (text = JSON.stringify(value));
  return { version: "1", store: () => ({ read, write }) };
}

/** A large file has enough requests of its own to fill a batch. */
function fileOf(number, requests, isLarge) {
  const own = Array.from({ length: isLarge ? 1000 : 0 }, (_, index) => ({
    ...{ id: 1000 * (number + 1) + index, group: 0 },
    ...{ hour: number, label: 0, output: 1 },
  }));
  const rows = [...requests, ...own].map(({ id, group, hour, label, output }) => [
    ...[id, group, START + hour * HOUR, label],
    ...[1, 1, output, 0, 0, 0],
  ]);
  const labels = [false, true].map((secondary) => ({
    folder: `/${number}`,
    model: "mine",
    secondary,
  }));
  return {
    transcript: { path: `/${number}`, createdAt: number + 1 },
    counts: { labels, rows: pack(rows), stamp: JSON.stringify([number, requests, isLarge]) },
  };
}

const byFolder = (shares) =>
  [0, 1, 2, 3, 4].map((number) => sum(shares.filter(({ label }) => label.folder === `/${number}`)));

test("kept totals equal a count from nothing, however files come, change and go", async (t) => {
  const request = fc.record({
    id: fc.integer({ min: 1, max: 12 }),
    group: fc.oneof(fc.constant(0), fc.integer({ min: 100, max: 104 })),
    hour: fc.nat(60),
    label: fc.nat(1),
    output: fc.nat(9),
  });
  const step = fc.tuple(
    fc.nat(4),
    fc.option(fc.array(request, { maxLength: 3 })),
    fc.boolean(),
    fc.nat(30),
  );
  const pricerOf = await loadPrices(prices);
  const property = fc.asyncProperty(
    fc.array(step, { minLength: 8, maxLength: 14 }),
    async (steps) => {
      const batches = new Batches(hostInMemory(), prices);
      const files = new Map();
      for (const [number, requests, isLarge, hour] of steps) {
        if (requests) files.set(number, fileOf(number, requests, isLarge));
        else files.delete(number);
        const [all, since] = [[...files.values()], hour % 2 ? START + hour * HOUR : 0];
        t.deepEqual(
          byFolder(await batches.shares("local", all, since)),
          byFolder(sharesOf(all, pricerOf, since)),
        );
      }
    },
  );
  await fc.assert(property, { seed: 24, numRuns: 30 });
});

test("only a changed file's batch is added up again, until a price changes", async (t) => {
  const host = hostInMemory();
  const dollars = async (files, own = prices) =>
    sum(await new Batches(host, own).shares("local", files)).dollars;
  const [old, growing] = [fileOf(0, [], true), fileOf(1, [], true)];
  t.is(await dollars([old, growing]), 6000);

  // A label that changes behind its stamp shows whether the file is added up again.
  old.counts.labels[0].model = "free";
  const grown = fileOf(1, [{ id: 1, group: 0, hour: 0, label: 0, output: 1 }], true);
  t.is(await dollars([old, grown]), 6003);
  t.is(await dollars([old, grown], { ...prices, free: { input: 0, output: 0 } }), 3003);
});
