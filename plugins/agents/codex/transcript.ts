// A thread's log, which Codex calls a rollout. It shows everything but a permission prompt.
import { parseRecords, type ToolRequest, type TranscriptEvent } from "fleetmeta/plugin";
import * as z from "zod";
import {
  absolutePath,
  optionalPath,
  optionalString,
  questions,
  timestamp,
  unixTime,
} from "../shared/schemas.js";

export { usageOf } from "./usage.js";

export const bulk = /"type":"response_item","payload":\{"type":"(\w+_output|message|reasoning)"/;

const QUESTION_TOOL = "request_user_input";
/** These run a command, which needs permission only in some cases. `exec` takes a script of calls. */
const SHELL_TOOL = /^(exec|exec_command|shell|shell_command)$/;
/** These only wait, or stay inside Codex. */
const NEVER_ASKS =
  /^(write_stdin|wait|sleep|update_plan|view_image|send_input|send_message|followup_task|list_\w+_models|\w+_agents?|\w+_async)$/;
/** What in a script shows a call that usually needs permission. */
const ASKS_IN_SCRIPT =
  /require_escalated|additional_permissions|request_permissions|apply_patch|mcp__/;
/** A call's `cmd` in a script, where that is a plain string. The script is never run. */
const COMMAND_IN_SCRIPT = /\bcmd["']?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\])*)\1\s*[,}]/s;
/** Codex wraps the answer to a question that did not hold up the turn. */
const ANSWER = "<send_user_message_question_reply>";
export const PLAN_QUESTION = "Implement this plan?";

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
  payload: z.object({
    cwd: absolutePath,
    thread_source: optionalString,
    source: optionalString,
    forked_from_id: optionalString,
    cli_version: optionalString,
  }),
});

const item = z.object({
  type: z.string(),
  content: z.array(z.object({ text: optionalString })).optional(),
  questions: z
    .array(z.object({ title: z.string() }))
    .optional()
    .catch(undefined),
});

const usageWindow = z
  .object({ used_percent: z.number(), resets_at: unixTime })
  .optional()
  .catch(undefined);

const record = z.object({
  type: z.string(),
  timestamp,
  payload: z.object({
    type: optionalString,
    cwd: optionalPath,
    approval_policy: optionalString,
    item: item.optional().catch(undefined),
    thread_settings: z
      .object({ cwd: optionalPath, approval_policy: optionalString })
      .optional()
      .catch(undefined),
    rate_limits: z
      .object({ primary: usageWindow, secondary: usageWindow })
      .optional()
      .catch(undefined),
    error: z
      .object({ message: optionalString, codex_error_info: optionalString })
      .nullish()
      .catch({}),
    call_id: optionalString,
    name: optionalString,
    arguments: optionalString,
    input: optionalString,
  }),
});

type Events = TranscriptEvent | TranscriptEvent[] | undefined;
type Payload = z.infer<typeof record>["payload"];

/** What the first line says about the thread. Undefined for a format that is not known. */
export function headerOf(line = "") {
  const [first] = parseRecords([line], firstRecord);
  if (!first) return undefined;
  const { cwd: folder, thread_source: by = "user", source, forked_from_id } = first.payload;
  return {
    folder,
    isSubagent: by !== "user",
    isHeadless: source === "exec",
    forkedFrom: forked_from_id,
    version: first.payload.cli_version,
  };
}

export function eventsOf(line: string): TranscriptEvent[] {
  return parseRecords([line], record).flatMap(({ type, timestamp: at, payload }) => {
    const isSubagent = type === "session_meta" && headerOf(line)?.isSubagent;
    if (isSubagent) return [{ type: "settings", subagent: true, at }];
    return [eventOf(type, payload) ?? []].flat().map((event) => ({ ...event, at }));
  });
}

function eventOf(kind: string, payload: Payload): Events {
  const settings = kind === "turn_context" ? payload : payload.thread_settings;
  if (settings)
    return { type: "settings", folder: settings.cwd, approvalPolicy: settings.approval_policy };
  if (kind === "response_item") return fromTool(payload);
  if (kind !== "event_msg") return undefined;
  if (payload.item) return fromItem(payload.item);
  return payload.rate_limits ? fromLimits(payload.rate_limits) : fromTurn(payload);
}

function fromLimits({ primary, secondary }: NonNullable<Payload["rate_limits"]>): Events {
  const resets = [primary, secondary].flatMap((it) =>
    it && it.used_percent >= 100 ? it.resets_at : [],
  );
  return resets.length > 0 ? { type: "limit", resetsAt: Math.max(...resets) } : undefined;
}

function fromItem({ type, content = [], questions }: z.infer<typeof item>): Events {
  const text = content.map((part) => part.text).join(" ");
  const asking = { type: "question", id: undefined, lasting: true } as const;
  if (type === "Plan") return { ...asking, text: PLAN_QUESTION };
  if (type === "UserMessage") {
    return text.startsWith(ANSWER) ? { type: "answer", id: undefined } : { type: "prompt", text };
  }
  if (type !== "AgentMessage") return undefined;
  if (!questions?.length) return { type: "message", text };
  return { ...asking, text: questions.map(({ title }) => title).join(" ") };
}

function fromTurn({ type = "", error }: Payload): Events {
  if (type === "task_started") return { type: "turn-start" };
  if (type === "task_complete" || type === "turn_aborted") {
    const limited = error?.codex_error_info === "usage_limit_exceeded";
    if (error) return { type: "error", text: error.message, limited };
    return type === "turn_aborted"
      ? { type: "turn-end" }
      : [{ type: "reply-end" }, { type: "turn-end" }];
  }
  return /^(task_|turn_(?!diff))/.test(type) ? { type: "unknown" } : undefined;
}

function fromTool(payload: Payload): TranscriptEvent | undefined {
  const { type, call_id: id, name, input: script = "" } = payload;
  if (type?.endsWith("_output")) return { type: "tool-end", id };
  if (!type?.endsWith("_call") || !name) return undefined;
  const [input = {}] = parseRecords([payload.arguments ?? ""], toolInput);
  const question = name === "exec" ? questionOfScript(script) : questionOf(name, input);
  if (name === QUESTION_TOOL) return { type: "question", id, text: question };
  return { type: "tool-request", id, question, asks: asks(name, input, script) };
}

/** Of a script's calls, the first that usually needs permission is taken to be the one that asks. */
function questionOfScript(script: string): string | undefined {
  const calls = script.split(/\btools\.(?=\w+\()/).slice(1);
  const call = calls.find((each) => ASKS_IN_SCRIPT.test(each)) ?? calls[0] ?? "exec(";
  const tool = call.slice(0, call.indexOf("("));
  const cmd = COMMAND_IN_SCRIPT.exec(call)?.[2]?.replace(/\\(.)/gs, (_, escaped: string) =>
    "nt".includes(escaped) ? " " : escaped,
  );
  return questionOf(tool, SHELL_TOOL.test(tool) ? { cmd } : {});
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
