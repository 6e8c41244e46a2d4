import { definePlugin } from "fleetmeta/plugin";
import * as z from "zod";
import { findTaskfile, readSource, TASKFILE_NAMES } from "./find.js";
import { checkProgram } from "./version.js";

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
        onlyWithFiles: TASKFILE_NAMES,
        async collect(workspace) {
          const root = await findTaskfile(".", (path) => readSource(workspace, path));
          if (!root) return undefined;
          const { collectFields } = await import("./fields.js");
          return collectFields(root, { workspace, host, program });
        },
      },
    ],
    check: async () => [await checkProgram(host, program)],
  }),
});
