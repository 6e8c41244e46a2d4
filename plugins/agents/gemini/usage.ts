// What Gemini CLI's sessions have used. A reply is written again whenever one of its calls changes.
import type { StatusMachine, TranscriptFile, UsageEvent } from "fleetmeta/plugin";
import * as z from "zod";
import { optionalString, timestamp } from "../shared/schemas.js";
import { count, recordWith } from "../shared/usage.js";

/** No record has it, but it is the same for every Gemini model. */
const WINDOW = 1_048_576;

/** A chat is in tmp/PROJECT/chats, and a subagent's one level deeper. Neither names its folder. */
export async function listTranscripts(machine: StatusMachine): Promise<TranscriptFile[]> {
  const options = { depth: 4, names: ["*.jsonl", ".project_root"] };
  const files = await machine.list(`${machine.folder}/tmp`, options);
  const projects = files.filter(({ name }) => name === ".project_root");
  const found = projects.map(async ({ path, name }) => {
    const chats = `${path.slice(0, -name.length)}chats/`;
    const folder = (await machine.readFile(path))?.trim();
    return files.filter((it) => it.path.startsWith(chats)).map((chat) => ({ ...chat, folder }));
  });
  return (await Promise.all(found)).flat();
}

const reply = z.object({
  id: z.string(),
  timestamp,
  model: optionalString,
  tokens: z.object({ input: count, output: count, cached: count, thoughts: count, tool: count }),
});

export function usageOf(line: Buffer, memory: { isSubagent?: boolean }): UsageEvent[] {
  const record = recordWith(line, '"tokens"', '"subagent"') as
    { kind?: string; type?: string; tokens?: object | null } | undefined;
  if (record?.kind === "subagent") memory.isSubagent = true;
  if (record?.type !== "gemini" || !record.tokens) return [];

  const { id, timestamp: at, model, tokens } = reply.parse(record);
  const request: UsageEvent = {
    ...{ type: "request", at, id, model },
    input: Math.max(0, tokens.input - tokens.cached) + tokens.tool,
    output: tokens.output + tokens.thoughts,
    cacheRead: tokens.cached,
    cacheWrite: 0,
  };
  if (memory.isSubagent) return [request];
  const window = model?.startsWith("gemini-") ? WINDOW : undefined;
  return [request, { type: "context", at, model, tokens: tokens.input, window }];
}
