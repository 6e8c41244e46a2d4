// The state that a transcript's events give.
import type {
  ObservedSession,
  Phase,
  StatusMachine,
  ToolRequest,
  TranscriptEvent,
  TranscriptReader,
} from "fleetmeta/plugin";

/** Where a session stands after some events. Times are in milliseconds since the epoch. */
export interface TranscriptState {
  /** Absent when no event marks a turn or a question. */
  status?: "busy" | "waiting" | "idle" | "offline" | "unknown";
  /** When it took that status, or else the time of the first event. */
  since?: number;
  /** The time of the latest event. */
  activeAt?: number;
  /** Whether its last turn ended in an error. */
  failed: boolean;
  /** When the usage limit resets that it failed at. */
  resetsAt?: number;
  /** The time of the message with which the agent finished its last turn. */
  finishedAt?: number;
  /** The ids of this turn's calls that have not ended. */
  openCalls: Set<string | undefined>;
  /**
   * Whether a call is open, or the model has been asked about its result. An exit leaves this set.
   * A prompt alone does not set it, since programs record nothing when one is withdrawn.
   */
  isAtWork: boolean;
  /** The times of the requests to the model since anything else happened. */
  attempts: number[];
  /** The question that has been open the longest. */
  question?: string;
  /** Whether that question holds up no call. */
  isLasting?: boolean;
  /** The calls of this turn that are not known to have started, oldest first. */
  requests: (ToolRequest & { at?: number })[];
  /** What a person typed, oldest first. */
  prompts: string[];
  /** When a person last typed one. */
  promptedAt?: number;
  /** The latest `task` event's text. */
  task?: string;
  /** The agent's latest message, or the error. */
  lastMessage?: string;
  /** The folder of the latest `settings` event that names one, with that event's time. */
  folder?: { path: string; at?: number };
  /** From the latest `settings` event that names one. */
  approvalPolicy?: string;
}

interface ReadOptions {
  /** How many of the file's last bytes to read: the first, and each next until the state `isEnough`. */
  sizes: readonly number[];
  isEnough?: (state: TranscriptState) => boolean;
  /** Picks the lines that are worth parsing. */
  select?: (lines: string[]) => string[];
}

/** Works out where a session stands from the end of its transcript. */
export async function readTranscript(
  machine: StatusMachine,
  path: string,
  reader: TranscriptReader["eventsOf"],
  { sizes, isEnough, select = (lines) => lines }: ReadOptions,
): Promise<TranscriptState> {
  let state = stateAfter([]);
  for (const bytes of sizes) {
    state = stateAfter(select(await machine.tail(path, bytes)).flatMap((line) => reader(line)));
    if (isEnough?.(state)) break;
  }
  return state;
}

/** How long after a retry the next may come, beyond twice the last pause. */
const RETRY_SLACK_MS = 10_000;

/** What a transcript says about how a turn is going, or how it ended. */
export function progressOf(
  machine: StatusMachine,
  state: Omit<TranscriptState, "folder">,
): Pick<ObservedSession, "phase" | "finishedAt" | "error" | "lastMessage"> {
  const { status, failed, finishedAt, lastMessage, resetsAt, openCalls, attempts } = state;
  if (failed) return { lastMessage, error: resetsAt ? describeLimit(resetsAt) : lastMessage };
  if (status !== "busy") return { lastMessage, finishedAt };
  return { lastMessage, phase: openCalls.size > 0 ? "tool" : phaseAfter(machine, attempts) };
}

/** Nothing records that a request to the model is being answered, but then no other follows it. */
export function phaseAfter(machine: StatusMachine, attempts: readonly number[]): Phase {
  const [previous = 0, last] = attempts.slice(-2);
  const nextBy = last === undefined ? 0 : last + 2 * (last - previous) + RETRY_SLACK_MS;
  if (nextBy <= Date.now()) return "model";
  machine.expireAt(nextBy);
  return "retry";
}

/** For a session that ended in mid-turn, as when its terminal was closed or its connection lost. */
export const cutShort = ({ activeAt = 0, lastMessage }: TranscriptState) =>
  ({ since: activeAt, failed: true, error: "it exited in mid-turn", lastMessage }) as const;

