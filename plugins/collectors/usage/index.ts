import { defineFields, definePlugin, type Field } from "fleetmeta/plugin";
import * as z from "zod";
import { usageAnswer } from "./answer.js";
import type { Counter } from "./counter.js";
import { format } from "./format.js";

const FIELDS = {
  agent_model: ["string", "The model of the latest request, other than a subagent's"],
  usage_input_tokens: [
    "number",
    "The uncached input tokens of all sessions that are still on disk",
  ],
  usage_output_tokens: ["number", "Their output tokens, with reasoning"],
  usage_cache_read_tokens: ["number", "Their input tokens that were read from the cache"],
  usage_cache_write_tokens: ["number", "Their input tokens that were written to the cache"],
  usage_tokens: ["number", "The sum of those four"],
  usage_cost_usd: [
    "number",
    "An estimate of their cost at list prices; an error if a model has no price",
  ],
  context_tokens: [
    "number",
    "How full the latest session's context is; none just after a compaction",
  ],
  context_percent: ["number", "The same as a percentage, where the size of the context is known"],
  quota_percent: ["number", "How much is used of the fullest quota of that session's program"],
  quota_resets_at: ["string", "When that quota resets, in ISO 8601"],
} as const;

export type FieldName = keyof typeof FIELDS;

const dollars = z.number().min(0);
const config = z.strictObject({
  prices: z
    .record(
      z.string(),
      z.strictObject({
        input: dollars,
        output: dollars,
        cache_read: dollars.optional().describe("Needed once the model reads from a cache"),
        cache_write: dollars.optional().describe("Needed once the model writes to a cache"),
        cache_write_1h: dollars
          .optional()
          .describe("For a cache that lasts an hour; by default twice `input`"),
      }),
    )
    .default({})
    .describe(
      "Dollars for a million tokens, by model or by `MODEL:TIER`. They replace the built-in prices",
    ),
});

export type OwnPrices = z.infer<typeof config>["prices"];

export default definePlugin({
  apiVersion: 1,
  name: "usage",
  description: "The tokens, cost, context and quota of agent programs",
  config,
  reads: { variables: ["TZ"] },
  setup({ prices }, host) {
    let loading: Promise<Counter> | undefined;
    const counter = () =>
      (loading ??= import("./counter.js").then(({ Counter }) => new Counter(host, prices)));
    const toField = (name: FieldName): [string, Field] => [
      name,
      {
        type: FIELDS[name][0],
        description: FIELDS[name][1],
        onlyByName: true,
        watch: true,
        read: async (workspace) => (await counter()).field(workspace, name),
      },
    ];
    const names = Object.keys(FIELDS) as FieldName[];
    const fields = defineFields(Object.fromEntries(names.map(toField)));
    return {
      collectors: [{ names, offerFields: () => fields }],
      queries: {
        usage: {
          description:
            "Tokens, estimated cost and quota, by workspace, branch, model or day. " +
            "It counts the sessions that are still on disk, at list prices.",
          workspace: "Only these workspaces",
          manyWorkspaces: true,
          coversFleet: true,
          removedWorkspaces: true,
          parameters: {
            since: {
              type: "string",
              description: "How far back, such as 12h or 7d, or a time; by default all",
            },
            by: {
              type: "string",
              description: "One of workspace (the default), branch, model and day",
            },
          },
          result: usageAnswer,
          run: async (request) => (await import("./report.js")).report(request, await counter()),
          format,
        },
      },
    };
  },
});
