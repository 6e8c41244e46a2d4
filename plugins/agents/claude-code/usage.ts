// What Claude Code's sessions have used, from their transcripts and from what status-line.sh saves.
import type { StatusMachine, TranscriptFile, UsageEvent } from "fleetmeta/plugin";
import * as z from "zod";
import { optionalPath, optionalString, timestamp, unixTime } from "../shared/schemas.js";
import { count, recordWith } from "../shared/usage.js";

/** Subagents are in PROJECT/SESSION/subagents, and those of a workflow deeper still. */
const DEPTH = 8;
const QUOTA_NAMES: Record<string, string> = { five_hour: "5h", seven_day: "7d" };

export async function listTranscripts(machine: StatusMachine): Promise<TranscriptFile[]> {
  const [transcripts, statusLines] = await Promise.all([
    machine.list(`${machine.folder}/projects`, { depth: DEPTH, names: ["*.jsonl"] }),
    machine.list(`${machine.folder}/fleetmeta/status-lines`, { names: ["*.jsonl"] }),
  ]);
  return [...transcripts, ...statusLines].map((file) => {
    const isSubagent =
      file.name.startsWith("agent-") || file.path.includes("/subagents/", machine.folder.length);
    return { ...file, session: isSubagent ? undefined : file.name.slice(0, -".jsonl".length) };
  });
}

const counts = {
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
  cache_creation: z.object({ ephemeral_1h_input_tokens: count }).nullish(),
};

const iteration = z.object({ ...counts, type: z.string(), model: optionalString });

const reply = z.object({
  timestamp,
  uuid: optionalString,
  requestId: optionalString,
  cwd: optionalPath,
  gitBranch: optionalString,
  isSidechain: z.boolean().optional(),
  message: z.object({
    id: optionalString,
    model: optionalString,
    usage: z.object({ ...counts, speed: optionalString, iterations: z.array(iteration).nullish() }),
  }),
});

const limitReached = z.object({
  timestamp,
  quotaLimits: z.object({
    status: z.literal("rejected"),
    rateLimitType: z.string(),
    resetsAt: unixTime,
  }),
});

const limit = z.object({ used_percentage: z.number().min(0), resets_at: unixTime });

const statusLine = z.object({
  at: unixTime,
  input: z.object({
    context_window: z.object({ context_window_size: count }).nullish(),
    rate_limits: z.record(z.string(), limit.optional().catch(undefined)).nullish(),
  }),
});

interface Line {
  type?: string;
  subtype?: string;
  timestamp?: string;
  isSidechain?: boolean;
  message?: { model?: string; usage?: object };
}

export function usageOf(line: Buffer): UsageEvent[] {
  const record = recordWith(line, '"usage"', "compact_boundary", "status-line") as Line | undefined;
  if (record?.type === "status-line") return fromStatusLine(statusLine.parse(record));
  if (record?.subtype === "compact_boundary" && !record.isSidechain) {
    return [{ type: "compaction", at: timestamp.parse(record.timestamp) }];
  }
  if (record?.type !== "assistant" || !record.message?.usage) return [];
  if (record.message.model !== "<synthetic>") return fromReply(reply.parse(record));

  const { data } = limitReached.safeParse(record);
  if (!data) return [];
  return [quota(data.timestamp, data.quotaLimits.rateLimitType, 100, data.quotaLimits.resetsAt)];
}

/** Each content block of a reply is a line of its own, with the counts so far. */
function fromReply(record: z.infer<typeof reply>): UsageEvent[] {
  const { timestamp: at, cwd: folder, gitBranch: branch, isSidechain } = record;
  const { id: group = record.uuid ?? String(at), model, usage } = record.message;
  const own = tokensOf(usage);
  // A gateway may give no request id, and one message id to many replies.
  const id = `${group} ${record.requestId ?? `${own.input} ${own.cacheRead} ${own.cacheWrite}`}`;
  // A side question's file repeats the main session's replies under new request ids.
  const common = { type: "request", at, folder, branch, group, secondary: isSidechain } as const;
  const tier = usage.speed === "fast" ? "fast" : undefined;
  const events: UsageEvent[] = [{ ...common, id, model, tier, ...own }];
  // Any other kind of iteration is part of the reply's own counts.
  usage.iterations?.forEach((each, index) => {
    if (each.type !== "advisor_message") return;
    events.push({ ...common, id: `${id} ${index}`, model: each.model, ...tokensOf(each) });
  });
  const tokens = own.input + own.cacheRead + own.cacheWrite;
  if (!isSidechain) events.push({ type: "context", at, folder, model, tokens });
  return events;
}

const tokensOf = (usage: Omit<z.infer<typeof iteration>, "type">) => ({
  input: usage.input_tokens,
  output: usage.output_tokens,
  cacheRead: usage.cache_read_input_tokens,
  cacheWrite: usage.cache_creation_input_tokens,
  cacheWriteHour: usage.cache_creation?.ephemeral_1h_input_tokens,
});

function fromStatusLine({ at, input }: z.infer<typeof statusLine>): UsageEvent[] {
  const quotas = Object.entries(input.rate_limits ?? {}).flatMap(([name, reading]) =>
    reading ? quota(at, name, reading.used_percentage, reading.resets_at) : [],
  );
  return [{ type: "context", at, window: input.context_window?.context_window_size }, ...quotas];
}

function quota(at: number, name: string, percent: number, resetsAt: number): UsageEvent {
  return { type: "quota", at, name: QUOTA_NAMES[name] ?? name, percent, resetsAt };
}
