import type { Awaitable, Json } from "./fields.js";
import type { FileEntry, StatusMachine } from "./status.js";

/** A call of a tool that the model has asked for. */
export interface ToolRequest {
  /** The program's id for the call. */
  id: string | undefined;
  /** The shell command, if that is what it runs. */
  command?: string;
  /** What it asks of the user, if it stops to ask. */
  question?: string;
  /** Whether it is of a kind that usually stops to ask (true) or never does (false). */
  asks?: boolean;
}

/** What happened in a session, in the same terms for every agent program. */
export type TranscriptEvent = {
  /** In milliseconds since the epoch. Absent where the record has no time. */
  at?: number;
} & (
  | /** A person typed this. A machine-made prompt is no `prompt`. */ {
      type: "prompt";
      text: string;
    }
    /** The program repeats what the session is about. */
  | { type: "task"; text: string }
  /** The agent said this, which may be nothing. */
  | { type: "message"; text: string }
  /** A turn begins or goes on. */
  | { type: "turn-start" }
  /** The program asks the model. Several in a row are retries. */
  | { type: "attempt" }
  /** The turn is over. It was interrupted, unless a `reply-end` has just finished it. */
  | { type: "turn-end" }
  /** One reply of the model is complete. That ends the turn if it ended in a `message`. */
  | { type: "reply-end" }
  /** The turn ended in this error, which may be that a usage limit is reached. */
  | { type: "error"; text?: string; limited?: boolean }
  /** A usage limit is used up until this time, in milliseconds since the epoch. */
  | { type: "limit"; resetsAt: number }
  /** The program has closed the session. */
  | { type: "exit" }
  | ({ type: "tool-request" } & ToolRequest)
  /** A call was allowed and runs, or is over. Not every program records the start. */
  | { type: "tool-start" | "tool-end"; id: string | undefined }
  /**
   * The agent waits for a person, until the `tool-end` or `answer` with this id. One that is
   * `lasting` stays open when the turn is finished, until any `answer` or `prompt`.
   */
  | { type: "question"; id: string | undefined; text?: string; lasting?: boolean }
  | { type: "answer"; id: string | undefined }
  /** What holds from here on: where it works, the program's word for when it asks for permission, and whether it is a subagent. */
  | { type: "settings"; folder?: string; approvalPolicy?: string; subagent?: boolean }
  /** A record that changes the status in a way that the reader does not know. */
  | { type: "unknown" }
);

/** The tokens of one request to a model. No token is in two of the first four counts. */
export interface ModelRequest {
  /**
   * The same in every record and copy of the request, in whichever file, and in no other request of
   * the program. The record with the most output counts.
   */
  id: string;
  /** What it is a part of, such as a reply or a turn; see `secondary`. */
  group?: string;
  /** For what may repeat another record under a new `id`: it counts only if all of its `group` is secondary. */
  secondary?: boolean;
  /** How many requests it is the sum of; 1 by default. */
  requests?: number;
  /** Input that was neither read from the cache nor written to it. */
  input: number;
  /** Output, with reasoning. */
  output: number;
  /** Input that was read from the cache. */
  cacheRead: number;
  /** Input that was written to the cache. */
  cacheWrite: number;
  /** The part of `cacheWrite` that is kept for an hour, which costs more. */
  cacheWriteHour?: number;
  /** The model's id, as the program records it. */
  model?: string;
  /** Who served it, such as `anthropic`. By default the model's maker. */
  provider?: string;
  /** A tier of service that changes the price, such as `priority` or `fast`. */
  tier?: string;
  /** The session's working folder; by default {@link TranscriptFile.folder}. */
  folder?: string;
  /** The branch that the program recorded there. */
  branch?: string;
}

