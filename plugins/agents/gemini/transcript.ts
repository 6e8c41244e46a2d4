// Gemini CLI's chat file. A later record with the same id replaces the earlier, and none marks the
// ordinary end of a turn.
import { parseRecords, type TranscriptEvent } from "fleetmeta/plugin";
import * as z from "zod";
import { timestamp } from "../shared/schemas.js";

export { usageOf } from "./usage.js";

const header = z.object({ sessionId: z.string(), kind: z.string().optional() });

const toolCall = z.object({
  id: z.string().optional(),
  status: z.string(),
  args: z.object({ command: z.string().optional() }).catch({}),
});

const parts = z
  .array(z.object({ text: z.string().catch("") }))
  .transform((all) => all.map(({ text }) => text).join(""));

const record = z.object({
  type: z.string(),
  timestamp,
  content: z.union([z.string(), parts]).catch(""),
  toolCalls: z.array(toolCall).default([]),
});

/** What the first line says about the chat. Undefined for a format that is not known. */
export function headerOf(line = "") {
  const [chat] = parseRecords([line], header);
  return chat && { id: chat.sessionId, isSubagent: chat.kind === "subagent" };
}

export function eventsOf(line: string): TranscriptEvent[] {
  if (line.includes('"subagent"') && headerOf(line)?.isSubagent)
    return [{ type: "settings", subagent: true }];
  return parseRecords([line], record).flatMap((entry) =>
    fromRecord(entry).map((event) => ({ ...event, at: entry.timestamp })),
  );
}

function fromRecord({ type, content: text, toolCalls }: z.infer<typeof record>): TranscriptEvent[] {
  if (type === "info" && text === "Request cancelled.") return [{ type: "turn-end" }];
  if (type === "error" && text.startsWith("[API Error")) return [{ type: "error", text }];
  if (type === "user") {
    const isTyped = text !== "" && !text.startsWith("<session_context>");
    return isTyped ? [{ type: "turn-start" }, { type: "prompt", text }] : [{ type: "turn-start" }];
  }
  if (type !== "gemini") return [];
  // A call is `scheduled` both at its prompt and while it runs.
  const calls = toolCalls.map(({ id, status, args: { command } }): TranscriptEvent => {
    return status === "scheduled"
      ? { type: "tool-request", id, command }
      : { type: "tool-end", id };
  });
  return [{ type: "turn-start" }, { type: "message", text }, ...calls];
}
