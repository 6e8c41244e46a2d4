import { excludeSchema } from "fleetmeta/plugin/schemas";
import * as z from "zod";

export const entryShape = z.strictObject({
  docker: z
    .string()
    .regex(
      /^(label=[^\s=]+(=.*)?|[A-Za-z\d][\w.-]*)$/,
      "must be a container's name, label=KEY or label=KEY=VALUE",
    )
    .describe("A container's name, label=KEY or label=KEY=VALUE"),
  path: z
    .string()
    .min(1)
    .optional()
    .describe("A folder or a glob in each container; by default its workspace or working folder"),
  user: z
    .union([z.string().min(1), z.int().min(0)])
    .optional()
    .describe(
      "Who runs commands; by default a dev container's remoteUser, or the container's user",
    ),
  exclude: excludeSchema,
  trust: z.boolean().optional().describe("Runs the commands that these workspaces define"),
});

/** One `docker` entry of `workspaces`. */
export type Entry = z.infer<typeof entryShape>;
