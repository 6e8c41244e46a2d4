import { definePlugin, type Source } from "fleetmeta/plugin";
import { excludeSchema } from "fleetmeta/plugin/schemas";
import * as z from "zod";

/** The token goes to this address, so it is nothing but a scheme, a host and perhaps a path. */
const ADDRESS = /^https?:\/\/[^\s/@?#]+(\/[^\s?#]*)?$/i;

const entryShape = z.lazy(() =>
  z.strictObject({
    coder: z
      .string()
      .refine(
        (text) => ADDRESS.test(text) && URL.canParse(text),
        "must be an address such as https://coder.example.com, without credentials or a query",
      )
      .describe(
        "The deployment's final address, without credentials or a query. A redirect is an error, because the token is never sent on",
      ),
    token_env: z
      .string()
      .regex(/^[A-Za-z_]\w*$/, "must be the name of a variable that holds the token")
      .default("CODER_SESSION_TOKEN")
      .describe(
        "The variable that holds a Coder token, read at start-up; CODER_SESSION_TOKEN by default",
      ),
    query: z
      .string()
      .default("owner:me")
      .describe(
        "Which workspaces to list, as a Coder search; owner:me by default. An empty one lists all that the token can read",
      ),
    manage: z
      .boolean()
      .default(false)
      .describe(
        "Offers the MCP tools that create, start, stop and delete agents; false by default. Of several such entries for one deployment, the first creates agents. With several deployments, a project is named as in coder.example.com::App",
      ),
    path: z
      .string()
      .regex(/^(\/|~\/|~$)/, "must start with / or ~/")
      .optional()
      .describe(
        "The folder inside each workspace, which starts with / or ~/; by default the Coder agent's directory, or else ~",
      ),
    agent: z
      .string()
      .min(1)
      .optional()
      .describe(
        "The Coder agent to enter, such as a dev container's; by default the first by name that has no parent",
      ),
    transport: z
      .enum(["ssh", "mcp"])
      .default("ssh")
      .describe(
        "Runs commands with coder ssh (the default), or with the coder_workspace_bash tool of Coder's MCP endpoint. That tool is used only once start-up scripts have ended, and would start a workspace that stops just after fleetmeta has checked it. Time limits then apply to each call, not to their sum",
      ),
    exclude: excludeSchema,
    trust: z
      .boolean()
      .default(true)
      .describe(
        "Runs the commands that these workspaces define, inside them and without approval; true by default",
      ),
    prompt_parameter: z
      .string()
      .min(1)
      .default("AI Prompt")
      .describe(
        "The template parameter that carries an agent's spec; AI Prompt by default. A preset that sets it is refused. For a template without it, a chat takes the spec, up to 255 KiB",
      ),
  }),
);

/** One `coder` entry of `workspaces`. */
export type Entry = z.infer<typeof entryShape>;

export default definePlugin({
  apiVersion: 1,
  name: "coder",
  description: "The workspaces of a Coder deployment",
  reads: { variables: ["CODER_*"], programs: ["coder"] },
  setup(_config, host) {
    const coder: Source<Entry> = {
      config: entryShape,
      async open(entry) {
        host.withholdEnv(entry.token_env);
        return (await import("./source.js")).openSource(entry, host);
      },
    };
    return { sources: { coder } };
  },
});
