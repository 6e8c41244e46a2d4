import type { AgentState, PluginHost, WorkspaceSpec, Task } from "fleetmeta/plugin";
import pLimit from "p-limit";
import type { Api } from "./api.js";
import type { Chats } from "./chats.js";
import { messageOf } from "./deployment.js";
import type { Entry } from "./index.js";
import { roleOf } from "./projects.js";
import type { Chat, Preset, Workspace, Message } from "./shapes.js";
import {
  mayAsk,
  questionIn,
  accessTo,
  fullName,
  keyOf,
  revisionOf,
  stateOf,
  errorOf,
  newestFirst,
  reportsOf,
} from "./state.js";
import type { Machines } from "./transports.js";

const PARALLEL_REQUESTS = 8;

/** Describes an entry's workspaces as Coder has them now. */
export class Lister {
  /**
   * Presets by template version, which is immutable. Versions that no workspace uses are evicted.
   */
  private presets = new Map<string, Preset[] | Error>();
  /** The chats as last read. A failure to read them changes no revision, and so causes no visit. */
  private lastChats?: Chat[];

  constructor(
    private readonly entry: Entry,
    private readonly host: PluginHost,
    private readonly api: Api,
    private readonly chats: Chats,
    private readonly machines: Machines,
    private readonly deployment: string,
  ) {}

  async list(signal: AbortSignal): Promise<WorkspaceSpec[]> {
    const workspaces = await this.api.workspaces(this.entry.query, signal);
    const [chats] = await Promise.all([
      workspaces.length > 0 ? this.loadChats(workspaces, signal) : undefined,
      this.loadPresets(workspaces, signal),
      this.machines.keepOnly(workspaces),
    ]);
    return Promise.all(workspaces.map((workspace) => this.describe(workspace, chats)));
  }

  private async loadChats(
    workspaces: readonly Workspace[],
    signal: AbortSignal,
  ): Promise<Chat[] | Error | undefined> {
    try {
      const ids = new Set(workspaces.map(({ id }) => id));
      const chats = (await this.chats.list(signal))?.filter((chat) => ids.has(chat.workspace_id));
      return (this.lastChats =
        chats &&
        (await pLimit(PARALLEL_REQUESTS).map(chats, (it) => this.withQuestion(it, signal))));
    } catch (error) {
      return new Error(`chats cannot be read: ${messageOf(error)}`);
    }
  }

  /** Reads a chat's messages once each time that it changes. */
  private async withQuestion(chat: Chat, signal: AbortSignal): Promise<Chat> {
    if (!mayAsk(chat)) return chat;
    const known = this.lastChats?.find(({ id }) => id === chat.id);
    const isCurrent = known?.updated_at === chat.updated_at && mayAsk(known);
    const question = isCurrent
      ? known.question
      : questionIn(await this.chats.lastSteps(chat, signal));
    return { ...chat, question };
  }

  private async loadPresets(workspaces: readonly Workspace[], signal: AbortSignal): Promise<void> {
    const versions = new Set(workspaces.map((each) => each.latest_build.template_version_id));
    const loaded = await pLimit(PARALLEL_REQUESTS).map(versions, async (version) => {
      const cached = this.presets.get(version);
      const presets = Array.isArray(cached)
        ? cached
        : await this.api
            .presets(version, signal)
            .catch((error: unknown) => new Error(messageOf(error)));
      return [version, presets] as const;
    });
    this.presets = new Map(loaded);
  }

  private async describe(
    workspace: Workspace,
    allChats: Chat[] | Error | undefined,
  ): Promise<WorkspaceSpec> {
    const { entry, api } = this;
    const { id, name, latest_build: build } = workspace;
    const access = accessTo(workspace, entry.agent);
    const usesIt = ({ workspace_id }: Chat) => workspace_id === id;
    const chats = () => {
      if (allChats instanceof Error) throw allChats;
      return allChats?.filter(usesIt);
    };
    // Without its chats, an app status or a stopped build could be old news.
    const agent: AgentState =
      allChats instanceof Error
        ? { status: "unknown", detail: allChats.message, unreadable: true }
        : stateOf(workspace, access, chats());
    const presets = this.presets.get(build.template_version_id) ?? [];
    if (presets instanceof Error) {
      const note = `the role is unknown: ${presets.message}`;
      agent.detail = agent.detail ? `${agent.detail}; ${note}` : note;
    }
    const directory =
      "agent" in access && (access.agent.expanded_directory || access.agent.directory);
    const limit = () => AbortSignal.timeout(Math.ceil(this.host.timeouts.collection));
    return {
      key: keyOf(workspace),
      names: [name, fullName(workspace), `${this.deployment}/${fullName(workspace)}`],
      machine: await this.machines.of(workspace),
      path: entry.path ?? (directory || "~"),
      project: workspace.template_display_name || workspace.template_name,
      role: presets instanceof Error ? undefined : roleOf(build, presets),
      trusted: entry.trust,
      unavailable: "unavailable" in access ? access.unavailable : undefined,
      agent,
      revision: revisionOf(workspace, this.lastChats?.filter(usesIt) ?? []),
      details: async () => {
        const signal = limit();
        const parameters = await api.buildParameters(build.id, signal);
        const prompt = parameters.find((each) => each.name === entry.prompt_parameter);
        const spec = prompt?.value || (await firstPrompt(this.chats, chats() ?? [], signal));
        return { workspaceId: id, spec: spec ?? null };
      },
      history: async () => {
        const signal = limit();
        return historyOf(await api.workspace(id, signal), this.chats, chats() ?? [], signal);
      },
    };
  }
}

const PARALLEL_CHATS = 4;

const isRoot = (chat: Chat) => !chat.parent_chat_id;
const isSpoken = ({ role, content }: Message) =>
  (role === "user" || role === "assistant") && content.trim() !== "";

/** The workspace's reports and its chats' messages, newest first. A list never reads that much. */
async function historyOf(
  workspace: Workspace,
  api: Chats,
  chats: readonly Chat[],
  signal: AbortSignal,
): Promise<Task[]> {
  const conversations = await pLimit(PARALLEL_CHATS).map(chats.filter(isRoot), (chat) =>
    conversationOf(api, chat, signal),
  );
  const reports = reportsOf(workspace).map(({ state, message, uri, created_at }) => ({
    state,
    message,
    uri: uri || null,
    created_at,
  }));
  return [...conversations.flat(), ...reports].sort(newestFirst);
}

/** The user's first message in the oldest chat. */
async function firstPrompt(
  api: Chats,
  chats: readonly Chat[],
  signal: AbortSignal,
): Promise<string | undefined> {
  const oldest = chats.filter(isRoot).sort(newestFirst).at(-1);
  const messages = oldest ? await api.messages(oldest, signal) : [];
  return messages.filter(isSpoken).findLast(({ role }) => role === "user")?.content;
}

async function conversationOf(api: Chats, chat: Chat, signal: AbortSignal): Promise<Task[]> {
  const uri = api.linkTo(chat);
  const tasks = (await api.messages(chat, signal))
    .filter(isSpoken)
    .map(({ role, content, created_at }) => ({ state: role, message: content, uri, created_at }));
  if (chat.status !== "error") return tasks;
  return [{ state: "error", message: errorOf(chat), uri, created_at: chat.updated_at }, ...tasks];
}
