import { definePlugin, type Fields, type Workspace } from "fleetmeta/plugin";
import { ATTENTION, decide } from "./decide.js";
import { factsOf } from "./facts.js";

async function applies(workspace: Workspace): Promise<boolean> {
  if ((await workspace.fieldNames()).includes("git_commit")) return true;
  const { status, reportedAt } = await workspace.agent();
  return status !== "unknown" || reportedAt !== undefined;
}

async function collect(workspace: Workspace): Promise<Fields | undefined> {
  if (!(await applies(workspace))) return undefined;
  const judge = async () => decide(await workspace.agent(), factsOf(workspace));
  const verdict = () => workspace.share("verdict", judge, { watch: true });
  return {
    attention: {
      type: "enum",
      values: ATTENTION,
      description: "Why the workspace needs someone, most urgent first; null when it does not",
      includeInList: true,
      watch: true,
      read: async () => (await verdict())?.attention,
    },
    attention_reason: {
      type: "string",
      description: "The cause of the attention, in one line",
      watch: true,
      read: async () => (await verdict())?.reason.replace(/\s+/g, " "),
    },
  };
}

export default definePlugin({
  apiVersion: 1,
  name: "attention",
  description: "Which workspaces need someone, from the agent, git and the pull request",
  setup: () => ({
    collectors: [{ names: ["attention", "attention_reason"], watch: true, collect }],
  }),
});
