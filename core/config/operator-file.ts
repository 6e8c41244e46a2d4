import { existsSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod";
import { toMilliseconds, type Located } from "../api/index.js";
import { durationSchema } from "../api/schemas.js";
import { ConfigError, messageOf } from "../base/errors.js";
import { readText } from "../base/files.js";
import { isRecord } from "../base/records.js";
import { foldKey } from "./located.js";
import { LOG_LEVELS, type OperatorFile } from "./settings.js";

const duration = durationSchema
  .transform(toMilliseconds)
  .refine((milliseconds) => milliseconds > 0, "must be more than zero");

/** The `version` key of both YAML files. */
export const formatVersion = z
  .literal(1, "is not supported: this fleetmeta reads version 1")
  .describe("The version of this file's format; 1 by default, and any other is refused");

/** The keys of an operator's file that the host itself reads. Plugins add theirs through `settings`. */
export const hostSettings = z.strictObject({
  version: formatVersion.optional(),
  workspaces: z
    .array(z.union([z.string(), z.record(z.string(), z.unknown())]))
    .describe(
      "Where the workspaces are; by default the repository around the current directory, and outside one the places where agents are found. An entry that is only text is a path",
    )
    .optional(),
  plugins: z
    .record(z.string(), z.union([z.boolean(), z.null(), z.record(z.string(), z.unknown())]))
    .describe(
      "Options by built-in plugin, by npm package (looked for from this file's folder, then from fleetmeta's own) or by a path that starts with ., ~ or /; false masks a plugin",
    )
    .optional(),
  timeouts: z
    .strictObject({
      field: duration
        .describe(
          "The limit for a field that sets none of its own; 5s by default. Also FLEETMETA_TIMEOUTS_FIELD",
        )
        .optional(),
      collection: duration
        .describe(
          "The limit for one workspace, and for listing one entry; 10s by default. Also FLEETMETA_TIMEOUTS_COLLECTION",
        )
        .optional(),
    })
    .describe("Time limits, each above zero. Time spent queueing counts against neither")
    .optional(),
  allowed_hosts: z
    .array(z.string())
    .describe("Host names that the server accepts besides loopback; none by default")
    .optional(),
  busy_expires_after: duration
    .describe(
      "How long a busy status lasts unless it is renewed, before it becomes unknown; 30m by default",
    )
    .optional(),
  watch: z
    .boolean()
    .describe(
      "False collects on every request, instead of watching files; true by default. Also FLEETMETA_WATCH",
    )
    .optional(),
  use_server: z
    .boolean()
    .describe(
      "False makes commands work alone, even when a server is running; true by default. Also FLEETMETA_USE_SERVER",
    )
    .optional(),
  log_level: z
    .enum(LOG_LEVELS)
    .describe(
      "The least severe level that is logged; by default info for a server, and error for other commands. Also FLEETMETA_LOG_LEVEL",
    )
    .optional(),
  content: z.unknown().describe("Guidance documents").optional(),
});

export const HOST_KEYS = Object.keys(hostSettings.shape);

/** Allows plugins' keys. A respelling of a host key fails, so that `parse` normalises it and retries. */
const withPluginKeys = hostSettings.loose().superRefine((settings, context) => {
  for (const key of Object.keys(settings)) {
    const meant = HOST_KEYS.find((known) => known !== key && foldKey(known) === foldKey(key));
    if (meant) context.addIssue({ code: "custom", path: [key], message: `repeats ${meant}` });
  }
});

export async function readFile(layer: string, path: string): Promise<OperatorFile> {
  let text: string | undefined;
  try {
    text = readText(path, path);
  } catch (error) {
    throw new ConfigError(messageOf(error));
  }
  if (text === undefined) {
    const cause = existsSync(path)
      ? "is not a regular file"
      : "no such file; fleetmeta init writes one";
    throw new ConfigError(`${path}: ${cause}`);
  }
  const { parseYaml } = await import("./yaml.js");
  return { ...(await validate(layer, parseYaml(text, path), dirname(path))), text };
}

/** Checks the host's own keys, and leaves the rest for plugins to claim. */
export async function validate(
  layer: string,
  located: Located,
  dir: string,
): Promise<OperatorFile> {
  if (!isRecord(located.value)) throw located.error("must be a map of keys, such as workspaces");
  // A file of another version may differ in any way, so report the version first.
  await located.at("version").parse(hostSettings.shape.version);
  return { layer, located: await located.parse(withPluginKeys), dir };
}
