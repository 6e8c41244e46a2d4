// Claude Code's transcript: projects/FOLDER/SESSION.jsonl, and one for each subagent.
import { parseRecords, type ToolRequest, type TranscriptEvent } from "fleetmeta/plugin";
import * as z from "zod";
import { optionalPath, optionalString, questions, timestamp, unixTime } from "../shared/schemas.js";

export { usageOf } from "./usage.js";

/** Most of a transcript's bytes are in other records, such as copies of requests to the model. */
const WANTED = /"type":"(user|assistant|system|call-started|api-request|last-prompt)"/;
export const bulk =
  /"type":"(tool_result|api-request[a-z-]*|call-started)"|"isSidechain":\w+,"attachment":/;
/** Other requests, as for a title, run beside the turn. */
const FOR_TURN = /^(repl_main_thread|sdk|agent:)/;
const PROMPT = /"(kind":"human|promptSource":"sdk|type":"last-prompt)"/;
/** These stay open while a subagent works, and so are not what a prompt is about. */
const DELEGATING_TOOLS = new Set(["Agent", "Task"]);

/** The arguments of a tool call that say what it is about. */
export const toolInput = z
  .object({
    command: optionalString,
    file_path: optionalString,
    url: optionalString,
    questions,
  })
  .catch({});

const block = z.object({
  type: z.string(),
  text: z.string().optional(),
  id: z.string().optional(),
  name: z.string().optional(),
  input: toolInput.optional(),
  tool_use_id: z.string().optional(),
});

type Block = z.infer<typeof block>;

const context = {
  timestamp: timestamp.optional().catch(undefined),
  cwd: optionalPath,
  isSidechain: z.boolean().optional().catch(undefined),
};

const message = z.object({
  ...context,
  type: z.enum(["user", "assistant"]),
  message: z.object({
    content: z.union([
      z.string().transform((text): Block[] => [{ type: "text", text }]),
      z.array(block),
    ]),
    stop_reason: optionalString,
  }),
  origin: z.object({ kind: z.string() }).optional(),
  promptSource: z.string().optional(),
  isApiErrorMessage: z.boolean().optional(),
  quotaLimits: z
    .object({ status: z.literal("rejected"), resetsAt: unixTime })
    .optional()
    .catch(undefined),
});

const record = z.discriminatedUnion("type", [
  message,
  z.object({ ...context, type: z.literal("system"), subtype: optionalString }),
  z.object({ type: z.literal("call-started"), toolUseId: z.string() }),
  z.object({ type: z.literal("api-request"), timestamp, querySource: z.string().regex(FOR_TURN) }),
  z.object({ type: z.literal("last-prompt"), lastPrompt: z.string() }),
]);

type Message = z.infer<typeof message>;

export function eventsOf(line: string): TranscriptEvent[] {
  const [entry] = WANTED.test(line) ? parseRecords([line], record) : [];
  if (!entry) return [];
  if (entry.type === "call-started") return [{ type: "tool-start", id: entry.toolUseId }];
  if (entry.type === "api-request") return [{ type: "attempt", at: entry.timestamp }];
  if (entry.type === "last-prompt") {
    return isMachineMade(entry.lastPrompt) ? [] : [{ type: "task", text: entry.lastPrompt }];
  }
  const events = entry.type === "system" ? fromSystem(entry.subtype) : fromMessage(entry);
  if (entry.cwd && !entry.isSidechain) events.push({ type: "settings", folder: entry.cwd });
  return events.map((event) => ({ ...event, at: entry.timestamp }));
}

/** The lines from the agent's last message on, and only the prompts before it. */
export function latestLines(lines: string[]): string[] {
  const last = lines.findLastIndex((line) => eventsOf(line).some(({ type }) => type === "message"));
  return lines.filter((line, index) => index >= last || PROMPT.test(line));
}

const fromSystem = (subtype?: string): TranscriptEvent[] =>
  subtype === "turn_duration" ? [{ type: "reply-end" }] : [];

const fromMessage = (entry: Message) =>
  entry.type === "user" ? fromUser(entry) : fromModel(entry);

function fromUser({ message: { content }, origin, promptSource }: Message): TranscriptEvent[] {
  const text = content.findLast((each) => each.text)?.text ?? "";
  if (origin ? origin.kind === "human" : promptSource === "sdk") {
    const prompt = typedText(text);
    if (isMachineMade(prompt)) return [{ type: "turn-start" }];
    return [{ type: "turn-start" }, { type: "prompt", text: prompt }];
  }
  if (text.startsWith("[Request interrupted")) return [{ type: "turn-end" }];
  return content.flatMap(({ tool_use_id: id }) => (id ? { type: "tool-end", id } : []));
}

function fromModel({
  message: { content, stop_reason },
  isApiErrorMessage,
  quotaLimits,
}: Message): TranscriptEvent[] {
  if (isApiErrorMessage) {
    const text = content.findLast((each) => each.text)?.text;
    if (!quotaLimits) return [{ type: "error", text }];
    return [
      { type: "limit", resetsAt: quotaLimits.resetsAt },
      { type: "error", text, limited: true },
    ];
  }
  const events = content.flatMap(({ type, text = "", ...call }): TranscriptEvent[] => {
    if (type === "text") return [{ type: "message", text }];
    return type === "tool_use" ? [{ type: "tool-request", ...requestOf(call) }] : [];
  });
  if (stop_reason === "end_turn") events.push({ type: "reply-end" });
  return [{ type: "turn-start" }, ...events];
}

function requestOf({ id, name = "", input = {} }: Omit<Block, "type">): ToolRequest {
  if (DELEGATING_TOOLS.has(name)) return { id, asks: false };
  return { id, command: input.command, question: questionOf(name, input) };
}

/** What a tool call asks of the user. */
export function questionOf(tool: string, input: z.infer<typeof toolInput>): string | undefined {
  if (tool === "AskUserQuestion") return input.questions;
  if (tool === "ExitPlanMode") return "Approve the plan?";
  if (input.command) return `Permission to run: ${input.command}`;
  const target = input.file_path ?? input.url;
  return `Permission to use ${tool}${target ? `: ${target}` : ""}`;
}

/** Claude Code wraps its own prompts in a tag such as `<task-notification>`. No HTML tag has a dash. */
export const isMachineMade = (prompt: string): boolean => /^<[a-z]+(-[a-z]+)+[ >]/.test(prompt);

/** A slash command is stored as markup. */
function typedText(text: string): string {
  const part = (tag: string) => new RegExp(`<command-${tag}>([^<]*)`).exec(text)?.[1] ?? "";
  return text.startsWith("<command-") ? `${part("name")} ${part("args")}` : text;
}
