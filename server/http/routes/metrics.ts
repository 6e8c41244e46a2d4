import type * as Prometheus from "prom-client";
import type { Agent } from "../../../core/shapes/fleet.js";
import { STATUSES } from "../../../core/shapes/statuses.js";
import type { PluginStats } from "../../app/operations.js";
import type { Route } from "../route.js";

/** The library, which is loaded by the first scrape, and the registry to fill. */
type Series = Pick<typeof Prometheus, "Counter" | "Gauge"> & { registry: Prometheus.Registry };

export const metricsRoute: Route = {
  path: "/metrics",
  id: "getMetrics",
  summary: "The fleet's numbers and each plugin's time and failures, for Prometheus",
  type: "text/plain",
  async handle({ app: { operations }, ctx }) {
    const [{ Counter, Gauge, Registry }, { agents }, verdicts] = await Promise.all([
      import("prom-client"),
      // A scrape comes for ever, and so must not keep a costly workspace awake.
      operations.list({ extraFields: ["attention"], background: true }),
      operations.attentionOrder(),
    ]);
    // A new registry for each scrape, so that an agent's series end with the agent.
    const registry = new Registry();
    const series = { Counter, Gauge, registry };
    addCounts(series, agents, verdicts);
    addFields(series, agents);
    addPlugins(series, await operations.pluginStats());
    ctx.set({ "Content-Type": registry.contentType, "Cache-Control": "no-store" });
    ctx.body = await registry.metrics();
  },
};

/** Every status and verdict has a series, so that an alert sees a zero and not a gap. */
function addCounts(
  { Gauge, registry }: Series,
  agents: readonly Agent[],
  verdicts: readonly string[],
): void {
  const byStatus = new Gauge({
    name: "fleetmeta_agents",
    help: "Agents by status",
    labelNames: ["status"],
    registers: [registry],
  });
  const byAttention = new Gauge({
    name: "fleetmeta_attention",
    help: "Agents that need someone, by the reason",
    labelNames: ["attention"],
    registers: [registry],
  });
  for (const status of STATUSES) byStatus.set({ status }, 0);
  for (const attention of verdicts) byAttention.set({ attention }, 0);

  for (const { status, metadata, errors } of agents) {
    byStatus.inc({ status });
    const attention = errors?.attention === undefined ? metadata.attention : "unknown";
    if (typeof attention === "string") byAttention.inc({ attention });
  }
}

/** A value that failed or is stale has no sample, since a sample says that it holds now. */
function addFields({ Gauge, registry }: Series, agents: readonly Agent[]): void {
  const fields = new Gauge({
    name: "fleetmeta_field",
    help: "The listed fields that are numbers or booleans",
    labelNames: ["agent", "field"],
    registers: [registry],
  });
  for (const { name: agent, metadata, errors = {} } of agents) {
    for (const [field, value] of Object.entries(metadata)) {
      const isNumeric = typeof value === "number" || typeof value === "boolean";
      if (isNumeric && !Object.hasOwn(errors, field)) fields.set({ agent, field }, Number(value));
    }
  }
}

function addPlugins({ Counter, registry }: Series, plugins: Record<string, PluginStats>): void {
  const add = (name: string, help: string, valueOf: (stats: PluginStats) => number) => {
    const counter = new Counter({ name, help, labelNames: ["plugin"], registers: [registry] });
    for (const [plugin, stats] of Object.entries(plugins)) counter.inc({ plugin }, valueOf(stats));
  };
  add("fleetmeta_plugin_calls_total", "Calls into each plugin", ({ calls }) => calls);
  add(
    "fleetmeta_plugin_failures_total",
    "Calls that threw, timed out or returned something unusable",
    ({ failures }) => failures,
  );
  add(
    "fleetmeta_plugin_seconds_total",
    "The time that those calls took; calls that overlap add up",
    ({ milliseconds }) => milliseconds / 1000,
  );
}
