// The state that a transcript's events give.
import type {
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
  /** The question that has been open the longest. */
  question?: string;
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

function stateAfter(events: readonly TranscriptEvent[]): TranscriptState {
  const state: TranscriptState = { failed: false, requests: [], prompts: [] };
  const questions = new Map<string | undefined, { question?: string; since?: number }>();
  let endsInMessage = false;

  const become = (status: TranscriptState["status"], since?: number, failed = false) => {
    Object.assign(state, { status, since, failed });
    if (status === "busy") return;
    questions.clear();
    state.requests = [];
  };

  for (const event of events) {
    const { at } = event;
    state.since ??= at;
    // A program may record its settings between turns, when nothing has happened.
    if (event.type !== "settings") state.activeAt = at ?? state.activeAt;
    switch (event.type) {
      case "prompt":
        state.prompts.push(event.text);
        state.promptedAt = at;
        state.requests = [];
        break;
      case "task":
        state.task = event.text;
        break;
      case "message":
        state.lastMessage = event.text || state.lastMessage;
        endsInMessage = true;
        break;
      case "turn-start":
        if (state.status !== "busy") become("busy", at);
        endsInMessage = false;
        break;
      case "reply-end":
        if (endsInMessage) Object.assign(state, { status: "idle", since: at });
        break;
      case "turn-end":
        become("idle", at);
        break;
      case "error":
        state.lastMessage = event.text;
        become("idle", at, true);
        break;
      case "exit":
        become("offline", at, state.failed);
        break;
      case "unknown":
        become("unknown", at);
        break;
      case "tool-request":
        state.requests = [...state.requests.filter(({ id }) => id !== event.id), event];
        endsInMessage = false;
        break;
      case "question":
        questions.set(event.id, { question: event.text, since: at });
        break;
      case "tool-start":
      case "tool-end":
      case "answer":
        state.requests = state.requests.filter(({ id }) => id !== event.id);
        if (event.type !== "tool-start" && questions.delete(event.id) && state.status)
          become("busy", at);
        break;
      case "settings":
        if (event.folder) state.folder = { path: event.folder, at };
        state.approvalPolicy = event.approvalPolicy ?? state.approvalPolicy;
        break;
    }
  }
  const [open] = questions.values();
  return open ? { ...state, ...open, status: "waiting" } : state;
}
