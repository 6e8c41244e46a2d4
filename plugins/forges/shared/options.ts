import { durationSchema } from "fleetmeta/plugin/schemas";
import * as z from "zod";

/** The options of a built-in forge. `apiPath` is what every `api_url` must end in, if anything. */
export function forgeOptions(title: string, apiPath?: string) {
  return z.strictObject({
    ttl: durationSchema.default(60).describe(`How long an answer from ${title} is reused`),
    reserve: z
      .number()
      .min(0)
      .max(99)
      .default(10)
      .describe("The percentage of a rate limit that is left for the agents"),
    hosts: z
      .record(
        z.string().regex(/^[\w.-]+(:\d{1,5})?$/, "expected a host, such as git.example.com:3000"),
        z.lazy(() => hostOptions(apiPath).nullable()),
      )
      .default({})
      .describe(
        `More ${title} hosts that may be sent a token, each with the port of its HTTP remotes`,
      ),
  });
}

function hostOptions(apiPath?: string) {
  const url = z
    .url({ protocol: /^https?$/, error: "expected an http or https URL" })
    .refine((given) => !/\/\/[^/]*@/.test(given), "put the token in a variable, not in the URL");
  const ending = new RegExp(`^[^?#]+${apiPath}/?$`);
  return z.strictObject({
    api_url: (apiPath ? url.regex(ending, `expected https://HOST${apiPath}`) : url)
      .optional()
      .describe("The API's address, where it is not the usual one for the host"),
    token_env: z.string().min(1).optional().describe("The only variable to take its token from"),
  });
}

/** The configured hosts, by name. */
export type Hosts = z.infer<ReturnType<typeof forgeOptions>>["hosts"];
