// The fleet's quotas, in the header, and its cost by day, beside the counts.
import { USAGE_DAYS, type Update } from "../parts.js";
import type { Subscriber } from "./connection.js";
import { byId, count, element, joinFacts, nodesOf, quiet, type Content } from "./dom.js";
import { dollars, fullness, isNearlyFull, mark } from "./labels.js";
import { patch } from "./patch.js";

/** What the page uses of the `usage` query's answer. */
interface Usage {
  /** By day. The cost is null where a model has no price. */
  rows: { key: string; cost_usd: number | null; error?: string }[];
  quotas: {
    program: string;
    name: string;
    percent: number;
    resets_at: string;
    read_at: string;
    machine?: string;
  }[];
  notes?: string[];
}

export const usageSubscriber: Subscriber = {
  receive(update?: Update<never, Usage>) {
    if (!update) return;
    patch(byId("quotas"), update.rest.quotas.map(quotaLabel));
    // `patch` would copy each bar's style as an attribute, which the page's policy forbids.
    byId("costs").replaceChildren(...nodesOf(update.rest.rows.length > 0 && chartOf(update.rest)));
  },
  fail(message) {
    patch(byId("quotas"), undefined);
    patch(byId("costs"), mark("cost unknown", message));
  },
};

/** Such as `codex 5h 86%`, over a bar. One that is nearly used up says when it resets. */
function quotaLabel(quota: Usage["quotas"][number]): Content {
  const { program, name, percent, machine } = quota;
  const [resets, read] = [new Date(quota.resets_at), new Date(quota.read_at)];
  const title = `Quota used. Resets ${resets.toLocaleString()}; read ${read.toLocaleString()}`;
  const weekday = resets.toDateString() === new Date().toDateString() ? undefined : "short";
  const time = resets.toLocaleString([], { weekday, hour: "numeric", minute: "2-digit" });
  return element(
    "label",
    { title, "data-tone": isNearlyFull(percent) ? "red" : "blue" },
    joinFacts(machine, `${program} ${name} `),
    fullness(percent),
    isNearlyFull(percent) && ` until ${time}`,
    element("progress", { max: "100", value: String(percent) }),
  );
}

/** As `2026-01-31`, in the reader's time zone. */
function dayBefore(days: number): string {
  const date = new Date();
  date.setDate(date.getDate() - days);
  return date.toLocaleDateString("sv");
}

function chartOf({ rows, notes = [] }: Usage): Content {
  // The server's day may be ahead of the reader's.
  const days = new Set([
    ...Array.from({ length: USAGE_DAYS }, (_, index) => dayBefore(index)),
    ...rows.map(({ key }) => key),
  ]);
  const costs = rows.map((row) => row.cost_usd ?? 0);
  const bars = [...days].sort().map((day) => {
    const { cost_usd: cost = 0, error } = rows.find(({ key }) => key === day) ?? {};
    const title = `${day}: ${cost === null ? (error ?? "unknown") : dollars(cost)}`;
    const bar = element("span", { title, class: cost === null ? "unpriced" : undefined });
    if (cost) bar.style.setProperty("--share", `${(100 * cost) / Math.max(...costs)}%`);
    return bar;
  });
  const unpriced = rows.find((row) => row.cost_usd === null);
  const total = dollars(costs.reduce((sum, cost) => sum + cost, 0));
  return [
    element("span", { class: "bars", role: "img", "aria-label": "Cost by day" }, bars),
    unpriced
      ? mark("cost unknown", unpriced.error ?? "")
      : quiet(`about ${total} in ${count(USAGE_DAYS, "day")}`),
    notes.length > 0 && mark("incomplete", notes.join("\n")),
  ];
}
