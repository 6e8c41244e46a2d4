import type { Awaitable, Json } from "./fields.js";
import type { ExecOptions, ExecResult } from "./machine.js";
import type { TranscriptSource } from "./transcripts.js";
import type { Status } from "./workspace.js";

/** What an agent or a hook can report. `failed` reads as `idle`, after a turn that ended in an error. */
export type ReportedStatus = "busy" | "waiting" | "idle" | "failed";

/**
 * What a turn is waiting for: the `model`, a `tool`, or a `retry` of a request that failed. A session
 * that gives none is never taken to be stuck for its silence. With `idle`, `tool` says that a command
 * still runs in the background.
 */
export type Phase = "model" | "tool" | "retry";

/** A machine's `HOME`, its `XDG_*_HOME` variables, and those that providers name. Empty ones are absent. */
export interface MachineVariables {
  /** The home folder of the user that fleetmeta runs or logs in as. */
  readonly HOME: string;
  /** Any other variable. */
  readonly [name: string]: string | undefined;
}

/** A process id, with what tells that process from a later one with the same id. */
export interface ProcessRef {
  /** The process id. */
  pid: number;
  /** Its start in clock ticks since boot: field 22 of `/proc/PID/stat`. Only Linux compares it. */
  startTicks?: string;
  /** A time at which it was running, in milliseconds since the epoch, such as when it wrote a file. */
  seenAt?: number;
  /**
   * The Linux PID namespace in which the id holds, as `/proc/self/ns/pid` names it: `pid:[NUMBER]`.
   * A process of another namespace, such as a container's, is never taken for dead.
   */
  pidNamespace?: string;
  /** The `/etc/machine-id` that goes with `pidNamespace`, for a folder that several hosts share. */
  machineId?: string;
}

/** What is known about the session of a file that was not understood. */
export interface UnreadSession {
  /** Where it works. Without this, it may be in any workspace of the machine. */
  folder?: string;
  /** Its process. Once that is known to be dead, the file casts doubt on no workspace. */
  process?: ProcessRef;
  /** Set it if the file cannot be hiding a running session. */
  harmless?: boolean;
}

/** A regular file that {@link StatusMachine.list} found. */
export interface FileEntry {
  /** Its absolute path. */
  path: string;
  /** The last part of the path. */
  name: string;
  /** Its length in bytes. */
  size: number;
  /** In milliseconds since the epoch. Another machine gives whole seconds. */
  modifiedAt: number;
  /** When it was made, likewise. 0 or absent where the file system does not record it. */
  createdAt?: number;
}

/** Which files {@link StatusMachine.list} returns. */
export interface ListFilesOptions {
  /** How many levels to look through; 1 by default, which is the folder's own files. */
  depth?: number;
  /** Patterns for a file's name, of which one must match. `*` is the only wildcard. */
  names?: readonly string[];
  /** Leaves out files that were last modified longer ago, in milliseconds. */
  maxAge?: number;
  /** Told of each folder within it that cannot be read, which then does not fail the list. */
  onUnreadable?: (folder: string, error: Error) => void;
}

/**
 * A status provider's view of one machine. Paths are absolute. The result of `sessions` is cached
 * until a file or process that it looked at changes, so there is nothing to watch by hand. On another
 * machine each call is a round trip: start independent ones together, with `Promise.all`.
 */
export interface StatusMachine {
  /** The result of {@link StatusProvider.folder} for this machine. It exists. */
  readonly folder: string;
  /** The machine's variables. */
  readonly env: MachineVariables;
  /** Whether it is the machine that fleetmeta runs on. */
  readonly local: boolean;
  /** Aborted when the call times out, or no request needs its result any more. */
  readonly signal: AbortSignal;
  /** The regular files in a folder, newest first. None when it is missing; rejects when it is unreadable. */
  list(folder: string, options?: ListFilesOptions): Promise<FileEntry[]>;
  /** A file's text, or undefined when there is none. Rejects when it is over 1 MiB. */
  readFile(path: string): Promise<string | undefined>;
  /**
   * The whole lines within a file's first `bytes`: 64 KiB by default, and 1 MiB at most. A line
   * counts once its line break is written. None when the file is missing.
   */
  head(path: string, bytes?: number): Promise<string[]>;
  /** Like `head`, for a file's last `bytes`. The lines are in the file's order. */
  tail(path: string, bytes?: number): Promise<string[]>;
  /** False only if the process is known to be gone, a zombie, or another one with the same id. */
  isRunning(process: ProcessRef): Promise<boolean>;
  /**
   * Whether a process that ran at this epoch time may be running and yet be out of sight, as from
   * inside a sandbox. Ask it before taking a session for ended because no process of its was found.
   */
  hidesProcesses(seenAt: number): Promise<boolean>;
  /**
   * Runs a program in the home folder. The result of `sessions` is then not cached, unless
   * `cacheable` says that the output holds for as long as the rest of that result.
   */
  exec(
    program: string,
    args?: readonly string[],
    options?: ExecOptions & { cacheable?: boolean },
  ): Promise<ExecResult>;
  /**
   * Expires the cached result at this epoch time, when waiting clients look again too. Call it if the
   * result depends on anything but the files and processes that were looked at.
   */
  expireAt(time: number): void;
  /**
   * Says that a file is in a format that the provider does not understand. Leave its session out,
   * so that reports decide. `fleetmeta doctor` shows the path and the reason. Each workspace that
   * the session may be running in says so in `status_detail`, and is not `safe_to_remove`, so pass
   * whatever is known about it.
   */
  notUnderstood(path: string, reason: string, session?: UnreadSession): void;
}

