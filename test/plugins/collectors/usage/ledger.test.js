import fc from "fast-check";
import { count } from "../../../../dist/plugins/collectors/usage/counts.js";
import { Ledger } from "../../../../dist/plugins/collectors/usage/ledger.js";
import { Prices } from "../../../../dist/plugins/collectors/usage/prices.js";
import { sharesOf, sum } from "../../../../dist/plugins/collectors/usage/totals.js";
import { test } from "../../../support/test.js";
import { START } from "../../../support/usage-records.js";
import { hostInMemory } from "./support.js";

const HOUR = 3_600_000;
const PRICES = { mine: { input: 1e6, output: 2e6 } };

const ledgerOf = (host, prices = PRICES) => new Ledger(host, new Prices(host, prices));

let writes = 0;

/** A large file has enough requests of its own to fill a batch. It counts its `readings`. */
function transcriptOf(number, requests, isLarge) {
  const own = Array.from({ length: isLarge ? 1000 : 0 }, (_, index) => ({
    ...{ id: `${number} ${index}`, hour: number, output: 1 },
  }));
  const events = [...requests, ...own].map(({ id, group, hour, secondary, output }) => ({
    ...{ type: "request", id, group, secondary, at: START + hour * HOUR, model: "mine" },
    ...{ folder: `/${number}`, input: 1, output, cacheRead: 0, cacheWrite: 0 },
  }));
  return {
    ...{ path: `/${number}`, name: "a.jsonl", size: 1, createdAt: number + 1 },
    ...{ modifiedAt: ++writes, readings: 0 },
    async usage() {
      this.readings++;
      return { events, continued: false, damaged: 0, done: true };
    },
  };
}

const byFolder = (shares) =>
  [0, 1, 2, 3, 4].map((number) => sum(shares.filter(({ label }) => label.folder === `/${number}`)));

test("kept totals equal a count from nothing, however files and stored counts come and go", async (t) => {
  const request = fc.record({
    id: fc.nat(11).map(String),
    group: fc.oneof(fc.constant(undefined), fc.constantFrom(..."abcde")),
    hour: fc.nat(60),
    secondary: fc.boolean(),
    output: fc.nat(9),
  });
  const step = fc.tuple(
    fc.nat(4),
    fc.option(fc.array(request, { maxLength: 3 })),
    fc.boolean(),
    fc.nat(30),
  );
  const property = fc.asyncProperty(
    fc.array(step, { minLength: 8, maxLength: 14 }),
    async (steps) => {
      const host = hostInMemory();
      const files = new Map();
      for (const [number, requests, isLarge, hour] of steps) {
        if (requests) files.set(number, transcriptOf(number, requests, isLarge));
        else files.delete(number);
        if (hour % 5 === 0) host.documents.delete([...host.documents.keys()][number]);
        const [all, since] = [[...files.values()], hour % 2 ? START + hour * HOUR : 0];
        const tally = await ledgerOf(host).update("local", all);
        const afresh = await Promise.all(all.map((it) => count(it)));
        t.deepEqual(
          byFolder(await tally.shares(since)),
          byFolder(sharesOf(afresh, new Prices(host, PRICES), since)),
        );
      }
    },
  );
  await fc.assert(property, { seed: 24, numRuns: 20 });
});

test("only a changed file's batch is opened, and a new price reads no transcript", async (t) => {
  const host = hostInMemory();
  async function report(files, prices) {
    host.read.length = 0;
    const tally = await ledgerOf(host, prices).update("local", files);
    const opened = host.read.filter((key) => key.startsWith("counts/")).length;
    return { dollars: sum(await tally.shares()).dollars, opened };
  }
  const old = transcriptOf(0, [], true);
  t.deepEqual(await report([old, transcriptOf(1, [], true)]), { dollars: 6000, opened: 0 });

  const files = [old, transcriptOf(1, [{ id: "new", hour: 0, output: 1 }], true)];
  t.deepEqual(await report(files), { dollars: 6003, opened: 1 });
  t.deepEqual(await report(files), { dollars: 6003, opened: 0 });
  t.deepEqual(await report(files, { mine: { input: 0, output: 1e6 } }), {
    dollars: 2001,
    opened: 2,
  });
  t.like(files, [{ readings: 1 }, { readings: 1 }]);
  t.is(host.documents.size, 3, "the counts of earlier batches are removed");
});

test("an interrupted count goes on where it stopped", async (t) => {
  const host = hostInMemory();
  const files = [0, 1, 2].map((number) => transcriptOf(number, [], true));
  const stop = new AbortController();
  const counting = { signal: stop.signal, progress: () => stop.abort(new Error("stopped")) };
  await t.throwsAsync(ledgerOf(host).update("local", files, counting), { message: "stopped" });
  t.is(files.filter(({ readings }) => readings > 0).length, 1);

  const tally = await ledgerOf(host).update("local", files);
  t.is(sum(await tally.shares()).requests, 3000);
  t.like(files, [{ readings: 1 }, { readings: 1 }, { readings: 1 }]);
});
