// What Codex's threads have used. Newer versions record each request twice, and older ones once.
import { readFile } from "node:fs/promises";
import type { StatusMachine, TranscriptFile, UsageEvent } from "fleetmeta/plugin";
import * as z from "zod";
import { optionalPath, optionalString, timestamp, unixTime } from "../shared/schemas.js";
import { count, recordWith } from "../shared/usage.js";
import { resumeCommandOf } from "./sessions.js";

const MARKS = ['"token_', '"turn_context"', '"session_meta"', '"thread_settings"', '"compacted"'];
/** A fork writes its copy of the parent's lines within this time, and dates them anew. */
const REPLAY_MS = 2000;

export async function listTranscripts(machine: StatusMachine): Promise<TranscriptFile[]> {
  const options = { depth: 4, names: ["*.jsonl", "*.jsonl.zst"] };
  const found = ["sessions", "archived_sessions"].map((name) =>
    machine.list(`${machine.folder}/${name}`, options),
  );
  return (await Promise.all(found)).flat().map((file) => {
    const session = /([0-9a-f]{8}-[0-9a-f-]{27})\.jsonl/.exec(file.name)?.[1];
    return {
      ...file,
      session,
      resumeCommand: session && resumeCommandOf(session),
      ...(file.name.endsWith(".zst") && { lines: () => unpack(file.path, machine.local) }),
    };
  });
}

/** Codex may compress a rollout that has been idle for a week. */
async function unpack(path: string, isLocal: boolean): Promise<string[]> {
  const zlib: object & { zstdDecompressSync?: (packed: Buffer) => Buffer } =
    await import("node:zlib");
  if (!isLocal) throw new Error("a compressed file cannot be read on another machine");
  if (!zlib.zstdDecompressSync) throw new Error("a compressed file needs Node 22.15 or later");
  return zlib
    .zstdDecompressSync(await readFile(path))
    .toString()
    .split("\n");
}

/** What the lines so far have said. */
type Memory = {
  thread?: string;
  /** The thread whose history it began with, or else its own id. */
  origin?: string;
  isSubagent?: boolean;
  replayEndsAt?: number;
  /** Whether its version is known to write a `token_usage_record` for every request. */
  hasRecords?: boolean;
  provider?: string;
  branch?: string;
  folder?: string;
  model?: string;
  tier?: string;
  turn?: string;
  /** The running total of the last `token_count`. */
  total?: string;
};

const tokens = z.object({
  input_tokens: count,
  cached_input_tokens: count,
  cache_write_input_tokens: count,
  output_tokens: count,
  total_tokens: count,
});

const sessionMeta = z.object({
  id: optionalString,
  cwd: optionalPath,
  forked_from_id: optionalString,
  history_base: z.unknown().optional(),
  model_provider: optionalString,
  thread_source: optionalString,
  source: z
    .object({
      subagent: z
        .object({ thread_spawn: z.object({ parent_thread_id: optionalString }).optional() })
        .catch({})
        .optional(),
    })
    .catch({}),
  git: z.object({ branch: optionalString }).nullish(),
});

const turnContext = z.object({ turn_id: optionalString, cwd: optionalPath, model: optionalString });
const settings = z.object({ thread_settings: z.object({ service_tier: optionalString }) });

const usageRecord = z.object({
  response_id: z.string(),
  turn_id: optionalString,
  model: optionalString,
  usage: tokens,
});

const limit = z
  .object({ used_percent: z.number().min(0), window_minutes: z.number(), resets_at: unixTime })
  .optional()
  .catch(undefined);

const tokenCount = z.object({
  info: z
    .object({ total_token_usage: tokens, last_token_usage: tokens, model_context_window: count })
    .nullish(),
  rate_limits: z.object({ limit_id: optionalString, primary: limit, secondary: limit }).nullish(),
});

