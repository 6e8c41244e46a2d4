/**
 * Zod schemas for the options that many plugins have. They are published as
 * `fleetmeta/plugin/schemas`, so that `fleetmeta/plugin` does not load Zod.
 *
 * @packageDocumentation
 */
import * as z from "zod";
import { DURATION_PATTERN } from "./duration.js";

const NOT_A_DURATION = "must be seconds, or text such as 500ms or 2m";

/** A duration, as it was written. `toMilliseconds` converts it. */
export const durationSchema = z.union(
  [z.number().min(0, NOT_A_DURATION), z.string().regex(DURATION_PATTERN, NOT_A_DURATION)],
  NOT_A_DURATION,
);

/** The `exclude` key of a source's entry, for `SourceContext.exclude`. */
export const excludeSchema = z
  .array(z.string().min(1, "is empty; give a name or a glob"))
  .optional()
  .describe(
    "Names or globs of workspaces to leave out; none by default. A longer name such as x/app tells namesakes apart, and a remote one matches with or without its machine",
  );

/** The `trust` key of an entry whose workspaces are untrusted by default. */
export const trustSchema = z
  .boolean()
  .optional()
  .describe("Runs the commands that these workspaces define, without approval; false by default");