/** One conversation with an agent program, as its state files show it. Times are epoch milliseconds. */
export interface ObservedSession {
  /** The program's own id for it, which its hooks report too. */
  id: string;
  /** The folder that it works in at present, as an absolute path. */
  folder: string;
  /**
   * The folder that it was started in, if it has since moved its work to `folder`. It still counts
   * as running there, and its status shows there while `folder` is in no listed workspace.
   */
  startedIn?: string;
  /** The last recorded status. `offline` is for a session that is known to have ended. */
  status: "busy" | "waiting" | "idle" | "offline";
  /** When it took that status. */
  since: number;
  /** Whether its last turn ended in an error or, with `offline`, was cut short. */
  failed?: boolean;
  /** Why it failed, such as a usage limit and when that resets. By default an idle one's `lastMessage`. */
  error?: string;
  /**
   * When the agent ended its last turn with `lastMessage`. Leave it out before the first turn, and
   * after an interrupt. With `waiting`, its question has outlived the turn, and ends once it is seen.
   */
  finishedAt?: number;
  /** What its turn is waiting for. A retry is no activity, so it must not advance `activeAt`. */
  phase?: Phase;
  /**
   * The host checks this process. If it is dead, the session is `offline`, and has failed if it was
   * busy or waiting. If it cannot be seen, the session keeps its status. `seenAt` defaults to `since`.
   * A busy session that is not seen to run expires like a busy report, counted from `activeAt`.
   */
  process?: ProcessRef;
  /** In place of `process`: it may be running, but there was no way to look for its process. */
  unseen?: boolean;
  /** When it last showed any activity; `since` by default. */
  activeAt?: number;
  /**
   * How it ranks against what hooks reported for the same id. `complete`, the default, always wins.
   * `partial` is for files that miss some changes, so the later of the two wins. `correction` is
   * like `partial` for a session that hooks have reported. Any other gives no status of its own: it
   * is `unknown` while its `process` runs. Otherwise, and for any that is `offline`, only its
   * `promptedAt` counts. One that is `offline` and names a `process` is no conversation, such as a
   * spare process, so its hooks' reports do not count either.
   */
  evidence?: "complete" | "partial" | "correction";
  /** The tmux pane that it runs in, as tmux takes it after `-t`. */
  tmuxPane?: string;
  /** A shell command that resumes it. Quote its arguments with `shellQuote`. */
  resumeCommand?: string;
  /**
   * What a person typed most recently, oldest first, without machine-made prompts. The task is the
   * latest that is more than a reply such as "yes".
   */
  prompts?: readonly string[];
  /** The task when `prompts` has none, such as the session's title. */
  task?: string;
  /** When a person last prompted it. That ends an agent's own `waiting` report. */
  promptedAt?: number;
  /**
   * While it waits: the question as asked. Word a permission prompt as `Permission to run: COMMAND`
   * or `Permission to ACTION: DETAIL`. That marks it, so that a webhook gets none of its arguments.
   */
  question?: string;
  /** The agent's latest message, whole. The host looks for a question at its end, and shortens every text. */
  lastMessage?: string;
}

/** What one run of a hook means. */
export interface HookReport {
  /** Replaces the status on the hook's command line. `ended` says that the session is over. */
  status?: ReportedStatus | "ended";
  /** The same as {@link ObservedSession.id}. */
  session?: string;
  /** The program's process id, where the input has it. Otherwise see {@link StatusHooks.process}. */
  pid?: number;
  /**
   * The prompt, the {@link ObservedSession.question}, the error or the agent's last message. Omit a
   * machine-made prompt. With `idle`, a message says that the agent finished its turn, so give it
   * whole, and give none for an interrupt.
   */
  message?: string;
  /** What the turn is waiting for from now on. */
  phase?: Phase;
  /** Whether a person has just prompted the agent. */
  prompt?: boolean;
  /** Whether `message` is a stock phrase, which must not replace a question that is already open. */
  generic?: boolean;
}