function describeLimit(resetsAt: number): string {
  const day = new Date(resetsAt).toLocaleDateString("sv");
  const style = { hour: "2-digit", minute: "2-digit", timeZoneName: "short" } as const;
  return `usage limit reached; it resets on ${day} at ${new Date(resetsAt).toLocaleTimeString("en-GB", style)}`;
}

function stateAfter(events: readonly TranscriptEvent[]): TranscriptState {
  const state: TranscriptState = {
    failed: false,
    isAtWork: false,
    requests: [],
    prompts: [],
    openCalls: new Set(),
    attempts: [],
  };
  const questions = new Map<string | undefined, { question?: string; since?: number }>();
  let lasting: { question?: string; since?: number } | undefined;
  let resetsAt: number | undefined;
  let closing: { at?: number; text: string } | undefined;
  /** What has become of the latest result of a call. */
  let result: "recorded" | "sent" | undefined;
  const isAtWork = () => state.openCalls.size + questions.size > 0 || result === "sent";

  const become = (status: TranscriptState["status"], since?: number, failed = false) => {
    Object.assign(state, { status, since, failed });
    if (status !== "idle" || failed) state.finishedAt = undefined;
    closing = undefined;
    if (status === "busy") return;
    if (state.finishedAt === undefined) lasting = undefined;
    resetsAt = result = undefined;
    state.openCalls.clear();
    questions.clear();
    state.requests = [];
  };

  for (const event of events) {
    const { at } = event;
    state.since ??= at;
    // A program may record its settings between turns, when nothing has happened.
    if (at !== undefined && event.type !== "settings" && event.type !== "attempt") {
      Object.assign(state, { activeAt: at, attempts: [] });
    }
    switch (event.type) {
      case "prompt":
        state.prompts.push(event.text);
        state.promptedAt = at;
        state.requests = [];
        state.openCalls.clear();
        lasting = result = undefined;
        break;
      case "limit":
        resetsAt = event.resetsAt;
        break;
      case "attempt":
        // Nothing else marks a turn that the program began by itself.
        if (state.status === "idle") become("busy", at);
        if (at !== undefined) state.attempts.push(at);
        result &&= "sent";
        break;
      case "task":
        state.task = event.text;
        break;
      case "message":
        state.lastMessage = event.text || state.lastMessage;
        closing = event;
        break;
      case "turn-start":
        if (state.status !== "busy") become("busy", at);
        closing = undefined;
        result &&= "sent";
        break;
      case "reply-end":
        if (closing) Object.assign(state, { status: "idle", since: at });
        state.finishedAt = closing?.text ? closing.at : (state.finishedAt ?? lasting?.since);
        break;
      case "turn-end":
        become("idle", at);
        break;
      case "error":
        Object.assign(state, {
          lastMessage: event.text,
          resetsAt: event.limited ? resetsAt : undefined,
        });
        become("idle", at, true);
        break;
      case "exit":
        state.isAtWork = state.status === "busy" && isAtWork();
        // A failure is known by its time, and one that was seen must not become a new one.
        become("offline", state.failed ? state.since : at, state.failed);
        break;
      case "unknown":
        become("unknown", at);
        break;
      case "tool-request":
        state.requests = [...state.requests.filter(({ id }) => id !== event.id), event];
        closing = undefined;
        state.openCalls.add(event.id);
        break;
      case "question":
        if (event.lasting) lasting ??= { question: event.text, since: at };
        else questions.set(event.id, { question: event.text, since: at });
        break;
      case "tool-start":
      case "tool-end":
      case "answer":
        state.requests = state.requests.filter(({ id }) => id !== event.id);
        if (event.type === "answer") lasting = undefined;
        if (event.type === "tool-start") state.openCalls.add(event.id);
        if (event.type === "tool-end") state.openCalls.delete(event.id);
        if (event.type === "tool-end") result = "recorded";
        if (event.type !== "tool-start" && questions.delete(event.id) && state.status)
          become("busy", at);
        break;
      case "settings":
        if (event.folder) state.folder = { path: event.folder, at };
        state.approvalPolicy = event.approvalPolicy ?? state.approvalPolicy;
        break;
    }
  }
  if (state.status !== "offline") state.isAtWork = state.status === "busy" && isAtWork();
  const [open] = questions.values();
  if (open) return { ...state, ...open, status: "waiting" };
  return lasting ? { ...state, ...lasting, status: "waiting", isLasting: true } : state;
}
