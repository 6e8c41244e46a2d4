import { durationSchema } from "fleetmeta/plugin/schemas";
import * as z from "zod";

const hosts = z.lazy(() =>
  z.record(
    z.string().regex(/^[\w.-]+(:\d{1,5})?$/, "expected a host, such as git.example.com"),
    z
      .strictObject({
        api_url: z
          .url()
          .regex(
            /^https?:\/\/[^@?#]+\/api\/graphql\/?$/,
            "expected https://HOST/api/graphql, without a token",
          )
          .optional()
          .describe("The GraphQL endpoint, where it is not https://HOST/api/graphql"),
        token_env: z
          .string()
          .min(1)
          .optional()
          .describe("The only variable to take its token from"),
      })
      .nullable(),
  ),
);

export const options = z.strictObject({
  ttl: durationSchema.default(60).describe("How long an answer from GitLab is reused"),
  reserve: z
    .number()
    .min(0)
    .max(99)
    .default(10)
    .describe("The percentage of the rate limit that is left for the agents"),
  hosts: hosts.default({}).describe("The hosts, besides gitlab.com, that may be sent a token"),
});

export type Options = z.infer<typeof options>;
