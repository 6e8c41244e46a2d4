import fc from "fast-check";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod";
import { pluginHost } from "../../support/plugins.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const OPTIONS = { folder: "counts", version: 2, schema: z.strictObject({ count: z.number() }) };

const open = async (box, options) =>
  (await pluginHost(box, "counter")).store({ ...OPTIONS, ...options });

test("any key has a private file of its own in the store's folder, which another host reads", async (t) => {
  const box = sandbox(t);
  const [store, other] = [await open(box), await open(box)];
  const folder = box.path("home/.cache/fleetmeta/plugins/counter/counts");
  const key = fc.oneof(fc.string({ size: "large" }), fc.constantFrom("a", "A", "../a", "", "\0"));
  const property = fc.asyncProperty(fc.uniqueArray(key), async (keys) => {
    await Promise.all(keys.map((key, count) => store.write(key, { count })));
    t.is(new Set(keys.map((key) => store.fileOf(key).toLowerCase())).size, keys.length);
    for (const [count, key] of keys.entries()) {
      t.deepEqual(other.read(key), { count });
      t.is(dirname(store.fileOf(key)), folder);
      t.is(statSync(store.fileOf(key)).mode & 0o777, 0o600);
      store.remove(key);
      t.is(other.read(key), undefined);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
  t.is(statSync(folder).mode & 0o777, 0o700);
});

test("what is not a document of this version and shape reads as none, is told of, and is replaced", async (t) => {
  const told = [];
  const store = await open(sandbox(t), { onUnreadable: (file) => told.push(file) });
  t.is(store.read("absent"), undefined);
  await store.write("good", { count: 1 });
  const damage = {
    cut: (file) => writeFileSync(file, '{"version":2,"cou'),
    null: (file) => writeFileSync(file, "null"),
    older: (file) => writeFileSync(file, '{"version":1,"count":1}'),
    newer: (file) => writeFileSync(file, '{"version":3,"count":1}'),
    shape: (file) => writeFileSync(file, '{"version":2,"count":"1"}'),
    folder: (file) => mkdirSync(file),
    fifo: (file) => execFileSync("mkfifo", [file]),
  };
  for (const [key, make] of Object.entries(damage)) {
    make(store.fileOf(key));
    t.is(store.read(key), undefined, key);
    t.deepEqual(told.splice(0), [store.fileOf(key)]);
    await store.write(key, { count: 2 });
    t.true(statSync(store.fileOf(key)).isFile());
    t.deepEqual(store.read(key), { count: 2 });
  }
});

test("a cache is pruned by age and number, and lasting data only when it says so", async (t) => {
  const box = sandbox(t);
  const keptWith = async (options) => {
    const store = await open(box, options);
    const folder = dirname(store.fileOf("new"));
    mkdirSync(`${folder}/inner`, { recursive: true });
    for (const [name, days] of Object.entries({ day: 1, month: 30, year: 365 })) {
      const time = Date.now() / 1000 - days * 86_400;
      writeFileSync(store.fileOf(name), "{}");
      utimesSync(store.fileOf(name), time, time);
    }
    await store.write("new", { count: 1 });
    return readdirSync(folder).join(" ").replaceAll(".json", "");
  };
  t.is(await keptWith({}), "day inner month new");
  t.is(await keptWith({ maxEntries: 2 }), "day inner new");
  t.is(await keptWith({ lasting: true }), "day inner month new year");
  t.is(await keptWith({ lasting: true, maxAge: "7d" }), "day inner new");
});

test("where nothing can be written, a cache keeps to memory and lasting data is refused", async (t) => {
  const box = sandbox(t);
  box.write("home", { ".cache/fleetmeta/plugins": "", ".local/state/fleetmeta/plugins": "" });
  const cache = await open(box);
  await cache.write("a", { count: 1 });
  t.deepEqual(cache.read("a"), { count: 1 });
  const lasting = await open(box, { lasting: true });
  await t.throwsAsync(lasting.write("a", { count: 1 }), { code: "ENOTDIR" });
  t.is(lasting.read("a"), undefined);
});

test("a document that is too large, or has its own version, is refused", async (t) => {
  const store = await open(sandbox(t), { lasting: true });
  await t.throwsAsync(store.write("a", { text: "x".repeat(2 ** 25) }), { message: /larger than/ });
  await t.throwsAsync(store.write("a", { version: 1 }), { message: /key 'version'/ });
  t.false(existsSync(store.fileOf("a")));
});
