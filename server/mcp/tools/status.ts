import * as z from "zod";
import { waitResultShape, taskPageShape } from "../../../core/shapes/fleet.js";
import { REPORTED_STATUSES } from "../../../core/shapes/statuses.js";
import { parametersOf } from "../../app/operations.js";
import { text } from "../../app/parameters.js";
import { WAIT_SECONDS } from "../connection.js";
import { operationTool, type Tool } from "../tool.js";

const PROGRESS_MS = 2000;
const NEEDS_SOMEONE = "attention!=null";

const reportStatus = operationTool("report", {
  name: "report_status",
  title: "Report an agent's status",
  description:
    "Tells people and other agents what you are doing: busy when you start a task, waiting when " +
    "you cannot go on without a person, idle when you are done, failed when you gave up. " +
    "A busy status that is not reported again expires, by default after 30 minutes.",
  effect: "writes",
  output: z.object({ agent_name: z.string(), status: z.enum(REPORTED_STATUSES) }),
  run: async (report, { operations }) => ({
    agent_name: await operations.report(report),
    status: report.status,
  }),
});

const showTaskHistory = operationTool("history", {
  name: "show_agent_task_history",
  title: "Show an agent's task history",
  description:
    "Gives one agent's prompts, questions, failures, turns' ends and reports, newest first, a " +
    "page at a time. A removed worktree's name still works.",
  effect: "reads",
  output: taskPageShape,
  run: (input, { operations }) => operations.history(input),
});

const waitForAgents = operationTool("wait", {
  name: "wait_for_agents",
  title: "Wait for agents",
  description:
    "Blocks until at least one agent matches `where`, and lists those that do; use it in place " +
    "of polling. To supervise, call it in a loop and pass each answer's `cursor` as `since`: it " +
    "then gives only the agents that newly match, or that have a new report or verdict, even if " +
    "that came between two calls. When `timed_out` is true there were none; call it again.",
  effect: "reads",
  extra: {
    where: text
      .min(1, "must not be empty")
      .default(NEEDS_SOMEONE)
      .describe(`${parametersOf("wait").where?.description ?? ""}. By default ${NEEDS_SOMEONE}`),
    timeout_seconds: z
      .number()
      .min(0)
      .default(WAIT_SECONDS)
      .describe(
        `How long to wait; ${WAIT_SECONDS} by default. Many clients give up on a call after 60 seconds`,
      ),
  },
  output: waitResultShape,
  async run({ timeout_seconds: seconds, ...query }, { operations, signal, progress }) {
    const start = performance.now();
    const sendProgress = () => {
      const waited = Math.round((performance.now() - start) / 1000);
      if (waited < seconds) progress(waited, seconds, `Waiting for ${query.where}`);
    };
    sendProgress();
    const ticker = setInterval(sendProgress, PROGRESS_MS);
    try {
      return await operations.wait({ ...query, deadline: Date.now() + seconds * 1000 }, { signal });
    } finally {
      clearInterval(ticker);
    }
  },
});

export const statusTools: readonly Tool[] = [reportStatus, showTaskHistory, waitForAgents];
