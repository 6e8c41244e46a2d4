// What a Coder workspace and its chats say about the coding agent that works there. Coder's own
// "agent" is the daemon that gives access to a workspace. A "report" is what Coder calls an app
// status: a note that a coding agent posts from its workspace.
import type { AgentState, Status } from "fleetmeta/plugin";
import { quote } from "./deployment.js";
import {
  agentsOf,
  type Agent,
  type Build,
  type Chat,
  type Workspace,
  type Step,
  type Report,
} from "./shapes.js";

const KEY_PREFIX = "coder:";

/** The states of a build that has not ended. */
export const IN_PROGRESS = ["pending", "starting", "stopping", "canceling", "deleting"];
const NOT_RUNNING = [...IN_PROGRESS, "stopped", "failed", "canceled", "deleted"];

/** The Coder agent that commands can run through, or else why there is none. */
export type Access = { agent: Agent } | { unavailable: string; status: Status };

export const keyOf = ({ id }: Workspace): string => KEY_PREFIX + id;
export const idOf = (key: string): string => key.slice(KEY_PREFIX.length);
export const fullName = ({ owner_name, name }: Workspace): string => `${owner_name}/${name}`;

export function accessTo({ latest_build: build }: Workspace, wanted?: string): Access {
  if (build.status !== "running") {
    const status = NOT_RUNNING.includes(build.status) ? "offline" : "unknown";
    return { unavailable: describeBuild(build), status };
  }
  const agent = chooseAgent(build, wanted);
  if (agent?.status === "connected") return { agent };
  const unavailable = agent
    ? `Coder's agent ${agent.name} is not connected (${agent.status})`
    : `the workspace has no Coder agent${wanted ? ` named ${wanted}` : ""}`;
  return { unavailable, status: "unknown" };
}

export function describeBuild({ status, transition, job }: Build): string {
  if (status === "canceled") return `the workspace's ${transition} build was canceled`;
  if (status !== "failed") return `the workspace is ${status}`;
  return `the workspace's ${transition} build failed${job?.error ? `: ${quote(job.error)}` : ""}`;
}

/** `chats` is undefined where Coder has no chats. */
export function stateOf(workspace: Workspace, access: Access, chats?: readonly Chat[]): AgentState {
  const reported = "agent" in access ? reportedState(workspace) : undefined;
  const state = combine(chats?.flatMap((chat) => stateOfChat(chat) ?? []) ?? [], reported);
  if ("agent" in access) return state ?? { status: "unknown", detail: whySilent(access, chats) };

  // A chat runs in Coder itself, so it may work, wait or fail while its workspace is down.
  if (state && state.status !== "idle") return state;
  if (state?.failed) return { ...state, status: access.status };
  return { status: access.status, detail: access.unavailable };
}

/**
 * The most urgent state: one that waits, a failure with nothing since, one that works, or the latest.
 * A report counts only if it is newer than every chat, since its agent may be long gone.
 */
function combine(chats: AgentState[], reported?: AgentState): AgentState | undefined {
  const timeOf = ({ reportedAt = "" }: AgentState) => Date.parse(reportedAt);
  const isNewest = reported && chats.every((chat) => timeOf(chat) < timeOf(reported));
  const states = (isNewest ? [reported, ...chats] : chats).toSorted(
    (a, b) => timeOf(b) - timeOf(a),
  );
  const [latest] = states;
  const withStatus = (status: Status) => states.find((state) => state.status === status);
  return withStatus("waiting") ?? (latest?.failed ? latest : (withStatus("busy") ?? latest));
}

function whySilent({ agent }: { agent: Agent }, chats?: readonly Chat[]): string {
  if (agent.lifecycle_state !== "ready") return `not ready (${agent.lifecycle_state})`;
  return `nothing has been reported${chats ? ", and none of your chats uses the workspace" : ""}`;
}

/**
 * Changes with the build, its agents, the latest report or a chat. It leaves out what fleetmeta's
 * own connection changes, such as `last_used_at`.
 */
export function revisionOf(workspace: Workspace, chats: readonly Chat[]): string {
  const { latest_build: build, latest_app_status: report } = workspace;
  const agents = agentsOf(build).map((agent) => `${agent.status}:${agent.lifecycle_state}`);
  const turns = chats.map(({ status, updated_at }) => `${status}:${updated_at}`).sort();
  return [build.id, build.status, ...agents, report?.id, ...turns].join(" ");
}

/**
 * The named agent, or else the first without a parent: those with one are temporary dev containers.
 */
function chooseAgent(build: Build, wanted?: string): Agent | undefined {
  return agentsOf(build).find(({ name, parent_id }) =>
    wanted ? name.toLowerCase() === wanted.toLowerCase() : !parent_id,
  );
}

const AWAITS_TOOL = "The chat waits for the result of a tool that its client runs";

/** By a chat's status. Coder's `waiting` means that the turn is over. */
const CHAT_STATES = new Map<string, AgentState>([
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
function stateOfChat(chat: Chat): AgentState | undefined {
  const { status, question } = chat;
  const state: AgentState = question
    ? { status: "waiting", question }
    : (CHAT_STATES.get(status) ?? { status: "unknown", detail: `the chat is ${status}` });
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

/** An agent that reports a failure cannot go on without a person. */
const REPORT_STATES = new Map<string, AgentState>([
  ["working", { status: "busy" }],
  ["idle", { status: "idle" }],
  ["complete", { status: "idle", detail: "the task is complete" }],
  ["failure", { status: "waiting", detail: "the agent reported a failure" }],
]);

/** Undefined if nothing has been reported in this build. */
function reportedState(workspace: Workspace): AgentState | undefined {
  const { latest_app_status: latest, latest_build: build } = workspace;
  // Coder keeps the latest report across builds. One from an earlier build has an unknown agent id.
  if (!latest || !agentsOf(build).some(({ id }) => id === latest.agent_id)) return undefined;
  const { state, message, created_at } = failureBehind(latest, workspace) ?? latest;
  return {
    ...(REPORT_STATES.get(state) ?? { status: "unknown", detail: `reported ${state}` }),
    task: message || undefined,
    reportedAt: created_at,
  };
}

/** Each report once, newest first. */
export function reportsOf({ latest_app_status, latest_build }: Workspace): Report[] {
  const reports = agentsOf(latest_build)
    .flatMap(({ apps }) => apps)
    .flatMap(({ statuses }) => statuses)
    .concat(latest_app_status ?? []);
  return [...new Map(reports.map((report) => [report.id, report])).values()].sort(newestFirst);
}

export function newestFirst(a: { created_at: string }, b: { created_at: string }): number {
  return Date.parse(b.created_at) - Date.parse(a.created_at);
}

/**
 * Under AgentAPI, Coder repeats the agent's last message as `idle` once its screen stops changing.
 * After a failure, that only shows that the agent has begun to wait.
 */
function failureBehind(latest: Report, workspace: Workspace): Report | undefined {
  if (latest.state !== "idle") return undefined;
  const previous = reportsOf(workspace).find(
    ({ id, agent_id }) => id !== latest.id && agent_id === latest.agent_id,
  );
  const isRepeated = previous?.state === "failure" && previous.message === latest.message;
  return isRepeated ? previous : undefined;
}
