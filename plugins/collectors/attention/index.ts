import {
  defineFields,
  definePlugin,
  toMilliseconds,
  type Collector,
  type Workspace,
} from "fleetmeta/plugin";
import { durationSchema } from "fleetmeta/plugin/schemas";
import * as z from "zod";
import { questionInProse, stuck } from "./agent-rules.js";
import { ATTENTION, decide, explain } from "./decide.js";
import { factsOf } from "./facts.js";
import {
  isSafeToRemove,
  keepReasons,
  prepareRemoval,
  removalFactsOf,
  unsavedWork,
} from "./removal.js";

const schema = z.strictObject({
  stuck_after: durationSchema
    .default("15m")
    .describe(
      "How long an agent may be silent in mid-turn, while no tool runs, before it is stuck",
    ),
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

/** A machine that cannot be reached offers only the fields that were read from it earlier. */
async function hadCheckout(workspace: Workspace): Promise<boolean> {
  const names = await workspace.fieldNames();
  if (!names.some((name) => name.startsWith("git_"))) return false;
  return (await workspace.field("git_commit", { from: "git" }).catch(() => null)) !== undefined;
}

function verdictOf(workspace: Workspace, stuckAfter: number) {
  function isPast(time: number): boolean {
    if (time <= Date.now()) return true;
    workspace.expireAt(time, { promptly: true });
    return false;
  }
  const judge = async () =>
    decide(await workspace.agent(), factsOf(workspace), { stuckAfter, isPast });
  return workspace.share("verdict", judge, { watch: true });
}

const agentFieldsFor = (stuckAfter: number) =>
  defineFields({
    attention: {
      type: "enum",
      values: ATTENTION,
      description: "Why the workspace needs someone, most urgent first; null when it does not",
      includeInList: true,
      watch: true,
      read: async (workspace) => (await verdictOf(workspace, stuckAfter))?.attention,
    },
    attention_reason: {
      type: "string",
      description: "The cause of the attention and the next step, in one line",
      watch: true,
      async read(workspace) {
        const found = await verdictOf(workspace, stuckAfter);
        return found && explain(found, factsOf(workspace));
      },
    },
    attention_doubt: {
      type: "json",
      description:
        "`{ summary, code, message, remedy }` when a failure makes the attention unknown",
      watch: true,
      async read(workspace) {
        const { summary = "", failure } = (await verdictOf(workspace, stuckAfter))?.doubt ?? {};
        return failure && { summary, ...failure };
      },
    },
  });

function createCollector(options: z.infer<typeof schema>): Collector {
  const agentFields = agentFieldsFor(toMilliseconds(options.stuck_after));
  const facts = (workspace: Workspace) => removalFactsOf(workspace, options);
  const checkoutFields = defineFields({
    ...agentFields,
    safe_to_remove: {
      type: "boolean",
      description:
        "Whether it is a linked worktree that can go with nothing lost and nobody disturbed; false in doubt",
      watch: true,
      read: async (workspace) => isSafeToRemove(await workspace.agent(), facts(workspace)),
    },
    keep_reasons: {
      type: "json",
      description: "A sentence for each thing that makes safe_to_remove false",
      // It goes on past the first reason, to search every checkout of the repository.
      onlyByName: true,
      watch: true,
      read: async (workspace) => keepReasons(await workspace.agent(), facts(workspace)),
    },
    worktree_removal: { type: "json", internal: true, read: prepareRemoval },
    unsaved_work: {
      type: "json",
      internal: true,
      read: (workspace) => unsavedWork(facts(workspace)),
    },
  });
  return {
    names: [...Object.keys(agentFields), "safe_to_remove", "keep_reasons"],
    watch: true,
    offerFields: (has) => (has("git_commit") ? checkoutFields : undefined),
    async collect(workspace) {
      if (await hadCheckout(workspace)) return checkoutFields;
      return (await hasStatus(workspace)) ? agentFields : undefined;
    },
  };
}

export default definePlugin({
  apiVersion: 1,
  name: "attention",
  description: "Which workspaces need someone, from the agent, git and the pull request",
  config: schema,
  setup: (config) => ({
    collectors: [createCollector(config)],
    needsSomeone: (agent, isPast) =>
      Boolean(
        questionInProse(agent) ??
        stuck(agent, { stuckAfter: toMilliseconds(config.stuck_after), isPast }),
      ),
  }),
});
