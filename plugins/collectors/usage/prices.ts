// What a request costs at list prices: the user's own, or else those of @pydantic/genai-prices.
import { createHash } from "node:crypto";
import type * as Table from "@pydantic/genai-prices";
import type { OwnPrices } from "./index.js";
import type { Label, Row } from "./rows.js";

const DAY_MS = 86_400_000;
const MINUTE_MS = 60_000;
const USUAL_TIERS = [undefined, "default", "standard", "auto"];

/** Gives dollars, or undefined when the request has no price. */
export type Pricer = (row: Row) => number | undefined;

/** What a label's price is called under `prices`, and in errors. */
export const priceName = ({ model = "unknown", tier }: Label): string =>
  USUAL_TIERS.includes(tier) ? model : `${model}:${tier}`;

/** Returns a function that gives the pricer of a label's requests. */
export async function loadPrices(own: OwnPrices): Promise<(label: Label) => Pricer> {
  const table = await import("@pydantic/genai-prices");
  const pricers = new Map<string, Pricer>();
  return (label) => {
    const name = priceName(label);
    const key = `${name} ${label.provider}`;
    let pricer = pricers.get(key);
    if (!pricer) {
      const prices = Object.hasOwn(own, name) ? own[name] : undefined;
      pricers.set(key, (pricer = prices ? ownPricer(prices) : tablePricer(table, label)));
    }
    return pricer;
  };
}

/** Changes with any price. The table can be upgraded apart from fleetmeta. */
export async function digestOfPrices(own: OwnPrices): Promise<string> {
  // No update is ever asked for, so this is the installed table.
  const providers = await (await import("@pydantic/genai-prices")).waitForUpdate();
  return createHash("sha256")
    .update(JSON.stringify([own, providers]))
    .digest("base64url");
}

function ownPricer(prices: OwnPrices[string]): Pricer {
  const rates = {
    input_mtok: prices.input,
    output_mtok: prices.output,
    cache_read_mtok: prices.cache_read,
    cache_write_mtok: prices.cache_write,
    cache_write_1h_mtok: prices.cache_write_1h ?? 2 * prices.input,
  };
  return (row) => costOf(row, rates);
}

/** The table is too slow to ask about each request, so it is asked for rates, which hold for a while. */
function tablePricer({ calcPrice }: typeof Table, { model = "", provider, tier }: Label): Pricer {
  const special = USUAL_TIERS.includes(tier) ? undefined : tier;
  const lookUp = (providerId: string | undefined, at?: number) => {
    const priceContext = special ? { service_tier: special } : undefined;
    const timestamp = at === undefined ? undefined : new Date(at);
    return calcPrice({}, model, { providerId, priceContext, timestamp });
  };
  // A gateway or a subscription has no prices of its own. Only Bedrock's ids name the maker.
  const providers = [provider, model.includes("anthropic.") ? "aws" : undefined];
  const index = providers.findIndex((id) => lookUp(id)?.model_price.input_mtok !== undefined);
  const { prices, price_variants: variants = [] } = lookUp(providers[index])?.model ?? {};
  // The table gives the usual price for a tier that it does not know, or did not know at the time.
  const tierStarts = variants
    .filter(({ when }) => special && when.service_tier === special)
    .map(({ constraint }) =>
      constraint?.type === "start_date" ? Date.parse(constraint.start_date) : 0,
    );
  const knownFrom = special ? Math.min(...tierStarts) : 0;
  if (index < 0 || knownFrom === Infinity) return () => undefined;

  const conditions = [...(Array.isArray(prices) ? prices : []), ...variants];
  const period = conditions.some((it) => it.constraint?.type === "time_of_date")
    ? MINUTE_MS
    : DAY_MS;
  const byPeriod = new Map<number, Table.ModelPrice>();
  return (row) => {
    const start = Math.max(knownFrom, row[2] - (row[2] % period));
    let rates = byPeriod.get(start);
    if (!rates) byPeriod.set(start, (rates = lookUp(providers[index], start)?.model_price ?? {}));
    return costOf(row, rates);
  };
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
