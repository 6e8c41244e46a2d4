// pi's session file. Its entries form a tree, and are read in the order in which they happened.
import { parseRecords, type TranscriptEvent } from "fleetmeta/plugin";
import * as z from "zod";
import { optionalPath, optionalString, timestamp } from "../shared/schemas.js";

export { usageOf } from "./usage.js";

const blocks = z
  .array(z.object({ text: optionalString }))
  .transform((all) => all.flatMap(({ text }) => text ?? []).join("\n"));

const message = z.object({
  role: z.string(),
  content: z.union([z.string(), blocks]).catch(""),
  stopReason: optionalString,
  errorMessage: optionalString,
});

const entry = z.object({ timestamp, cwd: optionalPath, message: message.optional() });

export function eventsOf(line: string): TranscriptEvent[] {
  return parseRecords([line], entry).flatMap(({ timestamp: at, cwd: folder, message }) => {
    if (folder) return { type: "settings", folder, at };
    return message ? fromMessage(message).map((event) => ({ ...event, at })) : [];
  });
}

function fromMessage(said: z.infer<typeof message>): TranscriptEvent[] {
  const { role, content: text } = said;
  if (role === "user") return [{ type: "turn-start" }, { type: "prompt", text }];
  if (role !== "assistant") return [];
  switch (said.stopReason) {
    case "toolUse":
      return [{ type: "message", text }, { type: "turn-start" }];
    case "stop":
    case "length":
      return [{ type: "message", text }, { type: "reply-end" }, { type: "turn-end" }];
    case "aborted":
      return [{ type: "turn-end" }];
    case "error":
      return [{ type: "error", text: said.errorMessage }];
    default:
      return [{ type: "unknown" }];
  }
}
