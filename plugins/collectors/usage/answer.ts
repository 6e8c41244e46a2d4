import * as z from "zod";

export const GROUPINGS = ["workspace", "branch", "model", "day"] as const;

/** Lazy, because only a server's OpenAPI document and its tools need the schema itself. */
export const usageAnswer = z.lazy(() => {
  const total = z.object({
    tokens: z.number().describe("The sum of the four kinds"),
    input_tokens: z.number().describe("Without the cache"),
    output_tokens: z.number(),
    cache_read_tokens: z.number(),
    cache_write_tokens: z.number(),
    requests: z.number(),
    cost_usd: z
      .number()
      .nullable()
      .describe("An estimate at list prices; null if a price is missing"),
    error: z.string().optional().describe("Why there is no cost"),
  });
  return z.object({
    by: z.enum(GROUPINGS),
    since: z.string().nullable().describe("The time of the earliest request that is counted"),
    rows: z
      .array(
        z.object({
          key: z.string(),
          ...total.shape,
          project: z.string().optional().describe("By workspace or branch: the repository"),
          pull_request: z
            .object({
              number: z.number(),
              state: z.string().nullable(),
              url: z.string().nullable(),
            })
            .optional()
            .describe("By branch: its pull request, while a workspace has it checked out"),
        }),
      )
      .describe("The largest first or, by day, the earliest"),
    total,
    elsewhere_tokens: z
      .number()
      .describe("Of the other folders on these machines, unless workspaces were named"),
    quotas: z.array(
      z.object({
        program: z.string(),
        name: z.string().describe("Its window, such as 5h or 7d"),
        percent: z.number(),
        resets_at: z.string(),
        read_at: z.string().describe("When the program last heard of it"),
        machine: z
          .string()
          .optional()
          .describe("The name of a workspace there; absent for this machine"),
      }),
    ),
    notes: z.array(z.string()).describe("What could not be counted, and what was inferred"),
  });
});

export type UsageAnswer = z.infer<typeof usageAnswer>;
