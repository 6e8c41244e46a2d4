// A session's events.jsonl. Copilot CLI calls each reply of the model a turn.
import { parseRecords, type TranscriptEvent } from "fleetmeta/plugin";
import * as z from "zod";
import { optionalPath, optionalString, timestamp } from "../shared/schemas.js";

export { usageOf } from "./usage.js";

const firstEvent = z.object({
  type: z.literal("session.start"),
  data: z.object({ version: z.literal(1) }),
});

const permissionRequest = z.object({
  kind: z.string(),
  fullCommandText: optionalString,
  fileName: optionalString,
  path: optionalString,
  url: optionalString,
  toolName: optionalString,
});

const event = z.object({
  type: z.string(),
  timestamp,
  /** Set on a subagent's events. */
  agentId: optionalString,
  data: z.object({
    context: z.object({ cwd: optionalPath }).optional().catch(undefined),
    content: optionalString,
    message: optionalString,
    source: optionalString,
    isAutopilotContinuation: z.boolean().optional(),
    requestId: optionalString,
    resolvedByHook: z.boolean().optional(),
    permissionRequest: permissionRequest.optional(),
    toolCallId: optionalString,
    toolName: optionalString,
    toolRequests: z.array(z.object({ toolCallId: optionalString }).catch({})).optional(),
    arguments: z
      .object({ message: optionalString, question: optionalString })
      .optional()
      .catch(undefined),
  }),
});

type Event = z.infer<typeof event>;

/** Whether a log that starts with this line is in the known format. */
export const isKnownFormat = (line = "") => parseRecords([line], firstEvent).length > 0;

const SHELL_STARTED = /"content":"<command (?:started in background )?with shellId: ([\w-]+)/;
const SHELL_ENDED = /(?:"shell_completed","shellId":"|<shellId: (?=\S+ completed))([\w-]+)/;

/** Whether these lines leave a command in the background, and do not show its end. */
export function hasOpenShell(lines: readonly string[]): boolean {
  const open = new Set<string>();
  for (const line of lines) {
    const [started, ended] = [SHELL_STARTED.exec(line)?.[1], SHELL_ENDED.exec(line)?.[1]];
    if (started) open.add(started);
    if (ended) open.delete(ended);
  }
  return open.size > 0;
}

export function eventsOf(line: string): TranscriptEvent[] {
  return parseRecords([line], event).flatMap((entry) => {
    // A subagent's questions are the session's, but its turns are not.
    const events = [...fromTool(entry), ...(entry.agentId === undefined ? fromTurn(entry) : [])];
    return events.map((each) => ({ ...each, at: entry.timestamp }));
  });
}

function fromTool({ type, data }: Event): TranscriptEvent[] {
  const { requestId, toolCallId: id, toolName, arguments: asked } = data;
  if (type === "permission.requested" && !data.resolvedByHook) {
    return [{ type: "question", id: requestId, text: describe(data.permissionRequest) }];
  }
  if (type === "permission.completed") return [{ type: "answer", id: requestId ?? id }];
  if (type === "tool.execution_complete") return [{ type: "tool-end", id }];
  if (type !== "tool.execution_start") return [];
  if (toolName === "exit_plan_mode") return [{ type: "question", id, text: "Approve the plan?" }];
  if (toolName !== "ask_user") return [{ type: "tool-start", id }];
  return [{ type: "question", id, text: asked?.message ?? asked?.question }];
}

function fromTurn({ type, data }: Event): TranscriptEvent[] {
  const { content: text = "", source = "user", toolRequests = [] } = data;
  switch (type) {
    case "user.message":
      if (!text || source !== "user" || data.isAutopilotContinuation)
        return [{ type: "turn-start" }];
      return [{ type: "turn-start" }, { type: "prompt", text }];
    case "assistant.message":
      return [
        { type: "turn-start" },
        { type: "message", text },
        ...toolRequests.map(({ toolCallId: id }) => ({ type: "tool-request" as const, id })),
      ];
    case "assistant.turn_start":
      return [{ type: "turn-start" }];
    case "assistant.turn_end":
      return [{ type: "reply-end" }];
    case "session.error":
      return [{ type: "error", text: data.message }];
    case "session.shutdown":
      return [{ type: "exit" }];
    case "abort":
      return [{ type: "turn-end" }];
    case "session.start":
    case "session.resume":
      return [{ type: "turn-end" }, { type: "settings", folder: data.context?.cwd }];
    default:
      return [];
  }
}

function describe(request: z.infer<typeof permissionRequest> | undefined): string | undefined {
  if (!request) return undefined;
  const { kind, fullCommandText, fileName, path, url, toolName } = request;
  if (fullCommandText) return `Permission to run: ${fullCommandText}`;
  if (fileName ?? path) return `Permission to ${kind}: ${fileName ?? path}`;
  return url ? `Permission to fetch: ${url}` : `Permission to use ${toolName ?? kind}`;
}
