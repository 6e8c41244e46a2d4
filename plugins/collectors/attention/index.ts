import { definePlugin, type Fields, type Workspace } from "fleetmeta/plugin";
import { durationSchema } from "fleetmeta/plugin/schemas";
import * as z from "zod";
import { ATTENTION, decide, explain } from "./decide.js";
import { factsOf } from "./facts.js";
import {
  isSafeToRemove,
  keepReasons,
  removalFactsOf,
  unsavedWork,
  type RemovalOptions,
} from "./removal.js";

const NAMES = [
  "attention",
  "attention_reason",
  "attention_doubt",
  "safe_to_remove",
  "keep_reasons",
];

const options = z.strictObject({
  keep_new_for: durationSchema
    .default("1h")
    .describe(
      "How long a worktree without work of its own is kept for its agent to start; 0 turns that off",
    ),
  disposable: z
    .array(z.string().min(1, "is empty; give a pattern"))
    .default([])
    .describe(
      "Ignored files that may go with a worktree, beside the usual build output, as patterns of .gitignore",
    ),
});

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

async function collect(workspace: Workspace, options: RemovalOptions): Promise<Fields | undefined> {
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
    ...(isCheckout && removalFields(workspace, options)),
  };
}

function removalFields(workspace: Workspace, options: RemovalOptions): Fields {
  const facts = () => removalFactsOf(workspace, options);
  return {
    safe_to_remove: {
      type: "boolean",
      description:
        "Whether it is a linked worktree that can go with nothing lost and nobody disturbed; false in doubt",
      watch: true,
      read: async () => isSafeToRemove(await workspace.agent(), facts()),
    },
    keep_reasons: {
      type: "json",
      description: "A sentence for each thing that makes safe_to_remove false",
      watch: true,
      read: async () => keepReasons(await workspace.agent(), facts()),
    },
    unsaved_work: { type: "json", internal: true, read: () => unsavedWork(facts()) },
  };
}

export default definePlugin({
  apiVersion: 1,
  name: "attention",
  description: "Which workspaces need someone, from the agent, git and the pull request",
  config: options,
  setup: (config) => ({
    collectors: [{ names: NAMES, watch: true, collect: (workspace) => collect(workspace, config) }],
  }),
});