/** What a session has used. It holds no text of the conversation. */
export type UsageEvent = {
  /** In milliseconds since the epoch. */
  at: number;
} & (
  | ({ type: "request" } & ModelRequest)
  /**
   * How full the context of a main session is, never a subagent's, and its size where that is
   * recorded. Another file of the same `session` may give the `window` alone.
   */
  | { type: "context"; model?: string; tokens?: number; window?: number; folder?: string }
  /** A main session's conversation was summarised, so the last `context` no longer holds. */
  | { type: "compaction" }
  /** The model has replied, and only a later `request` of the file will say with how many tokens. */
  | { type: "unrecorded"; folder?: string }
  /** How much of one of the account's limits, such as `5h`, is used until it resets at an epoch time. */
  | { type: "quota"; name: string; percent: number; resetsAt: number }
);

/** Understands the lines of one agent program's transcripts. */
export interface TranscriptReader {
  /**
   * What happened in one line; nothing for a line that is damaged or of no interest. It keeps no
   * state, so reading can begin at any line.
   */
  eventsOf: (line: string) => TranscriptEvent[];
  /**
   * Matches within the first 512 bytes of the bulky lines that no history needs, such as a tool's
   * output. They are then not decoded.
   */
  bulk?: RegExp;
  /**
   * What one line says was used. It gets every line of a file in order, as bytes that hold only for
   * the call, and should decode no more than it needs. Throw for a damaged line. `memory` is for what
   * later lines of the file need, such as the model. It is stored, so keep no conversation in it.
   */
  usageOf?(line: Uint8Array, memory: Record<string, Json | undefined>): UsageEvent[];
}

/** A file of one record to a line, in which an agent program keeps a session. */
export interface TranscriptFile extends FileEntry {
  /** The {@link ObservedSession.id} of its session, where the path shows it. A subagent has none. */
  session?: string;
  /**
   * The shell command that resumes its session. Give it only if the provider lists every running
   * session, since one that is not listed then counts as ended.
   */
  resumeCommand?: string;
  /** The session's working folder, for a program whose records do not name it. */
  folder?: string;
  /**
   * For what is no such file, like a database: gives all its lines, or rejects with why they cannot
   * be had. `size` or `modifiedAt` must change when they do.
   */
  lines?: () => Awaitable<readonly string[]>;
}

/** Where an agent program keeps its transcripts, and how to read them. */
export interface TranscriptSource {
  /** Every transcript on the machine, those of ended sessions and of subagents included. */
  list(machine: StatusMachine): Awaitable<readonly TranscriptFile[]>;
  /** Called when a transcript is first read, so load the reader in here with `import()`. */
  reader(): Awaitable<TranscriptReader>;
}

/** How far a transcript has been read. It is plain data, to be stored and given back. */
export interface TranscriptPosition {
  /** The bytes of the whole lines that were read. */
  offset: number;
  /** Of the bytes just before `offset`, by which a replaced file is recognised. */
  checksum: string;
  /** See {@link TranscriptReader.usageOf}. */
  memory: Record<string, Json | undefined>;
}

/** The result of {@link Transcript.usage}. */
export interface UsageReading {
  /** In the file's order. */
  events: UsageEvent[];
  /** Whether they follow the given position. Otherwise they are from the file's start. */
  continued: boolean;
  /** How many of the lines that were read are damaged. */
  damaged: number;
  /** Whether it reached the file's end. A large file takes several readings, to save memory. */
  done: boolean;
  /** Where to go on. */
  position: TranscriptPosition;
}

/**
 * A transcript on a workspace's machine; see {@link Workspace.transcripts}. Reading ends at `size`,
 * leaves an unfinished last line for later, and rejects when the file cannot be read.
 */
export interface Transcript extends Omit<TranscriptFile, "lines"> {
  /** The name of its status provider. */
  program: string;
  /**
   * The events of the lines that begin at or after a byte offset; by default of all. They hold the
   * conversation's own words, so keep no more of them than you need.
   * `skipBulk` leaves out the lines that match {@link TranscriptReader.bulk}.
   */
  events(offset?: number, options?: { skipBulk?: boolean }): Promise<TranscriptEvent[]>;
  /** What was used since an earlier reading's position, or else from the file's start. */
  usage(since?: TranscriptPosition): Promise<UsageReading>;
}
