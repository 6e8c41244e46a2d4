import type { AgentState } from "fleetmeta/plugin";
import { quote } from "./errors.js";
import type { Chat, Step } from "./shapes.js";

const AWAITS_TOOL = "The chat waits for the result of a tool that its client runs";

/** By a chat's status. Coder's `waiting` means that the turn is over. */
const STATES = new Map<string, AgentState>([
  ["pending", { status: "busy" }],
  ["running", { status: "busy" }],
  ["interrupting", { status: "busy", detail: "the chat is being interrupted" }],
  ["requires_action", { status: "waiting", question: AWAITS_TOOL }],
  ["waiting", { status: "idle" }],
  ["completed", { status: "idle" }],
  ["paused", { status: "idle", detail: "the chat is paused" }],
  ["error", { status: "idle", failed: true }],
]);

/** Undefined for a subagent that is not working, since its parent takes its result or its error. */
export function stateOfChat(chat: Chat): AgentState | undefined {
  const { status, question } = chat;
  const state: AgentState = question
    ? { status: "waiting", question }
    : (STATES.get(status) ?? { status: "unknown", detail: `the chat is ${status}` });
  if (chat.parent_chat_id && state.status !== "busy") return undefined;
  // The summary is of the last turn that ended well.
  const summary = state.status === "idle" && !state.failed && chat.last_turn_summary;
  return {
    ...state,
    ...(state.failed && { detail: quote(errorOf(chat)) }),
    task: summary || chat.title || undefined,
    reportedAt: chat.updated_at,
  };
}

/** Only in plan mode has a chat the tools that end its turn with a question. */
export const mayAsk = (chat: Chat) =>
  chat.status === "waiting" && chat.plan_mode === "plan" && !chat.parent_chat_id;

/** What the last turn asked of the user, if it ended that way. `steps` are newest first. */
export function questionIn(steps: readonly Step[]): string | undefined {
  const last = steps.findIndex(({ role }) => role === "assistant" || role === "user");
  const parts = steps.slice(0, last + 1).flatMap(({ content }) => content);
  const callOf = (tool: string) => {
    const own = parts.filter(({ tool_name }) => tool_name === tool);
    return own.some(({ is_error }) => is_error)
      ? undefined
      : own.find(({ type }) => type === "tool-call");
  };
  const asked = callOf("ask_user_question")?.args.questions.map(({ question }) => question);
  if (asked) return asked.join(" ") || "The chat asks a question";
  return callOf("propose_plan") && "The chat's plan awaits approval";
}

export function errorOf(chat: Chat): string {
  return chat.last_error || "the chat ended in an error";
}
