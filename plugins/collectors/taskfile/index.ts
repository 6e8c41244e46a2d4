import { definePlugin, type Check, type PluginHost } from "fleetmeta/plugin";
import * as z from "zod";
import { findTaskfile } from "./find.js";
import { notInstalled } from "./run.js";

const config = z.strictObject({
  program: z.string().min(1).default("task").describe("Task's name or path, such as go-task"),
});

export default definePlugin({
  apiVersion: 1,
  name: "taskfile",
  description: "One field for each task with a meta key in the workspace's Taskfile",
  config,
  setup: ({ program }, host) => ({
    collectors: [
      {
        layer: "taskfile",
        watch: true,
        async collect(workspace) {
          const root = await findTaskfile(workspace, ".");
          if (!root) return undefined;
          const { collectFields } = await import("./fields.js");
          return collectFields(root, { workspace, host, program });
        },
      },
    ],
    check: async () => [await checkProgram(host, program)],
  }),
});

async function checkProgram(host: PluginHost, program: string): Promise<Check> {
  const [help, version] = await Promise.all([
    host.exec(program, ["--help"]),
    host.exec(program, ["--version"]),
  ]);
  // Taskwarrior's program has the same name.
  return /taskfile/i.test(help.stdout + help.stderr)
    ? { name: "task", result: "ok", message: version.stdout.trim() }
    : { name: "task", result: "warning", message: notInstalled(program) };
}
