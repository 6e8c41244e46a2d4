import * as z from "zod";
import { toMilliseconds } from "../api/index.js";
import { durationSchema } from "../api/schemas.js";
import { LOG_LEVELS } from "./settings.js";

const duration = durationSchema
  .transform(toMilliseconds)
  .refine((milliseconds) => milliseconds > 0, "must be more than zero");

/** The `version` key of both YAML files. */
export const formatVersion = z
  .literal(1, "is not supported: this fleetmeta reads version 1")
  .describe("The version of this file's format");

/** The keys of an operator's file that the host itself reads. Plugins add theirs through `settings`. */
export const hostSettings = z.strictObject({
  version: formatVersion.optional(),
  workspaces: z
    .array(z.union([z.string(), z.record(z.string(), z.unknown())]))
    .describe("Where the workspaces are")
    .optional(),
  plugins: z
    .record(z.string(), z.union([z.boolean(), z.null(), z.record(z.string(), z.unknown())]))
    .describe("Options by built-in plugin, npm package or local file; false masks a plugin")
    .optional(),
  timeouts: z
    .strictObject({
      field: duration.describe("The limit for one field").optional(),
      collection: duration.describe("The limit for one workspace").optional(),
    })
    .optional(),
  allowed_hosts: z.array(z.string()).describe("Host names accepted besides loopback").optional(),
  busy_expires_after: duration
    .describe("How long a busy status lasts unless it is renewed")
    .optional(),
  watch: z
    .boolean()
    .describe("False collects on every request, instead of watching files")
    .optional(),
  use_server: z
    .boolean()
    .describe("False makes commands work alone, even when a server is running")
    .optional(),
  log_level: z.enum(LOG_LEVELS).describe("The least severe level that is logged").optional(),
  content: z.unknown().describe("Guidance documents").optional(),
});
