// What Gemini CLI's sessions have used. A reply is written again whenever one of its calls changes.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { StatusMachine, TranscriptFile, UsageEvent } from "fleetmeta/plugin";
import * as z from "zod";
import { optionalString, timestamp } from "../shared/schemas.js";
import { count, recordWith } from "../shared/usage.js";

/** No record has it, but it is the same for every Gemini model. */
const WINDOW = 1_048_576;

/** A chat is in tmp/PROJECT/chats, and a subagent's one level deeper. Neither names its folder. */
export async function listTranscripts(machine: StatusMachine): Promise<TranscriptFile[]> {
  const top = `${machine.folder}/tmp`;
  const files = await machine.list(top, {
    depth: 4,
    names: ["*.jsonl", "*.json", ".project_root"],
  });
  const partsOf = (path: string) => path.slice(top.length + 1).split("/");
  const folders = new Map<string | undefined, string>();
  const roots = files.filter(({ path }) => partsOf(path)[1] === ".project_root");
  await Promise.all(
    roots.map(async ({ path }) => {
      const folder = (await machine.readFile(path))?.trim();
      if (!folder) return;
      folders.set(partsOf(path)[0], folder);
      // Older versions named a project by this hash.
      folders.set(createHash("sha256").update(folder).digest("hex"), folder);
    }),
  );
  return files
    .filter(({ path }) => partsOf(path)[1] === "chats")
    .map((chat) => ({
      ...chat,
      folder: folders.get(partsOf(chat.path)[0]),
      ...(chat.name.endsWith(".json") && { lines: () => readOldChat(chat.path, machine.local) }),
    }));
}

const oldChat = z.object({ kind: optionalString, messages: z.array(z.unknown()) });

/** Older versions kept a chat as one document, whose messages are like today's lines. */
async function readOldChat(path: string, isLocal: boolean): Promise<string[]> {
  if (!isLocal) throw new Error("a chat in the older format cannot be read on another machine");
  const text = await readFile(path, "utf8");
  try {
    const { kind, messages } = oldChat.parse(JSON.parse(text.trim()));
    return [{ kind }, ...messages].map((record) => JSON.stringify(record));
  } catch {
    // The parser's own message would quote the conversation.
    throw new Error("it is damaged, or not a chat");
  }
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
