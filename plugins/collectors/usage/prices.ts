// What a request costs at list prices: the user's own, or else those of @pydantic/genai-prices.
import { createRequire } from "node:module";
import type * as Table from "@pydantic/genai-prices";
import type { PluginHost, Store } from "fleetmeta/plugin";
import * as z from "zod";
import type { OwnPrices } from "./index.js";
import type { Label, Row } from "./rows.js";

const DAY_MS = 86_400_000;
const MINUTE_MS = 60_000;
const MAX_KEPT_ANSWERS = 1000;
const USUAL_TIERS = [undefined, "default", "standard", "auto"];

/** Gives dollars, or the name of the price that is missing. */
export type Pricer = (row: Row) => number | string;

/** What a label's price is called under `prices`, and in errors. */
const priceName = ({ model = "unknown", tier }: Label): string =>
  USUAL_TIERS.includes(tier) ? model : `${model}:${tier}`;

const TABLE = "@pydantic/genai-prices";
const load = createRequire(`${import.meta.dirname}/`);

const document = z.object({ table: z.string(), answers: z.record(z.string(), z.unknown()) });

/** Loading the table takes longer than a report on a new turn, so its answers are stored. */
export class Prices {
  /** Changes with any price. */
  readonly basis: string;
  /** Its version, since it can be upgraded apart from fleetmeta. */
  private readonly table: string;
  private readonly store: Store<z.infer<typeof document>>;
  private readonly pricers = new Map<string, Pricer>();
  private answers?: Record<string, unknown>;
  private hasNewAnswers = false;

  constructor(
    host: Pick<PluginHost, "store">,
    private readonly own: OwnPrices,
  ) {
    // The package does not export its manifest.
    const manifest = `${load.resolve(TABLE)}/../../package.json`;
    this.table = (load(manifest) as { version: string }).version;
    this.basis = JSON.stringify([this.table, own]);
    this.store = host.store({ folder: "prices", version: 1, schema: document });
  }

  pricerOf(label: Label): Pricer {
    const name = priceName(label);
    const key = `${name} ${label.provider}`;
    let pricer = this.pricers.get(key);
    if (!pricer) {
      const prices = Object.hasOwn(this.own, name) ? this.own[name] : undefined;
      pricer = prices ? ownPricer(name, prices) : this.tablePricer(key, label);
      this.pricers.set(key, pricer);
    }
    return pricer;
  }

  async save(): Promise<void> {
    if (!this.hasNewAnswers) return;
    this.hasNewAnswers = false;
    const latest = Object.entries(this.answers ?? {}).slice(-MAX_KEPT_ANSWERS);
    await this.store.write("answers", { table: this.table, answers: Object.fromEntries(latest) });
  }

  /** The table is too slow to ask about each request, so it is asked for rates, which hold for a while. */
  private tablePricer(key: string, label: Label): Pricer {
    const entry = this.ask(key, () => entryOf(label));
    if (!entry) return () => priceName(label);
    const { providerId, knownFrom, period } = entry;
    let last: { start: number; rates: Table.ModelPrice } | undefined;
    return (row) => {
      const start = Math.max(knownFrom, Math.floor(row[2] / period) * period);
      if (start !== last?.start) {
        const ratesThen = () => lookUp(label, providerId, start)?.model_price ?? {};
        last = { start, rates: this.ask(`${key} ${start}`, ratesThen) };
      }
      return costOf(row, last.rates);
    };
  }

  private ask<T>(question: string, answer: () => T): T {
    if (!this.answers) {
      const stored = this.store.read("answers");
      this.answers = stored?.table === this.table ? stored.answers : {};
    }
    if (this.answers[question] === undefined) {
      this.answers[question] = answer();
      this.hasNewAnswers = true;
    }
    return this.answers[question] as T;
  }
}

/** Most of an agent's tokens are the cache's, so a guess at their price would decide the cost. */
function ownPricer(name: string, prices: OwnPrices[string]): Pricer {
  const rates = {
    input_mtok: prices.input,
    output_mtok: prices.output,
    cache_read_mtok: prices.cache_read,
    cache_write_mtok: prices.cache_write,
    cache_write_1h_mtok: prices.cache_write_1h ?? 2 * prices.input,
  };
  const missing = (["cache_read", "cache_write"] as const).filter((it) => prices[it] === undefined);
  return (row) => {
    const { 7: cacheRead, 8: cacheWrite, 9: cacheWriteHour } = row;
    const lacksRate =
      (cacheRead > 0 && prices.cache_read === undefined) ||
      (cacheWrite > cacheWriteHour && prices.cache_write === undefined);
    return lacksRate ? `${name}'s ${missing.join(" and ")}` : costOf(row, rates);
  };
}

function lookUp({ model = "", tier }: Label, providerId: string | undefined, at?: number) {
  const priceContext = tier && !USUAL_TIERS.includes(tier) ? { service_tier: tier } : undefined;
  const timestamp = at === undefined ? undefined : new Date(at);
  return (load(TABLE) as typeof Table).calcPrice({}, model, {
    providerId,
    priceContext,
    timestamp,
  });
}

/** Under which provider the table has a label's rates, since when, and for how long each holds. */
function entryOf(label: Label) {
  const { model = "", provider, tier } = label;
  const special = USUAL_TIERS.includes(tier) ? undefined : tier;
  // A gateway or a subscription has no prices of its own. Only Bedrock's ids name the maker.
  const providers = [provider, model.includes("anthropic.") ? "aws" : undefined];
  const index = providers.findIndex(
    (id) => lookUp(label, id)?.model_price.input_mtok !== undefined,
  );
  const providerId = providers[index];
  const { prices, price_variants: variants = [] } = lookUp(label, providerId)?.model ?? {};
  // The table gives the usual price for a tier that it does not know, or did not know at the time.
  const tierStarts = variants
    .filter(({ when }) => special && when.service_tier === special)
    .map(({ constraint }) =>
      constraint?.type === "start_date" ? Date.parse(constraint.start_date) : 0,
    );
  const knownFrom = special ? Math.min(...tierStarts) : 0;
  if (index < 0 || knownFrom === Infinity) return null;

  const conditions = [...(Array.isArray(prices) ? prices : []), ...variants];
  const changesInADay = conditions.some((it) => it.constraint?.type === "time_of_date");
  return { providerId, knownFrom, period: changesInADay ? MINUTE_MS : DAY_MS };
}

function costOf(row: Row, rates: Table.ModelPrice): number {
  const [, , , , requests, input, output, cacheRead, cacheWrite, cacheWriteHour] = row;
  const prompt = (input + cacheRead + cacheWrite) / Math.max(requests, 1);
  const { input_mtok: inputRate, cache_write_mtok: writeRate = inputRate } = rates;
  const microdollars =
    input * rateAt(inputRate, prompt) +
    output * rateAt(rates.output_mtok, prompt) +
    cacheRead * rateAt(rates.cache_read_mtok ?? inputRate, prompt) +
    (cacheWrite - cacheWriteHour) * rateAt(writeRate, prompt) +
    cacheWriteHour * rateAt(rates.cache_write_1h_mtok ?? writeRate, prompt);
  return microdollars / 1e6;
}

/** A long prompt can raise the price of the whole request. */
function rateAt(rate: Table.ModelPrice[string] = 0, prompt: number): number {
  if (typeof rate === "number") return rate;
  return rate.tiers.findLast(({ start }) => prompt > start)?.price ?? rate.base;
}
