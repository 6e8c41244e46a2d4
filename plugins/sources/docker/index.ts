import { definePlugin, type Source } from "fleetmeta/plugin";
import { excludeSchema, trustSchema } from "fleetmeta/plugin/schemas";
import * as z from "zod";

const entryShape = z.lazy(() =>
  z.strictObject({
    docker: z
      .string()
      .regex(
        /^(label=[^\s=]+(=.*)?|[A-Za-z\d][\w.-]*)$/,
        "must be a container's name, label=KEY or label=KEY=VALUE",
      )
      .describe(
        "A container's exact name, label=KEY or label=KEY=VALUE. A workspace's id follows from its folder, a remote daemon's address, and the container's name; for the newest dev container of a configuration, from its local_folder and config_file labels in place of the name",
      ),
    path: z
      .string()
      .min(1)
      .optional()
      .describe(
        "A folder or a glob in each container, where ~ and relative paths start at the user's home folder. By default, for a dev container, where its local folder is mounted or else /workspaces/ and that folder's name; for any other, its working folder or else ~",
      ),
    user: z
      .union([z.string().min(1), z.int().min(0)])
      .optional()
      .describe(
        "Who runs commands: a name, a number or user:group. By default the last remoteUser in the devcontainer.metadata label, or else the container's own user",
      ),
    exclude: excludeSchema,
    trust: trustSchema,
  }),
);

/** One `docker` entry of `workspaces`. */
export type Entry = z.infer<typeof entryShape>;

export default definePlugin({
  apiVersion: 1,
  name: "docker",
  description: "Folders, globs and git worktrees in Docker containers",
  reads: { variables: ["DOCKER_*", "SSH_AUTH_SOCK"], programs: ["docker", "ssh"] },
  setup(_config, host) {
    const docker: Source<Entry> = {
      config: entryShape,
      open: async (entry) => (await import("./source.js")).openSource(entry, host),
    };
    return { sources: { docker } };
  },
});
