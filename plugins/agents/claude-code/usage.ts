// What Claude Code's sessions have used, from their transcripts and from what status-line.sh saves.
import type { StatusMachine, TranscriptFile, UsageEvent } from "fleetmeta/plugin";
import * as z from "zod";
import { timestamp, unixTime } from "../shared/schemas.js";
import { count } from "../shared/usage.js";
import { resumeCommandOf } from "./sessions.js";
import { parseLine, type Counts, type Line, type Usage } from "./usage-line.js";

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
    const session = isSubagent ? undefined : file.name.slice(0, -".jsonl".length);
    return Object.assign(file, { session, resumeCommand: session && resumeCommandOf(session) });
  });
}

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

export function usageOf(line: Buffer, memory: object): UsageEvent[] {
  const record = parseLine(line, memory);
  if (record?.type === "status-line") return fromStatusLine(statusLine.parse(record));
  if (record?.subtype === "compact_boundary" && !record.isSidechain) {
    return [{ type: "compaction", at: timestamp.parse(record.timestamp) }];
  }
  if (record?.type !== "assistant" || !record.message?.usage) return [];
  if (record.message.model !== "<synthetic>") return fromReply(record, record.message.usage);

  const { data } = limitReached.safeParse(record);
  if (!data) return [];
  return [quota(data.timestamp, data.quotaLimits.rateLimitType, 100, data.quotaLimits.resetsAt)];
}

/** Each content block of a reply is a line of its own, with the counts so far. */
function fromReply(record: Line, usage: Usage): UsageEvent[] {
  const at = countOf(Date.parse(textOf(record.timestamp) ?? ""));
  const folder = textOf(record.cwd);
  const branch = record.gitBranch === "HEAD" ? undefined : textOf(record.gitBranch);
  const model = textOf(record.message?.model);
  const group = textOf(record.message?.id) ?? textOf(record.uuid) ?? String(at);
  // A side question's file repeats the main session's replies under new request ids.
  const secondary = record.isSidechain === true;
  const requestOf = (counts: Counts, model?: string, tier?: string) => ({
    type: "request" as const,
    id: group,
    at,
    folder,
    branch,
    group,
    secondary,
    model,
    tier,
    input: countOf(counts.input_tokens),
    output: countOf(counts.output_tokens),
    cacheRead: countOf(counts.cache_read_input_tokens),
    cacheWrite: countOf(counts.cache_creation_input_tokens),
    cacheWriteHour: countOf(counts.cache_creation?.ephemeral_1h_input_tokens),
  });

  const own = requestOf(usage, model, usage.speed === "fast" ? "fast" : undefined);
  const { input, cacheRead, cacheWrite } = own;
  // A gateway may give no request id, and one message id to many replies.
  own.id += ` ${textOf(record.requestId) ?? `${input} ${cacheRead} ${cacheWrite}`}`;
  const events: UsageEvent[] = [own];
  // Any other kind of iteration is part of the reply's own counts.
  usage.iterations?.forEach((each, index) => {
    if (each.type !== "advisor_message") return;
    events.push({ ...requestOf(each, textOf(each.model)), id: `${own.id} ${index}` });
  });
  const tokens = input + cacheRead + cacheWrite;
  if (!secondary) events.push({ type: "context", at, folder, model, tokens });
  return events;
}

const textOf = (value: unknown) => (typeof value === "string" ? value : undefined);

function countOf(value: unknown): number {
  const number = value ?? 0;
  if (typeof number === "number" && Number.isSafeInteger(number) && number >= 0) return number;
  throw new Error("not a count");
}

function fromStatusLine({ at, input }: z.infer<typeof statusLine>): UsageEvent[] {
  const quotas = Object.entries(input.rate_limits ?? {}).flatMap(([name, reading]) =>
    reading ? quota(at, name, reading.used_percentage, reading.resets_at) : [],
  );
  return [{ type: "context", at, window: input.context_window?.context_window_size }, ...quotas];
}

function quota(at: number, name: string, percent: number, resetsAt: number): UsageEvent {
  return { type: "quota", at, name: QUOTA_NAMES[name] ?? name, percent, resetsAt };
}
