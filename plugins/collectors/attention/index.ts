import { definePlugin, type Fields, type Workspace } from "fleetmeta/plugin";
import { ATTENTION, decide, explain } from "./decide.js";
import { isSafeToRemove } from "./safe-to-remove.js";
import { factsOf } from "./facts.js";

const NAMES = ["attention", "attention_reason", "attention_doubt", "safe_to_remove"];

async function hasStatus(workspace: Workspace): Promise<boolean> {
  const { status, reportedAt, unreadable = false } = await workspace.agent();
  return status !== "unknown" || reportedAt !== undefined || unreadable;
}

async function hasCheckout(workspace: Workspace): Promise<boolean> {
  const names = await workspace.fieldNames();
  if (names.includes("git_commit")) return true;
  // A machine that cannot be reached offers only the fields that were read from it earlier.
  if (!names.some((name) => name.startsWith("git_"))) return false;
  return (await workspace.field("git_commit", { from: "git" }).catch(() => null)) !== undefined;
}

async function collect(workspace: Workspace): Promise<Fields | undefined> {
  const isCheckout = await hasCheckout(workspace);
  if (!isCheckout && !(await hasStatus(workspace))) return undefined;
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
      description: "The cause of the attention and the next step, in one line",
      watch: true,
      async read() {
        const found = await verdict();
        return found && explain(found, factsOf(workspace));
      },
    },
    attention_doubt: {
      type: "json",
      description:
        "`{ summary, code, message, remedy }` when a failure makes the attention unknown",
      watch: true,
      async read() {
        const { summary = "", failure } = (await verdict())?.doubt ?? {};
        return failure && { summary, ...failure };
      },
    },
    ...(isCheckout && {
      safe_to_remove: {
        type: "boolean",
        description: "Whether it is a linked worktree that can go without loss; false in doubt",
        watch: true,
        read: async () => isSafeToRemove(await workspace.agent(), factsOf(workspace)),
      },
    }),
  };
}

export default definePlugin({
  apiVersion: 1,
  name: "attention",
  description: "Which workspaces need someone, from the agent, git and the pull request",
  setup: () => ({
    collectors: [{ names: NAMES, watch: true, collect }],
  }),
});
