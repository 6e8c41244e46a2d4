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
        .describe("The condition, as for --where"),
      run: z
        .array(z.string())
        .refine(([program]) => Boolean(program), "needs a program, as in [./notify.sh]")
        .describe("A program and its arguments, which no shell expands")
        .optional(),
      url: z
        .string()
        .trim()
        .refine(isWebAddress, "must be an http or https address")
        .describe("A webhook's address")
        .optional(),
      url_env: z
        .string()
        .regex(/^[A-Za-z_]\w*$/, "must be the name of a variable, such as SLACK_WEBHOOK")
        .describe("The variable that holds a webhook's address")
        .optional(),
      format: z
        .enum(["json", "slack", "text"])
        .describe("What a webhook is sent; json by default")
        .optional(),
      summarize_above: z
        .int()
        .min(1, "must be 1 or more")
        .describe("More matches at once give one summary; by default 5, and never for a program")
        .optional(),
      timeout: durationSchema
        .refine((duration) => Number.parseFloat(String(duration)) > 0, "must be more than zero")
        .describe("The limit for one delivery; 30s by default")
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
  .describe("Under serve: whom to tell when an agent newly matches a condition");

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

/** The field of each of the rule's conditions. */
export function comparedFields({ when }: Pick<Rule, "when">): string[] {
  const conditions = when.replace(/\\./gs, "").split(",");
  return conditions.map((condition) => condition.replace(/[!=~<>].*/s, "").trim());
}
