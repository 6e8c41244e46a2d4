// What Copilot CLI's sessions have used. Older versions record only running totals, at each exit.
import type { StatusMachine, TranscriptFile, UsageEvent } from "fleetmeta/plugin";
import * as z from "zod";
import { optionalPath, optionalString, timestamp } from "../shared/schemas.js";
import { count, recordWith } from "../shared/usage.js";
import { resumeCommandOf } from "./sessions.js";

export async function listTranscripts(machine: StatusMachine): Promise<TranscriptFile[]> {
  const options = { depth: 2, names: ["events.jsonl"] };
  const files = await machine.list(`${machine.folder}/session-state`, options);
  return files.map((file) => {
    const session = file.path.split("/").at(-2);
    return { ...file, session, resumeCommand: session && resumeCommandOf(session) };
  });
}

/** What the lines so far have said. */
type Memory = {
  folder?: string;
  branch?: string;
  hasRecords?: boolean;
  /** By model, as of the last exit. */
  totals?: Record<string, Counts>;
};

type Counts = Record<"requests" | "input" | "output" | "cacheRead" | "cacheWrite", number>;

const tokens = z.object({
  inputTokens: count,
  outputTokens: count,
  cacheReadTokens: count,
  cacheWriteTokens: count,
});

const place = z.object({ cwd: optionalPath, branch: optionalString });
const event = z.object({ id: z.string(), timestamp, agentId: optionalString });

const usageRecord = z.object({
  usage: tokens.extend({
    model: optionalString,
    maxPromptTokens: count,
    interactionType: optionalString,
    accounting: z.object({ sourceSessionId: z.string(), sequence: z.number() }).nullish(),
  }),
});

const shutdown = z.object({
  modelMetrics: z
    .record(z.string(), z.object({ requests: z.object({ count }).optional(), usage: tokens }))
    .default({}),
});

export function usageOf(line: Buffer, memory: Memory): UsageEvent[] {
  const marks = memory.hasRecords ? ['"session.'] : ['"session.', '"assistant.message"'];
  const record = recordWith(line, ...marks) as
    { type?: string; data?: { context?: object; success?: boolean } } | undefined;
  switch (record?.type) {
    case "session.start":
    case "session.resume":
    case "session.context_changed": {
      const { cwd, branch } = place.parse(record.data?.context ?? record.data);
      if (cwd) Object.assign(memory, { folder: cwd, branch });
      return [];
    }
    case "session.compaction_complete": {
      const { timestamp: at, agentId } = event.parse(record);
      return agentId || record.data?.success === false ? [] : [{ type: "compaction", at }];
    }
    case "session.usage_record":
      memory.hasRecords = true;
      return fromRequest(event.parse(record), usageRecord.parse(record.data), memory);
    case "assistant.message":
      if (memory.hasRecords) return [];
      return [{ type: "unrecorded", at: event.parse(record).timestamp, folder: memory.folder }];
    case "session.shutdown":
      if (memory.hasRecords) return [];
      return fromTotals(event.parse(record), shutdown.parse(record.data), memory);
    default:
      return [];
  }
}

function fromRequest(
  { id: eventId, timestamp: at, agentId }: z.infer<typeof event>,
  { usage }: z.infer<typeof usageRecord>,
  { folder, branch }: Memory,
): UsageEvent[] {
  const { model, accounting, interactionType = "conversation-agent" } = usage;
  const id = accounting ? `${accounting.sourceSessionId} ${accounting.sequence}` : eventId;
  const request = { type: "request", at, id, model, folder, branch, ...countsOf(usage) } as const;
  if (agentId || interactionType !== "conversation-agent") return [request];
  const { inputTokens: tokens, maxPromptTokens: window } = usage;
  return [request, { type: "context", at, folder, model, tokens, window }];
}

function fromTotals(
  { id, timestamp: at }: z.infer<typeof event>,
  { modelMetrics }: z.infer<typeof shutdown>,
  memory: Memory,
): UsageEvent[] {
  const { folder, branch } = memory;
  const totals = (memory.totals ??= {});
  return Object.entries(modelMetrics).map(([model, { requests, usage }]) => {
    const before = totals[model];
    const now = (totals[model] = countsOf(usage, requests?.count));
    const added = { ...now };
    for (const key of Object.keys(now) as (keyof Counts)[]) {
      added[key] = Math.max(0, now[key] - (before?.[key] ?? 0));
    }
    return { type: "request", at, id: `${id} ${model}`, model, folder, branch, ...added };
  });
}

function countsOf(usage: z.infer<typeof tokens>, requests = 1): Counts {
  const { outputTokens: output, cacheReadTokens: cacheRead, cacheWriteTokens: cacheWrite } = usage;
  const input = Math.max(0, usage.inputTokens - cacheRead - cacheWrite);
  return { requests, input, output, cacheRead, cacheWrite };
}
