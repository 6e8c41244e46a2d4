import { isMissingRoute, type Deployment } from "./deployment.js";
import * as shapes from "./shapes.js";

/** Coder 2.37 and later. */
const STABLE_PATH = "/api/v2/chats";
/** Coder 2.37 and earlier. */
const EXPERIMENTAL_PATH = "/api/experimental/chats";
/** The first release that has chats. An earlier one is not asked for them. */
const FIRST_RELEASE = { major: 2, minor: 31 };
/** The most that Coder allows for messages. */
const PAGE_SIZE = 200;
/** Enough for a turn's last answer and the results of its tools. */
const LAST_STEPS = 20;
const AT_WORK = ["pending", "running"];

/** Where to start a chat, or else why none can be started. */
export type Availability = { path: string } | { obstacle: string };

/** The routes of Coder's REST API for chats, which are conversations with Coder's own agent. */
export class Chats {
  /** Where chats were last found. */
  private path = STABLE_PATH;

  constructor(private readonly deployment: Deployment) {}

  /** The user's own chats that are not archived, with subagents'. Undefined where Coder has none. */
  async list(signal: AbortSignal): Promise<shapes.Chat[] | undefined> {
    let page = await this.firstPage(PAGE_SIZE, signal);
    if (!page) return undefined;
    const pages = [page];
    let cursor: string | undefined;
    while (page.length === PAGE_SIZE && page.at(-1)?.id !== cursor) {
      cursor = page.at(-1)?.id;
      page = await this.page(this.path, { limit: PAGE_SIZE, after_id: cursor }, signal);
      pages.push(page);
    }
    // A chat that changes moves to the front, so the later pages may have missed it.
    if (pages.length > 1) pages.push(await this.page(this.path, { limit: PAGE_SIZE }, signal));
    const chats = pages.flat().flatMap(({ children, ...chat }) => [chat, ...children]);
    return [...new Map(chats.map((chat) => [chat.id, chat])).values()];
  }

  /** All the messages of a listed chat, newest first. */
  async messages({ id }: shapes.Chat, signal: AbortSignal): Promise<shapes.Message[]> {
    const path = `${this.path}/${encodeURIComponent(id)}/messages`;
    const messages: shapes.Message[] = [];
    for (;;) {
      const search = searchOf({ limit: PAGE_SIZE, before_id: messages.at(-1)?.id });
      const page = await this.deployment.request(path + search, shapes.messagesShape, signal);
      messages.push(...page.messages);
      if (!page.has_more || page.messages.length === 0) break;
    }
    // The first releases with chats send all messages at once, oldest first.
    return messages.sort((a, b) => b.id - a.id);
  }

  /** The tool calls and results in a chat's latest messages, newest first. */
  async lastSteps({ id }: shapes.Chat, signal: AbortSignal): Promise<shapes.Step[]> {
    const path = `${this.path}/${encodeURIComponent(id)}/messages?limit=${LAST_STEPS}`;
    const { messages } = await this.deployment.request(path, shapes.stepsShape, signal);
    return messages.sort((a, b) => b.id - a.id);
  }

  /** The chat's page in Coder's dashboard. */
  linkTo({ id }: shapes.Chat): string {
    return `${this.deployment.url}/agents/${encodeURIComponent(id)}`;
  }

  async availability(organization: string, signal: AbortSignal): Promise<Availability> {
    if (!(await this.firstPage(1, signal))) return { obstacle: "this Coder has no chats" };
    const { path } = this;
    if (await this.lacksModel(organization, signal)) {
      return { obstacle: "its organization has no model for chats" };
    }
    return { path };
  }

  create(path: string, chat: object, signal: AbortSignal) {
    return this.deployment.request(path, shapes.createdChatShape, signal, chat);
  }

  /** Ends the turn of each chat that is at work in the workspace, and gives their number. */
  async interruptIn(workspaceId: string, signal: AbortSignal): Promise<number> {
    const working = ((await this.list(signal)) ?? []).filter(
      ({ workspace_id, status }) => workspace_id === workspaceId && AT_WORK.includes(status),
    );
    for (const { id } of working) {
      const path = `${this.path}/${encodeURIComponent(id)}/interrupt`;
      await this.deployment.request(path, shapes.createdChatShape, signal, {});
    }
    return working.length;
  }

  /** False too where Coder does not list models by organization. */
  private async lacksModel(organization: string, signal: AbortSignal): Promise<boolean> {
    const path = `/api/v2/organizations/${encodeURIComponent(organization)}/chats/models`;
    const answer = await ifRouted(this.deployment.request(path, shapes.modelsShape, signal));
    return answer !== undefined && !answer.models.some(({ enabled }) => enabled);
  }

  /**
   * Undefined where Coder has no chats. Sets `path` to the one that answers, which changes when Coder
   * is upgraded.
   */
  private async firstPage(limit: number, signal: AbortSignal) {
    if (this.deployment.isOlderThan(FIRST_RELEASE)) return undefined;
    for (const path of new Set([this.path, STABLE_PATH, EXPERIMENTAL_PATH])) {
      const page = await ifRouted(this.page(path, { limit }, signal));
      if (!page) continue;
      this.path = path;
      return page;
    }
    return undefined;
  }

  private page(path: string, range: Range, signal: AbortSignal) {
    return this.deployment.request(path + searchOf(range), shapes.chatsShape, signal);
  }
}

type Range = Record<string, string | number | undefined>;

function searchOf(range: Range): string {
  const search = new URLSearchParams();
  for (const [key, value] of Object.entries(range)) if (value) search.set(key, String(value));
  return `?${search.toString()}`;
}

function ifRouted<T>(request: Promise<T>): Promise<T | undefined> {
  return request.catch((error: unknown) => {
    if (isMissingRoute(error)) return undefined;
    throw error;
  });
}