export function usageOf(line: Buffer, memory: Memory): UsageEvent[] {
  const record = recordWith(line, ...MARKS) as
    { type?: string; timestamp?: string; payload?: { type?: string } } | undefined;
  if (!record) return [];
  const { payload } = record;
  const at = timestamp.parse(record.timestamp);
  switch (record.type === "event_msg" ? payload?.type : record.type) {
    case "session_meta":
      begin(sessionMeta.parse(payload), at, memory);
      return [];
    case "turn_context": {
      const { turn_id: turn, cwd: folder = memory.folder, model } = turnContext.parse(payload);
      Object.assign(memory, { turn, folder, model });
      return [];
    }
    case "thread_settings_applied":
      memory.tier = settings.parse(payload).thread_settings.service_tier;
      return [];
    case "compacted":
      return memory.isSubagent ? [] : [{ type: "compaction", at }];
    case "token_usage_record": {
      const { response_id: id, turn_id: turn, model, usage } = usageRecord.parse(payload);
      const group = turn ?? memory.turn ?? memory.origin;
      return [{ ...requestOf(usage, at, memory), id, group, model: model ?? memory.model }];
    }
    case "token_count": {
      const { info, rate_limits: limits } = tokenCount.parse(payload);
      const isReplayed = at < (memory.replayEndsAt ?? 0);
      return [...fromInfo(info, at, memory), ...(isReplayed ? [] : fromLimits(limits, at))];
    }
    default:
      return [];
  }
}

/** Only the first header is the thread's own. Any other is copied from an ancestor. */
function begin(meta: z.infer<typeof sessionMeta>, at: number, memory: Memory): void {
  const { id = String(at), source, thread_source: startedBy = "user" } = meta;
  const parent = meta.forked_from_id ?? source.subagent?.thread_spawn?.parent_thread_id;
  memory.origin = parent ?? id;
  if (memory.thread !== undefined) return;
  Object.assign(memory, {
    thread: id,
    isSubagent: startedBy !== "user" || source.subagent !== undefined,
    replayEndsAt: parent && !meta.history_base ? at + REPLAY_MS : 0,
    hasRecords: Boolean(meta.history_base),
    provider: meta.model_provider,
    branch: meta.git?.branch,
    folder: meta.cwd,
  } satisfies Memory);
}

function fromInfo(
  info: z.infer<typeof tokenCount>["info"],
  at: number,
  memory: Memory,
): UsageEvent[] {
  // News of the quota repeats the previous counts.
  const total = info && Object.values(info.total_token_usage).join(" ");
  if (!total || total === memory.total) return [];
  memory.total = total;

  const { last_token_usage: last, model_context_window: window } = info;
  const { folder, model, turn: group = memory.origin } = memory;
  const events: UsageEvent[] = [];
  if (!memory.hasRecords) {
    events.push({
      ...requestOf(last, at, memory),
      id: `${group} ${total}`,
      group,
      secondary: true,
    });
  }
  if (!memory.isSubagent) {
    events.push({ type: "context", at, folder, model, tokens: last.total_tokens, window });
  }
  return events;
}

function requestOf(usage: z.infer<typeof tokens>, at: number, memory: Memory) {
  const { cached_input_tokens: cacheRead, cache_write_input_tokens: cacheWrite } = usage;
  const { model, provider, tier, folder, branch } = memory;
  const input = Math.max(0, usage.input_tokens - cacheRead - cacheWrite);
  const counts = { input, output: usage.output_tokens, cacheRead, cacheWrite };
  return { type: "request", at, model, provider, tier, folder, branch, ...counts } as const;
}

/** A window is named by its length, because `primary` can be the weekly one. */
function fromLimits(limits: z.infer<typeof tokenCount>["rate_limits"], at: number): UsageEvent[] {
  const { limit_id: id = "codex", primary, secondary } = limits ?? {};
  return [primary, secondary].flatMap((window) => {
    if (!window) return [];
    const hours = Math.round(window.window_minutes / 60);
    const length =
      hours === 0 ? `${window.window_minutes}m` : hours % 24 ? `${hours}h` : `${hours / 24}d`;
    const name = id === "codex" ? length : `${id} ${length}`;
    return { type: "quota", at, name, percent: window.used_percent, resetsAt: window.resets_at };
  });
}
