// Reads a thread's log, which Codex calls a rollout. It shows everything but a permission prompt.
import { parseRecords, type StatusMachine } from "fleetmeta/plugin";
import * as z from "zod";
import { QUESTION_TOOL, questionOf, toolInput } from "./wording.js";

/** The first record holds the whole system prompt. */
const HEAD_BYTES = 128 * 1024;
const TAIL_BYTES = [64 * 1024, 1024 * 1024];

const optionalString = z.string().optional().catch(undefined);

const firstRecord = z.object({
  type: z.literal("session_meta"),
  payload: z.object({ cwd: z.string().startsWith("/"), thread_source: optionalString }),
});

const item = z.object({
  type: z.string(),
  content: z.array(z.object({ text: optionalString })).optional(),
});

const record = z.object({
  type: z.string(),
  timestamp: z.iso.datetime().transform(Date.parse),
  payload: z.object({
    type: optionalString,
    cwd: z.string().startsWith("/").optional().catch(undefined),
    item: item.optional().catch(undefined),
    error: z.object({ message: optionalString }).nullish().catch({}),
    call_id: optionalString,
    name: optionalString,
    arguments: optionalString,
  }),
});

const serviceError = z.object({ error: z.object({ message: z.string() }) });

type RolloutRecord = z.infer<typeof record>;

/** A tool call that has no result yet. */
export interface OpenCall {
  at: number;
  /** What it asks, if it has stopped to ask. */
  question?: string;
  /** `maybe` is for a command that wants to leave the sandbox, and may already be approved. */
  waits: "yes" | "maybe" | "no";
}

export interface Rollout {
  folder: string;
  isSubagent: boolean;
  status: "busy" | "idle";
  since: number;
  activeAt: number;
  failed: boolean;
  prompts: string[];
  promptedAt?: number;
  lastMessage?: string;
  openCalls: OpenCall[];
}

/** Undefined when the file is not in a known format, or its end shows no status. */
export async function readRollout(machine: StatusMachine, path: string) {
  const head = (await machine.head(path, HEAD_BYTES)).slice(0, 8);
  const [first] = parseRecords(head.slice(0, 1), firstRecord);
  if (!first) return undefined;
  const { cwd: folder, thread_source: source = "user" } = first.payload;

  let records: RolloutRecord[] = [];
  for (const bytes of TAIL_BYTES) {
    records = parseRecords(await machine.tail(path, bytes), record);
    if (records.some(isTurnEvent)) break;
  }
  // In a very long turn the start is out of reach. The first turn's shows that turns are marked.
  const marksTurns = parseRecords(head.slice(1), record).some(startsTurn);
  const turn = records.findLast(isTurnEvent) ?? (marksTurns ? records.find(isItem) : undefined);
  const status = turn && statusAfter(turn);
  if (!turn || !status) return undefined;

  const current = records.slice(records.indexOf(turn));
  const prompts = messages(records, "UserMessage");
  const { error } = turn.payload;
  return {
    folder: records.findLast(({ type }) => type === "turn_context")?.payload.cwd ?? folder,
    isSubagent: source !== "user",
    status,
    since: turn.timestamp,
    activeAt: current.at(-1)?.timestamp ?? turn.timestamp,
    failed: Boolean(error),
    prompts: prompts.map(({ text }) => text),
    promptedAt: prompts.at(-1)?.at,
    lastMessage: error ? unwrap(error.message) : messages(records, "AgentMessage").at(-1)?.text,
    openCalls: status === "busy" ? openCalls(current) : [],
  } satisfies Rollout;
}

const isItem = ({ type }: RolloutRecord) => type === "response_item";
const startsTurn = ({ payload }: RolloutRecord) => payload.type === "task_started";
const isTurnEvent = ({ type, payload }: RolloutRecord) =>
  type === "event_msg" && /^(task_|turn_(?!diff))/.test(payload.type ?? "");

function statusAfter(turn: RolloutRecord): Rollout["status"] | undefined {
  if (startsTurn(turn) || isItem(turn)) return "busy";
  return ["task_complete", "turn_aborted"].includes(turn.payload.type ?? "") ? "idle" : undefined;
}

function messages(records: RolloutRecord[], type: string) {
  return records.flatMap(({ timestamp: at, payload: { item } }) =>
    item?.type === type ? { at, text: item.content?.map(({ text }) => text).join(" ") ?? "" } : [],
  );
}

/** The message is often the model service's whole JSON response. */
const unwrap = (message = "") => parseRecords([message], serviceError)[0]?.error.message ?? message;

function openCalls(records: RolloutRecord[]): OpenCall[] {
  const calls = new Map<string | undefined, OpenCall>();
  for (const { timestamp: at, payload } of records.filter(isItem)) {
    const { type, call_id: id, name } = payload;
    if (type?.endsWith("_output")) calls.delete(id);
    else if (type?.endsWith("_call") && name) {
      const [input = {}] = parseRecords([payload.arguments ?? ""], toolInput);
      const escalates = (input.sandbox_permissions ?? "use_default") !== "use_default";
      const waits = name === QUESTION_TOOL ? "yes" : escalates ? "maybe" : "no";
      calls.set(id, { at, waits, question: questionOf(name, input) });
    }
  }
  return [...calls.values()];
}
