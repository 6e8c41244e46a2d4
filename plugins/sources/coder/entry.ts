import { excludeSchema } from "fleetmeta/plugin/schemas";
import * as z from "zod";

/** The token goes to this address, so it is nothing but a scheme, a host and perhaps a path. */
const ADDRESS = /^https?:\/\/[^\s/@?#]+(\/[^\s?#]*)?$/i;

export const entryShape = z.strictObject({
  coder: z
    .string()
    .refine(
      (text) => ADDRESS.test(text) && URL.canParse(text),
      "must be an address such as https://coder.example.com, without credentials or a query",
    )
    .describe("The deployment's address"),
  token_env: z
    .string()
    .regex(/^[A-Za-z_]\w*$/, "must be the name of a variable that holds the token")
    .default("CODER_SESSION_TOKEN")
    .describe("The variable that holds a Coder token"),
  query: z.string().default("owner:me").describe("Which workspaces to list, as a Coder search"),
  manage: z
    .boolean()
    .default(false)
    .describe("Offers the tools that create, start, stop and delete agents"),
  path: z
    .string()
    .regex(/^(\/|~\/|~$)/, "must start with / or ~/")
    .optional()
    .describe("The folder inside each workspace; by default the Coder agent's directory"),
  agent: z.string().min(1).optional().describe("The Coder agent to enter, where there are several"),
  transport: z
    .enum(["ssh", "mcp"])
    .default("ssh")
    .describe("Runs commands with coder ssh, or with the coder_workspace_bash tool"),
  exclude: excludeSchema,
  trust: z.boolean().default(true).describe("Runs the commands that these workspaces define"),
  prompt_parameter: z
    .string()
    .min(1)
    .default("AI Prompt")
    .describe("The template parameter that carries an agent's spec; without it, a chat does"),
});

/** One `coder` entry of `workspaces`. */
export type Entry = z.infer<typeof entryShape>;
