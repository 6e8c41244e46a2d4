import { constants } from "node:os";
import type { Command, ExecResult } from "../../api/index.js";
import { hasCode } from "../../base/errors.js";
import { realFolder } from "../../base/files.js";
import { formatBytes } from "../../base/format.js";
import { LIMITS } from "../../base/limits.js";
import { explainSpawnError, type Processes } from "./processes.js";

/** How long to wait for output that a process outside the group may hold open. */
const DRAIN_MS = 100;

export const missingFolder = () => new Error("the workspace's folder is missing");

/** Runs a command in a process group of its own, which ends with it. */
export function runAlone(
  processes: Processes,
  command: Command,
  signal: AbortSignal,
): Promise<ExecResult> {
  return new Promise((resolve, reject) => {
    const group = processes.start(command.program, command.args, command.cwd, command.env);
    const { child } = group;
    const output = new Output(command);
    let drain: NodeJS.Timeout | undefined;

    const release = () => {
      clearTimeout(drain);
      signal.removeEventListener("abort", onAbort);
      child.stdout.destroy();
      child.stderr.destroy();
      void group.end();
    };
    const fail = (error: Error) => {
      release();
      reject(error);
    };
    const finish = () => {
      release();
      const exitCode = child.exitCode ?? 128 + constants.signals[child.signalCode ?? "SIGKILL"];
      resolve({ stdout: output.text("stdout"), stderr: output.text("stderr"), exitCode });
    };
    const onAbort = () => fail(signal.reason as Error);

    signal.addEventListener("abort", onAbort);
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream].on("data", (chunk: Buffer) => {
        const overflow = output.add(stream, chunk);
        if (overflow) fail(overflow);
      });
    }
    child.once("error", (error) => {
      if (!hasCode(error, "ENOENT", "EACCES")) fail(explainSpawnError(error));
      else if (!realFolder(command.cwd)) fail(missingFolder());
      else resolve({ stdout: "", stderr: `${command.program}: not found\n`, exitCode: 127 });
    });
    // On a busy machine the timer can fire first, so the pipes get one more turn of the loop.
    child.once("exit", () => (drain = setTimeout(() => setImmediate(finish), DRAIN_MS)));
    child.once("close", finish);
    child.stdin.end(command.stdin);
  });
}

/** Buffers what a command prints, up to its limit. */
export class Output {
  readonly stdout: Buffer[] = [];
  readonly stderr: Buffer[] = [];
  private readonly limit: number;
  private size = 0;

  constructor(command: Command) {
    this.limit = command.maxOutput ?? LIMITS.outputBytes;
  }

  /** Returns an error once the limit is exceeded. */
  add(stream: "stdout" | "stderr", chunk: Buffer): Error | undefined {
    this[stream].push(chunk);
    this.size += chunk.length;
    if (this.size <= this.limit) return undefined;
    return new Error(`printed more than ${formatBytes(this.limit)}`);
  }

  text(stream: "stdout" | "stderr"): string {
    return Buffer.concat(this[stream]).toString();
  }
}
