import type { TranscriptReader, UsageEvent } from "fleetmeta/plugin";
import * as z from "zod";
import { optionalPath, optionalString, timestamp } from "../shared/schemas.js";
import { count, recordWith } from "../shared/usage.js";

const spending = z.object({
  provider: optionalString,
  model: optionalString,
  usage: z
    .object({
      input: count,
      output: count,
      cacheRead: count,
      cacheWrite: count,
      cacheWrite1h: count,
    })
    .optional(),
});

const entry = spending.extend({
  type: z.string(),
  id: optionalString,
  timestamp,
  cwd: optionalPath,
  modelId: optionalString,
  message: spending.extend({ role: z.string() }).optional(),
});

const memorized = z.object({
  folder: optionalString,
  provider: optionalString,
  model: optionalString,
});

/** Every entry with `usage` was paid for: a summary, a tool's own request, or an abandoned branch. */
export const usageOf: NonNullable<TranscriptReader["usageOf"]> = (line: Buffer, memory) => {
  const json = recordWith(line, '"usage"', '"session"', '"model_change"', '"compaction"');
  if (json === undefined) return [];
  const record = entry.parse(json);
  const { type, id, timestamp: at, message } = record;
  const { usage, ...named } = message ?? record;
  const isReply = message?.role === "assistant";
  if (type === "session") memory.folder = record.cwd;
  if (isReply || type === "model_change") {
    Object.assign(memory, { provider: named.provider, model: named.model ?? record.modelId });
  }

  const events: UsageEvent[] = type === "compaction" ? [{ type, at }] : [];
  if (!usage) return events;
  const { cacheWrite1h: cacheWriteHour, ...counts } = usage;
  const tokens = counts.input + counts.output + counts.cacheRead + counts.cacheWrite;
  if (tokens === 0) return events;

  // A summary names no model, and is written by the session's.
  const { folder, ...current } = memorized.parse(memory);
  const { provider, model } = named.model ? named : current;
  // A fork copies its parent's entries, with their ids and times.
  const request = { id: `${id} ${at}`, ...counts, cacheWriteHour, provider, model, folder };
  events.push({ type: "request", at, ...request });
  if (isReply) events.push({ type: "context", at, model, tokens, folder });
  return events;
};
