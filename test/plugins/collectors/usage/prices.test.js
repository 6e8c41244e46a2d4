import { calcPrice } from "@pydantic/genai-prices";
import fc from "fast-check";
import { Prices } from "../../../../dist/plugins/collectors/usage/prices.js";
import { test } from "../../../support/test.js";
import {
  append,
  claudeFile,
  claudeReply,
  codex,
  codexFile,
  START,
} from "../../../support/usage-records.js";
import { hostInMemory, scene } from "./support.js";

test("a request costs what the library says, at any length and time", (t) => {
  const prices = new Prices(hostInMemory(), {});
  const labels = fc.constantFrom(
    ...["claude-opus-4-6", "claude-sonnet-4-5", "gpt-5.4", "gemini-2.5-pro", "deepseek-chat"].map(
      (model) => ({ model }),
    ),
    { model: "us.anthropic.claude-sonnet-4-5-20250929-v1:0", providerId: "aws" },
  );
  const size = fc.oneof(fc.nat(150_000), fc.constantFrom(0, 200_000, 272_000));
  const times = fc.integer({ min: START - 3e10, max: START });
  const property = fc.property(
    labels,
    times,
    fc.tuple(size, size, size, size, size),
    (label, at, sizes) => {
      const [input, output, read, short, hour] = sizes;
      const usage = {
        input_tokens: input + read + short + hour,
        output_tokens: output,
        cache_read_tokens: read,
        cache_write_tokens: short + hour,
        cache_write_1h_tokens: hour,
      };
      const { model, providerId } = label;
      const options = { providerId, timestamp: new Date(at) };
      const own = prices.pricerOf({ model })([
        0,
        0,
        at,
        0,
        1,
        input,
        output,
        read,
        short + hour,
        hour,
      ]);
      return Math.abs(own - calcPrice(usage, model, options).total_price) < 1e-9;
    },
  );
  t.notThrows(() => fc.assert(property, { seed: 24, numRuns: 500 }));
});

test("the table's answers are kept, for as long as its version stays", async (t) => {
  const host = hostInMemory();
  async function dollars() {
    const prices = new Prices(host, {});
    const cost = prices.pricerOf({ model: "claude-opus-4-6" })([
      0,
      0,
      START,
      0,
      1,
      0,
      1e6,
      0,
      0,
      0,
    ]);
    await prices.save();
    return cost;
  }
  const edit = (from, to) =>
    host.documents.set("prices/answers", host.documents.get("prices/answers").replace(from, to));
  t.is(await dollars(), 25);
  edit('"output_mtok":25', '"output_mtok":1');
  t.is(await dollars(), 1);
  edit('"table":"', '"table":"old ');
  t.is(await dollars(), 25);
});

test("a model without a price is an error, until the user gives one", async (t) => {
  const { box, app, metadata, values } = scene(t);
  const hour = { cache_creation: { ephemeral_1h_input_tokens: 100 } };
  append(box, claudeFile("one"), [claudeReply(app, 1, { usage: hour })]);
  t.deepEqual(await values(["usage_cost_usd"]), { usage_cost_usd: 0.003425 });

  append(box, claudeFile("one"), [
    claudeReply(app, 2, { model: "my-model" }),
    claudeReply(app, 3, { usage: { speed: "fast" } }),
  ]);
  const { data } = await metadata(["usage_cost_usd", "usage_tokens"]);
  t.like(data, {
    usage_tokens: { value: 3780 },
    usage_cost_usd: {
      value: null,
      error:
        "no price is known for claude-opus-4-6:fast, my-model; set it under plugins.usage.prices",
    },
  });

  const prices = {
    "my-model": { input: 1, output: 2, cache_read: 3, cache_write: 4 },
    "claude-opus-4-6:fast": { input: 0, output: 100, cache_read: 0, cache_write: 0 },
  };
  const options = { config: { plugins: { usage: { prices } } } };
  t.deepEqual(await values(["usage_cost_usd"], "app", options), { usage_cost_usd: 0.012335 });
});

test("the price of the cache is never guessed, and is needed only once it is used", async (t) => {
  const { box, app, metadata } = scene(t);
  const prices = { "My-Model": { input: 1, output: 2, cache_write: 3 } };
  const options = { config: { plugins: { usage: { prices } } } };
  const cost = async () => (await metadata(["usage_cost_usd"], "app", options)).data.usage_cost_usd;
  const usage = { cache_read_input_tokens: 0 };
  append(box, claudeFile("one"), [claudeReply(app, 1, { model: "My-Model", usage })]);
  t.like(await cost(), { value: 0.00071 });
  append(box, claudeFile("one"), [claudeReply(app, 2, { model: "My-Model" })]);
  t.regex((await cost()).error, /^no price is known for My-Model's cache_read; set it/);
});

test("Codex's tier changes the price, and a gateway has the maker's", async (t) => {
  const { box, app, values } = scene(t);
  const meta = codex.meta(0, app, 1, { model_provider: "gateway" });
  append(box, codexFile(1), [meta, codex.turn(0, app, "a"), codex.count(1, 1)]);
  t.deepEqual(await values(["usage_cost_usd"]), { usage_cost_usd: 0.00125 });
  append(box, codexFile(1), [codex.tier(2, "priority"), codex.count(3, 2)]);
  t.deepEqual(await values(["usage_cost_usd"]), { usage_cost_usd: 0.00375 });
});