/**
 * How a program's hooks are installed and read. Each hook runs the command
 * `fleetmeta report STATUS --hook --program NAME` in the session's folder, with JSON on its stdin.
 */
export interface StatusHooks {
  /** The file that `fleetmeta init hooks NAME --install` writes, as an absolute path. */
  file(env: MachineVariables): string;
  /**
   * A string is the whole of a file that belongs to fleetmeta. An object is merged into the JSON that
   * the file holds: objects key by key, and lists by appending, once every entry whose `command`
   * runs `fleetmeta report` as fleetmeta installs it has been removed.
   */
  content: string | { [key: string]: Json };
  /** More files that belong to fleetmeta, each whole, by its path from the folder of `file`. */
  extraFiles?: { [path: string]: string };
  /** What the user must still do after installing, such as approving the hooks. */
  note?: string;
  /**
   * A shell script that saves what the program tells its status line, and prints its input unchanged.
   * `--status-line` writes it to `fleetmeta/status-line.sh` beside `file`, and pipes it into the
   * `statusLine.command` of that file.
   */
  statusLine?: string;
  /** Makes this the program of `init hooks` without a name, and of hooks without `--program`. */
  default?: boolean;
  /**
   * Matches the program's command line. The hook's nearest ancestor that matches is recorded as the
   * session's process, so that its death is noticed.
   */
  process?: RegExp;
  /**
   * Interprets a hook's input. `status` is the one on its command line. Undefined records nothing, in
   * silence. Throw for input that is not understood: that shows on stderr and in `fleetmeta doctor`.
   * Leave it out if what is installed runs no hook, and writes files for `sessions` to read.
   */
  read?(input: { [key: string]: Json }, status: ReportedStatus): Awaitable<HookReport | undefined>;
}

/**
 * Finds the sessions of one agent program in its own files, on this machine and on any that
 * fleetmeta can reach. Read state files only: no credentials, and no more of a conversation than you
 * return. Never guess: for a format that you do not know, call {@link StatusMachine.notUnderstood}.
 *
 * Test a provider with `runStatusProvider` from `fleetmeta/testing`. Make the workspace's folder
 * first, because a session that is not running counts only if it was active after that.
 */
export interface StatusProvider {
  /** The variables that `folder` and `sessions` read, beyond `HOME` and `XDG_*_HOME`. */
  variables?: readonly string[];
  /** The program's own folder on a machine. Where that is missing, `sessions` is not called. */
  folder(env: MachineVariables): string;
  /**
   * Returns the program's sessions on the whole machine, each with its last recorded status. The host
   * checks their processes, assigns them to workspaces, shortens their texts, combines them with
   * reports, and drops those that ended over a day ago.
   *
   * It runs at most once for each machine and request; load heavy code inside it with
   * `await import()`. If it throws, or passes the smaller of `timeouts.field` and half of
   * `timeouts.collection`, its sessions are lost, and the machine's workspaces are `unreadable`.
   */
  sessions?(machine: StatusMachine): Awaitable<readonly ObservedSession[]>;
  /** For a program whose files do not show everything. Mark the sessions that a hook may correct as `partial`. */
  hooks?: StatusHooks;
  /** Lets other plugins read its sessions, for their usage and their history. */
  transcripts?: TranscriptSource;
}

/** One session in a workspace, from observation and reports together. */
export interface AgentSession {
  /** The name of its status provider, where that is known. */
  program?: string;
  /** The program's own id for it, where that is known. */
  id?: string;
  /** What it is doing. */
  status: Status;
  /** When it took that status, as an ISO 8601 string. */
  since: string;
  /** Whether its turn ended in an error, or its program died in mid-turn. */
  failed?: boolean;
  /** Whether it is running, and has finished a turn that nobody has seen. */
  finished?: boolean;
  /** What it waits to be told or, with `finished`, the question that its last message ends in. */
  question?: string;
  /** What its turn is waiting for, where that is known. */
  phase?: Phase;
  /** While it waits for the model or retries: its last activity, as an ISO 8601 string. */
  activeAt?: string;
  /** Whether its process is stopped, as by Ctrl-Z. */
  suspended?: boolean;
  /** The folder that it works in, where its program's files say. */
  folder?: string;
  /** The id of its process, while that is running. */
  pid?: number;
  /** The tmux pane that it runs in. */
  tmuxPane?: string;
  /** A shell command that resumes it. */
  resumeCommand?: string;
  /** The agent's latest message, as one line. */
  lastMessage?: string;
}
