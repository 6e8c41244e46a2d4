import { setMaxListeners } from "node:events";
import type { Caller, PluginHost } from "../../api/index.js";
import { UnreachableError } from "../../base/errors.js";
import { formatDuration } from "../../base/format.js";
import { timeoutError } from "../../base/promises.js";
import type { Reply } from "./protocol.js";

/** A call of one of the functions in functions.sh. */
export interface Request {
  name: "ping" | "folder" | "subfolders" | "read" | "run";
  /** Its arguments after the id, quoted for the shell. */
  words: readonly (string | number)[];
  /** For `run`, whose output and time are limited. */
  command?: { maxOutput: number; brief: boolean };
}

/** Why a channel failed. Times are those of `performance.now()`. */
export interface Failure {
  error: UnreachableError;
  at: number;
  /** How long it took to detect the failure. */
  waitedMs: number;
}

/** A way to send requests to a machine, until it fails or is closed. */
export interface Channel {
  /** Once this is set, every request is rejected at once. */
  readonly failure?: Failure;
  send(request: Request, caller: Caller): Promise<Reply>;
  close(): Promise<void>;
}

/** What every channel needs to know. */
export interface ChannelOptions {
  /** The machine's name in messages. */
  name: string;
  timeouts: PluginHost["timeouts"];
  /** The machine's variables that hold secrets. `hide` gets each value before any other reply. */
  secrets: { names: readonly string[]; hide: (secret: string) => void };
}

/** How long to wait for a silent machine, and the setting that the time follows from. */
export interface SilenceTimeout {
  ms: number;
  setting: string;
}

/** 90% of the collection timeout, which leaves time to serve stale values instead. */
export function silenceTimeout({ timeouts }: ChannelOptions): SilenceTimeout {
  return { ms: Math.ceil(0.9 * timeouts.collection), setting: "timeouts.collection" };
}

export function noAnswer({ ms, setting }: SilenceTimeout): string {
  return `no answer within ${formatDuration(ms)} (to wait longer, raise ${setting})`;
}

/** The settings that limit a command. */
export const COMMAND_SETTING = "the field's timeout or timeouts.field";

export function failureOf({ name }: ChannelOptions, cause: string, waitedMs: number): Failure {
  const error = new UnreachableError(`cannot reach ${name}: ${cause}`);
  return { error, at: performance.now(), waitedMs };
}

/** A request that waits for its reply. */
export class PendingRequest {
  readonly reply: Promise<Reply>;
  /** The timeout that the remote shell was given. */
  timeoutMs = 0;
  private resolve!: (reply: Reply) => void;
  reject!: (error: Error) => void;
  private resume?: () => void;

  /** The caller's clock is paused until {@link start}. `onAbort` is called if the caller gives up. */
  constructor(
    readonly id: number,
    readonly request: Request,
    readonly caller: Caller,
    onAbort: () => void,
  ) {
    const { signal } = caller;
    const abort = () => {
      this.reject(signal.reason as Error);
      onAbort();
    };
    // A listing has a request under way for each worktree, which is no leak.
    setMaxListeners(0, signal);
    signal.addEventListener("abort", abort);
    this.resume = caller.queue();
    this.reply = new Promise<Reply>((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    }).finally(() => {
      signal.removeEventListener("abort", abort);
      this.start();
    });
  }

  start(): void {
    this.resume?.();
    this.resume = undefined;
  }

  settle(reply: Reply): void {
    if (reply.status !== "timeout") {
      this.resolve(reply);
      return;
    }
    this.reject(timeoutError({ milliseconds: this.timeoutMs, setting: COMMAND_SETTING }));
  }
}
