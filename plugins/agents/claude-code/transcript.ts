// Reads the end of a session's transcript, for the words that go with its status.
import { parseRecords, type StatusMachine } from "fleetmeta/plugin";
import * as z from "zod";
import { isMachineMade, questionOf, toolInput } from "./wording.js";

/** Most transcripts end in a message, but some in copies of whole requests to the model. */
const TAIL_BYTES = [32 * 1024, 512 * 1024];
const WANTED = /"type":"(user|assistant|call-started|last-prompt)"/;
const PROMPT = /"(kind":"human|promptSource":"sdk|type":"last-prompt)"/;
/** These stay open while a subagent works, and so are not what a prompt is about. */
const DELEGATING_TOOLS = new Set(["Agent", "Task"]);

const block = z.object({
  type: z.string(),
  text: z.string().optional(),
  id: z.string().optional(),
  name: z.string().optional(),
  input: toolInput.optional(),
  tool_use_id: z.string().optional(),
});

const content = z.union([
  z.string().transform((text): z.infer<typeof block>[] => [{ type: "text", text }]),
  z.array(block),
]);

const record = z.discriminatedUnion("type", [
  z.object({
    type: z.enum(["user", "assistant"]),
    timestamp: z.iso.datetime().transform(Date.parse).optional().catch(undefined),
    message: z.object({ content }),
    origin: z.object({ kind: z.string() }).optional(),
    promptSource: z.string().optional(),
    isApiErrorMessage: z.boolean().optional(),
  }),
  z.object({ type: z.literal("call-started"), toolUseId: z.string() }),
  z.object({ type: z.literal("last-prompt"), lastPrompt: z.string() }),
]);

type TranscriptRecord = z.infer<typeof record>;

export interface Transcript {
  prompts: string[];
  /** Claude Code repeats this, so it is there when the prompt itself is too far back. */
  lastPrompt?: string;
  lastMessage?: string;
  endsInError: boolean;
  activeAt?: number;
  /** What the first tool call that has not started asks of the user. */
  question?: string;
}

/**
 * Undefined when the file is missing, or its end holds no record that is understood. `question` is
 * reliable only with `withQuestion`, which costs parsing every record.
 */
export async function readTranscript(machine: StatusMachine, path: string, withQuestion: boolean) {
  let records: TranscriptRecord[] = [];
  for (const bytes of TAIL_BYTES) {
    const lines = (await machine.tail(path, bytes)).filter((line) => WANTED.test(line));
    records = withQuestion ? parseRecords(lines, record) : parseLatest(lines);
    if (records.some(({ type }) => type === "assistant")) break;
  }
  return records.length > 0 ? summarize(records) : undefined;
}

/** The records from the agent's last message on, and only the prompts before it. */
function parseLatest(lines: readonly string[]): TranscriptRecord[] {
  const newestFirst: TranscriptRecord[] = [];
  let hasMessage = false;
  for (const line of lines.toReversed()) {
    if (hasMessage && !PROMPT.test(line)) continue;
    const records = parseRecords([line], record);
    newestFirst.push(...records);
    hasMessage ||= records.some(isMessage);
  }
  return newestFirst.reverse();
}

const isMessage = (entry: TranscriptRecord) =>
  entry.type === "assistant" && entry.message.content.some(({ type }) => type === "text");

function summarize(records: TranscriptRecord[]): Transcript {
  const transcript: Transcript = { prompts: [], endsInError: false };
  const openCalls = new Map<string | undefined, string | undefined>();

  for (const entry of records) {
    if ("timestamp" in entry) transcript.activeAt = entry.timestamp;
    if (entry.type === "call-started") {
      openCalls.delete(entry.toolUseId);
    } else if (entry.type === "last-prompt") {
      if (!isMachineMade(entry.lastPrompt)) transcript.lastPrompt = entry.lastPrompt;
    } else if (entry.type === "assistant") {
      transcript.endsInError = entry.isApiErrorMessage ?? false;
      for (const { type, text, id, name = "", input = {} } of entry.message.content) {
        if (type === "text") transcript.lastMessage = text;
        if (type === "tool_use" && !DELEGATING_TOOLS.has(name)) {
          openCalls.set(id, questionOf(name, input));
        }
      }
    } else if (entry.origin ? entry.origin.kind === "human" : entry.promptSource === "sdk") {
      const prompt = typedText(entry.message.content.findLast(({ text }) => text)?.text ?? "");
      if (!isMachineMade(prompt)) transcript.prompts.push(prompt);
      transcript.endsInError = false;
      openCalls.clear();
    } else {
      for (const { tool_use_id: id } of entry.message.content) openCalls.delete(id);
    }
  }
  return { ...transcript, question: [...openCalls.values()][0] };
}

/** A slash command is stored as markup. */
function typedText(text: string): string {
  const part = (tag: string) => new RegExp(`<command-${tag}>([^<]*)`).exec(text)?.[1] ?? "";
  return text.startsWith("<command-") ? `${part("name")} ${part("args")}` : text;
}
