import type { Json } from "../../core/api/fields.js";
import { valueIn, toQuantity } from "../../core/shapes/values.js";
import type { Agent } from "../../core/shapes/fleet.js";

/** Created on first use, because that takes several milliseconds. */
let collator: Intl.Collator | undefined;

/**
 * Sorts by each key in turn; a leading `-` reverses one. An agent without a value comes last either
 * way. `attentionOrder` has the values of `attention`, most urgent first.
 */
export function sortAgents(
  agents: readonly Agent[],
  keys: readonly string[],
  attentionOrder: readonly unknown[],
): Agent[] {
  const valueOf = (agent: Agent, name: string) =>
    name === "attention" ? urgencyOf(agent, attentionOrder) : (valueIn(agent, name) ?? null);
  return agents.toSorted((first, second) => {
    for (const key of keys) {
      const name = key.replace(/^-/, "");
      const [a, b] = [valueOf(first, name), valueOf(second, name)];
      const order =
        a === null || b === null
          ? Number(a === null) - Number(b === null)
          : compare(a, b) * (name === key ? 1 : -1);
      if (order !== 0) return order;
    }
    return 0;
  });
}

/** Lowest for the most urgent verdict. One that is not in `order` ranks with `unknown`. */
export function rankOf(attention: unknown, order: readonly unknown[]): number {
  return order.indexOf(order.includes(attention) ? attention : "unknown");
}

/** Orders text with `agent-2` before `agent-10`. */
export function compareText(a: string, b: string): number {
  return (collator ??= new Intl.Collator("en", { numeric: true })).compare(a, b);
}

/** An `attention` that failed ranks with `unknown` too. */
function urgencyOf({ metadata: { attention = null }, errors }: Agent, order: readonly unknown[]) {
  return attention === null && errors?.attention === undefined ? null : rankOf(attention, order);
}

/** Numbers and times by amount, and then all else as text. */
function compare(a: Json, b: Json): number {
  const [first, second] = [toQuantity(a), toQuantity(b)];
  if (first && second) return first.amount - second.amount;
  if (first ?? second) return first ? -1 : 1;
  const textOf = (value: Json) => (typeof value === "string" ? value : JSON.stringify(value));
  return compareText(textOf(a), textOf(b));
}
