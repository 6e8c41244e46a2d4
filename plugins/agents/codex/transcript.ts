// A thread's log, which Codex calls a rollout. It shows everything but a permission prompt.
import { parseRecords, type ToolRequest, type TranscriptEvent } from "fleetmeta/plugin";
import * as z from "zod";
import {
  absolutePath,
  optionalPath,
  optionalString,
  questions,
  timestamp,
} from "../shared/schemas.js";

const QUESTION_TOOL = "request_user_input";
/** These run a command, which needs permission only in some cases. `exec` takes a script of calls. */
const SHELL_TOOL = /^(exec|exec_command|shell|shell_command)$/;
/** These only wait, or stay inside Codex. */
const NEVER_ASKS =
  /^(write_stdin|wait|sleep|update_plan|view_image|send_input|\w+_agents?|request_user_input_async)$/;
/** What in a script shows a call that usually needs permission. */
const ASKS_IN_SCRIPT =
  /require_escalated|additional_permissions|request_permissions|apply_patch|mcp__/;

/** The arguments of a tool call that say what it is about. */
export const toolInput = z
  .object({
    cmd: optionalString,
    command: optionalString,
    sandbox_permissions: optionalString,
    questions,
  })
  .catch({});

const firstRecord = z.object({
  type: z.literal("session_meta"),
  payload: z.object({ cwd: absolutePath, thread_source: optionalString }),
});

const item = z.object({
  type: z.string(),
  content: z.array(z.object({ text: optionalString })).optional(),
});

const record = z.object({
  type: z.string(),
  timestamp,
  payload: z.object({
    type: optionalString,
    cwd: optionalPath,
    approval_policy: optionalString,
    item: item.optional().catch(undefined),
    error: z.object({ message: optionalString }).nullish().catch({}),
    call_id: optionalString,
    name: optionalString,
    arguments: optionalString,
    input: optionalString,
  }),
});

const serviceError = z.object({ error: z.object({ message: z.string() }) });

type Events = TranscriptEvent | TranscriptEvent[] | undefined;
type Payload = z.infer<typeof record>["payload"];

/** What the first line says about the thread. Undefined for a format that is not known. */
export function headerOf(line = "") {
  const [first] = parseRecords([line], firstRecord);
  if (!first) return undefined;
  const { cwd: folder, thread_source: source = "user" } = first.payload;
  return { folder, isSubagent: source !== "user" };
}

export function eventsOf(line: string): TranscriptEvent[] {
  return parseRecords([line], record).flatMap(({ type, timestamp: at, payload }) => {
    const isSubagent = type === "session_meta" && headerOf(line)?.isSubagent;
    if (isSubagent) return [{ type: "settings", subagent: true, at }];
    return [eventOf(type, payload) ?? []].flat().map((event) => ({ ...event, at }));
  });
}

function eventOf(kind: string, payload: Payload): Events {
  if (kind === "event_msg") return fromTurn(payload);
  if (kind === "response_item") return fromTool(payload);
  if (kind !== "turn_context") return undefined;
  return { type: "settings", folder: payload.cwd, approvalPolicy: payload.approval_policy };
}

function fromTurn({ type = "", error, item: said }: Payload): Events {
  if (type === "task_started") return { type: "turn-start" };
  if (type === "task_complete" || type === "turn_aborted") {
    if (error) return { type: "error", text: unwrap(error.message) };
    return type === "turn_aborted"
      ? { type: "turn-end" }
      : [{ type: "reply-end" }, { type: "turn-end" }];
  }
  if (/^(task_|turn_(?!diff))/.test(type)) return { type: "unknown" };
  const text = said?.content?.map((part) => part.text).join(" ") ?? "";
  if (said?.type === "UserMessage") return { type: "prompt", text };
  return said?.type === "AgentMessage" ? { type: "message", text } : undefined;
}

/** The message is often the model service's whole JSON response. */
const unwrap = (message = "") => parseRecords([message], serviceError)[0]?.error.message ?? message;

function fromTool(payload: Payload): TranscriptEvent | undefined {
  const { type, call_id: id, name, input: script = "" } = payload;
  if (type?.endsWith("_output")) return { type: "tool-end", id };
  if (!type?.endsWith("_call") || !name) return undefined;
  const [input = {}] = parseRecords([payload.arguments ?? ""], toolInput);
  const question = questionOf(name, input);
  if (name === QUESTION_TOOL) return { type: "question", id, text: question };
  return { type: "tool-request", id, question, asks: asks(name, input, script) };
}

/** An edit, an MCP tool and any tool that is not known may well be at a prompt. */
function asks(tool: string, input: z.infer<typeof toolInput>, script: string): ToolRequest["asks"] {
  if (!SHELL_TOOL.test(tool)) return !NEVER_ASKS.test(tool);
  const leavesSandbox = (input.sandbox_permissions ?? "use_default") !== "use_default";
  return leavesSandbox || ASKS_IN_SCRIPT.test(script) || undefined;
}

/** What a tool call asks of the user. */
export function questionOf(tool: string, input: z.infer<typeof toolInput>): string | undefined {
  if (tool === QUESTION_TOOL) return input.questions;
  const command = tool === "apply_patch" ? undefined : (input.cmd ?? input.command);
  return command ? `Permission to run: ${command}` : `Permission to use ${tool}`;
}
