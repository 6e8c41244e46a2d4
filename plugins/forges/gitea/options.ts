import { durationSchema } from "fleetmeta/plugin/schemas";
import * as z from "zod";

const hosts = z.lazy(() =>
  z.record(
    z.string().regex(/^[\w.-]+(:\d{1,5})?$/, "expected a host, such as forge.example.com:3000"),
    z
      .strictObject({
        api_url: z
          .url()
          .regex(
            /^https?:\/\/[^@?#]+\/api\/v1\/?$/,
            "expected https://HOST/api/v1, without a token",
          )
          .optional()
          .describe("The API's address, where it is not https://HOST/api/v1"),
        token_env: z.string().min(1).optional().describe("The variable that holds its token"),
      })
      .nullable(),
  ),
);

export const options = z.strictObject({
  ttl: durationSchema.default(60).describe("How long an answer from Gitea or Forgejo is reused"),
  hosts: hosts.default({}).describe("The Gitea and Forgejo hosts, which may be sent a token"),
});

export type Options = z.infer<typeof options>;
