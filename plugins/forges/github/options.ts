import { durationSchema } from "fleetmeta/plugin/schemas";
import * as z from "zod";

const hostOptions = z.lazy(() =>
  z.strictObject({
    api_url: z
      .url({ protocol: /^https?$/, error: "expected an http or https URL" })
      .refine((url) => !/\/\/[^/]*@/.test(url), "put the token in a variable, not in the URL")
      .optional()
      .describe("The GraphQL endpoint, where it is not the usual one for the host"),
    token_env: z.string().min(1).optional().describe("The only variable to take its token from"),
  }),
);

export const options = z.strictObject({
  ttl: durationSchema.default(60).describe("How long an answer from GitHub is reused"),
  reserve: z
    .number()
    .min(0)
    .max(99)
    .default(10)
    .describe("The percentage of the hourly quota that is left for the agents"),
  hosts: z
    .record(
      z.string().regex(/^[\w.-]+$/, "expected a bare host name, such as ghe.example.com"),
      hostOptions.nullable(),
    )
    .default({})
    .describe("The hosts, besides github.com, that may be sent a token"),
});

export type Options = z.infer<typeof options>;
