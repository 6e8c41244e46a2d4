import { dirname, isAbsolute } from "node:path";
import type { Located, PluginHost } from "fleetmeta/plugin";
import { durationSchema } from "fleetmeta/plugin/schemas";
import * as z from "zod";

export const isWebAddress = (text: string) => /^https?:\/\//i.test(text) && URL.canParse(text);

/** No message shows the value that it refuses, which may be the address. */
const ruleSchema = () =>
  z
    .strictObject({
      when: z
        .string()
        .trim()
        .min(1, "is empty; give a condition such as attention=needs_input")
        .describe(
          "The condition, as for --where. An agent is told of again when it stops matching and matches anew or, under a rule on attention or status, when that changes or it asks, fails or finishes again. Being unknown or unreachable for a while is no change",
        ),
      run: z
        .array(z.string())
        .refine(([program]) => Boolean(program), "needs a program, as in [./notify.sh]")
        .describe(
          "A program and its arguments, which no shell expands: a path from this file or from ~, or a name on the PATH. It runs in this file's folder, with FLEETMETA_NAME, FLEETMETA_REASON and the agent as JSON on stdin, or { when, text, agents } for a summary. Any exit code but 0 is a failure, and processes that it leaves behind are ended",
        )
        .optional(),
      url: z
        .string()
        .trim()
        .refine(isWebAddress, "must be an http or https address")
        .describe(
          "A webhook's address, which is kept secret. It gets a POST, through HTTPS_PROXY or HTTP_PROXY, and must answer 2xx; redirects are not followed. user:password@ is sent as Basic authentication",
        )
        .optional(),
      url_env: z
        .string()
        .regex(/^[A-Za-z_]\w*$/, "must be the name of a variable, such as SLACK_WEBHOOK")
        .describe("The server's variable that holds a webhook's address. No command inherits it")
        .optional(),
      format: z
        .enum(["json", "slack", "text"])
        .describe(
          "What a webhook is sent. json, the default, is { when, text, agents }, with each agent's attention, attention_reason, git_branch, pull_request_url and any field that the rule compares with < or >. text is NAME: REASON, for ten agents at most. slack is { text }, with mentions, links and formatting turned off",
        )
        .optional(),
      summarize_above: z
        .int()
        .min(1, "must be 1 or more")
        .describe(
          "More new matches than this at once give one summary; by default 5 for a webhook, and never for a program. Matches are gathered until none has come for 1s, and for about 5s at most",
        )
        .optional(),
      timeout: durationSchema
        .refine((duration) => Number.parseFloat(String(duration)) > 0, "must be more than zero")
        .describe(
          "The limit for one delivery; 30s by default, and 1h at most. A failed one is tried again while the agent matches: after 1s, then twice as long each time or as Retry-After asks, up to 5m",
        )
        .optional(),
    })
    .refine(
      ({ run, url, url_env }) => [run, url, url_env].filter(Boolean).length === 1,
      "needs exactly one of run, url and url_env",
    )
    .refine(({ run, format }) => !(run && format), {
      path: ["format"],
      error: "is for a webhook; a program always gets JSON",
    });

/** Lazy, so that a configuration without rules does not pay for building it. */
export const rulesSchema = z
  .lazy(() => z.array(ruleSchema()))
  .describe(
    "Under serve: whom to tell when an agent newly matches a condition. A rule has exactly one of run, url and url_env. A higher file's rules replace a lower one's",
  );

export interface Rule extends z.infer<ReturnType<typeof ruleSchema>> {
  /** Names the rule in logs and checks, as in `notify[0]`. */
  label: string;
  /** The folder of the file that holds the rule, where its program runs. */
  dir: string;
  /** From `url` or `url_env`. It is a secret. */
  address?: string;
}

/** The rules of the highest file that has any. Makes the address of every file's rules a secret. */
export function readRules(host: PluginHost): Rule[] {
  const files = host.settings("notify") as readonly Located<z.infer<typeof rulesSchema>>[];
  const layers = files.map(({ value, file }) =>
    value.map((rule, index) => ({
      ...rule,
      label: `notify[${index}]`,
      dir: isAbsolute(file) ? dirname(file) : "/",
      address: rule.url_env === undefined ? rule.url : host.env[rule.url_env]?.trim(),
    })),
  );
  for (const { address, url_env } of layers.flat()) {
    if (url_env !== undefined) host.withholdEnv(url_env);
    if (address) host.hideSecret(address);
  }
  return layers.at(-1) ?? [];
}

const conditionsOf = ({ when }: Pick<Rule, "when">) => when.replace(/\\./gs, "").split(",");
const fieldOf = (condition: string) => condition.replace(/[!=~<>].*/s, "").trim();

/** The field of each of the rule's conditions. */
export const comparedFields = (rule: Pick<Rule, "when">): string[] =>
  conditionsOf(rule).map(fieldOf);

/** The fields that the rule sets a limit for, as in `usage_cost_usd>50`. */
export function limitedFields(rule: Pick<Rule, "when">): string[] {
  const limits = conditionsOf(rule).filter((condition) => /^[^!=~]*[<>]/.test(condition));
  return [...new Set(limits.map(fieldOf))];
}
