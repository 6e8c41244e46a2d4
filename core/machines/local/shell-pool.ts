import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import { shellQuote, type Command, type ExecResult } from "../../api/index.js";
import type { VariableChanges } from "../../base/environment.js";
import { Output, missingFolder } from "./run-alone.js";
import { explainSpawnError, type ProcessGroup, type Processes } from "./processes.js";

const IDLE_MS = 30_000;
const NO_FOLDER = "---";
const SHELL_ENDED = "the shell that ran the command ended";

interface Run {
  output: Output;
  /** The exit code, as printed at the end of each stream. */
  ended: { stdout?: string; stderr?: string };
  resolve(result: ExecResult): void;
  reject(error: Error): void;
}

const keys = new WeakMap<VariableChanges, string>();

/** A key that equal environments share. It is cached for a frozen one, which cannot change. */
function keyOf(env: VariableChanges): string {
  const key = keys.get(env) ?? JSON.stringify(Object.entries(env));
  if (Object.isFrozen(env)) keys.set(env, key);
  return key;
}

/** A long-lived `sh` that runs one command at a time, and marks the end of each on both streams. */
class Shell {
  alive = true;
  private readonly marker = randomUUID();
  private readonly idle = setTimeout(() => this.run ?? this.close(), IDLE_MS).unref();
  private run?: Run;

  constructor(
    readonly key: string,
    private readonly group: ProcessGroup,
  ) {
    const { child } = group;
    child.stdout.on("data", (chunk: Buffer) => this.receive("stdout", chunk));
    child.stderr.on("data", (chunk: Buffer) => this.receive("stderr", chunk));
    child.once("error", (error) => this.close(explainSpawnError(error)));
    child.once("exit", () => {
      this.alive = false;
      // The shell's last output may be read a turn after its exit is reported.
      setImmediate(() => this.close(this.exitError()));
    });
    // An idle shell must not keep the program alive; it exits when its input closes.
    for (const pipe of [child.stdin, child.stdout, child.stderr]) (pipe as Socket).unref();
  }

  async exec(command: Command, signal: AbortSignal): Promise<ExecResult> {
    const { child } = this.group;
    const words = [command.program, ...command.args].map(shellQuote).join(" ");
    const mark = `printf '${this.marker}%3s' $code`;
    const onAbort = () => this.close(signal.reason as Error);
    signal.addEventListener("abort", onAbort);
    child.ref();
    try {
      return await new Promise((resolve, reject) => {
        this.run = { output: new Output(command), ended: {}, resolve, reject };
        child.stdin.write(
          `if cd ${shellQuote(command.cwd)}; then ${words} </dev/null; code=$?; cd /; ` +
            `else code=${NO_FOLDER}; fi; ${mark} >&2; ${mark}\n`,
        );
      });
    } finally {
      signal.removeEventListener("abort", onAbort);
      child.unref();
      this.run = undefined;
      if (this.alive) this.idle.refresh();
    }
  }

  close(reason = new Error(SHELL_ENDED)): void {
    this.alive = false;
    clearTimeout(this.idle);
    this.run?.reject(reason);
    this.run = undefined;
    void this.group.end();
  }

  /** Includes the shell's last line on stderr, such as "Cannot fork". */
  private exitError(): Error {
    const cause = this.run?.output.text("stderr").trim().split("\n").at(-1);
    return new Error(cause ? `${SHELL_ENDED}: ${cause}` : SHELL_ENDED);
  }

  private receive(stream: "stdout" | "stderr", chunk: Buffer): void {
    const { run } = this;
    if (!run) return;
    const overflow = run.output.add(stream, chunk);
    if (overflow) {
      this.close(overflow);
      return;
    }

    const length = this.marker.length + 3;
    const recent =
      chunk.length >= length ? chunk : Buffer.concat(run.output[stream].slice(-length));
    const tail = recent.toString("latin1", Math.max(0, recent.length - length));
    if (tail.length === length && tail.startsWith(this.marker)) run.ended[stream] = tail.slice(-3);
    if (run.ended.stdout === undefined || run.ended.stderr === undefined) return;

    if (run.ended.stdout === NO_FOLDER) {
      run.reject(missingFolder());
      return;
    }
    run.resolve({
      stdout: run.output.text("stdout").slice(0, -length),
      stderr: run.output.text("stderr").slice(0, -length),
      exitCode: Number(run.ended.stdout),
    });
  }
}

/**
 * Runs brief commands through shells that stay open. Forking Node blocks its event loop for
 * milliseconds, and longer the more memory it holds; forking a small shell costs it nothing.
 */
export class ShellPool {
  private idle: Shell[] = [];

  constructor(
    private readonly processes: Processes,
    private readonly size: number,
  ) {}

  async exec(command: Command, signal: AbortSignal): Promise<ExecResult> {
    const shell = this.take(command);
    try {
      return await shell.exec(command, signal);
    } finally {
      if (shell.alive) this.idle.push(shell);
      if (this.idle.length > 2 * this.size) this.idle.shift()?.close();
    }
  }

  /** A shell is started with its commands' environment, so only commands with equal ones share it. */
  private take({ env }: Command): Shell {
    const key = env ? keyOf(env) : "";
    this.idle = this.idle.filter((shell) => shell.alive);
    const index = this.idle.findLastIndex((shell) => shell.key === key);
    const [shell] = index < 0 ? [] : this.idle.splice(index, 1);
    return shell ?? new Shell(key, this.processes.start("/bin/sh", [], "/", env));
  }
}
