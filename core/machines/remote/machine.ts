import { posix } from "node:path";
import pLimit, { type LimitFunction } from "p-limit";
import {
  shellQuote,
  type Caller,
  type Command,
  type ExecResult,
  type PluginHost,
  type Mount,
  type RemoteMachine,
  type RemoteOptions,
} from "../../api/index.js";
import type { Environment, Variables } from "../../base/environment.js";
import { isInside, outsideError } from "../../base/files.js";
import { formatBytes } from "../../base/format.js";
import { LIMITS } from "../../base/limits.js";
import { Output, missingFolder } from "../local/run-alone.js";
import type { Processes } from "../local/processes.js";
import { CallChannel } from "./call-channel.js";
import type { Request } from "./channel.js";
import type { Reply } from "./protocol.js";
import { Link } from "./link.js";
import { StreamChannel } from "./stream-channel.js";

/** How many requests of each kind one machine runs at a time. */
const SLOTS = { brief: 16, other: 32, lookUps: 256 };
/** No string could hold more, and the remote shell needs a finite number. */
const MAX_OUTPUT_BYTES = 2 ** 28;
const SHELL_NAME = /^[A-Za-z_]\w*$/;

const decoder = new TextDecoder();

interface Dependencies extends Pick<PluginHost, "timeouts" | "log"> {
  environment: Environment;
  processes: Processes;
}

/** A machine that needs nothing but a POSIX shell and the standard tools. */
export function createRemoteMachine(
  { id, name = id, transport, mounts, interactive }: RemoteOptions,
  { environment, processes, timeouts, log }: Dependencies,
): RemoteMachine {
  const linger = ("connect" in transport && transport.linger) || 0;
  const hide = (secret: string) => environment.hideSecret(secret);
  const secrets = { names: environment.remoteSecretNames, hide };
  const options = { name, timeouts, linger, secrets };
  const open = () => {
    log.debug("connecting", { machine: name });
    return "connect" in transport
      ? new StreamChannel(transport, options, processes, environment)
      : new CallChannel(transport, options);
  };
  const link = new Link(open, options);
  return new ShellMachine(id, mounts, interactive, link, environment.remoteCommandChanges);
}

class ShellMachine implements RemoteMachine {
  private readonly briefSlots = pLimit(SLOTS.brief);
  private readonly otherSlots = pLimit(SLOTS.other);
  private readonly lookUpSlots = pLimit(SLOTS.lookUps);

  constructor(
    readonly id: string,
    readonly mounts: readonly Mount[] | undefined,
    readonly interactive: RemoteOptions["interactive"],
    private readonly link: Link,
    /** Applied to every command, before its own `env`. */
    private readonly env: Variables,
  ) {}

  async exec(command: Command, caller: Caller): Promise<ExecResult> {
    const { brief = false } = command;
    const maxOutput = Math.floor(
      Math.min(command.maxOutput ?? LIMITS.outputBytes, MAX_OUTPUT_BYTES),
    );
    const env = { ...this.env, ...command.env };
    const words = [maxOutput + 1, quotePath(command.cwd), ...commandWords({ ...command, env })];
    const reply = await this.request(
      brief ? this.briefSlots : this.otherSlots,
      { name: "run", words, command: { maxOutput, brief } },
      caller,
    );
    if (reply.status === "missing") throw missingFolder();

    const output = new Output({ ...command, maxOutput });
    const overflow = output.add("stdout", reply.stdout) ?? output.add("stderr", reply.stderr);
    if (overflow) throw overflow;
    if (!/^\d+$/.test(reply.status)) throw new Error("the command's output could not be read");
    const exitCode = Number(reply.status);
    return { stdout: output.text("stdout"), stderr: output.text("stderr"), exitCode };
  }

  async readFile(root: string, path: string, caller: Caller): Promise<string | undefined> {
    const top = posix.resolve("/", root);
    const full = posix.resolve(top, path);
    if (!isInside(top, full)) throw outsideError(path);
    const file = posix.join(root, posix.relative(top, full));
    const words = [quotePath(root), quotePath(file)];
    const content = await this.lookUp({ name: "read", words }, path, caller);
    if (content && content.length > LIMITS.fileBytes) {
      throw new Error(`${path}: is larger than ${formatBytes(LIMITS.fileBytes)}`);
    }
    return content && decoder.decode(content);
  }

  async resolveFolder(path: string, caller: Caller): Promise<string | undefined> {
    return (
      await this.lookUp({ name: "folder", words: [quotePath(path)] }, path, caller)
    )?.toString();
  }

  async subfolders(path: string, caller: Caller): Promise<string[]> {
    const names = await this.lookUp({ name: "subfolders", words: [quotePath(path)] }, path, caller);
    return names?.toString().split("/").slice(0, -1) ?? [];
  }

  hold(): () => void {
    return this.link.hold();
  }

  close(): Promise<void> {
    return this.link.close();
  }

  /** Undefined when there is no such file or folder. */
  private async lookUp(request: Request, path: string, caller: Caller) {
    const { status, stdout } = await this.request(this.lookUpSlots, request, caller);
    if (status === "outside") throw outsideError(path);
    if (status === "denied") throw new Error(`${path}: cannot be read; check its permissions`);
    return status === "absent" ? undefined : stdout;
  }

  private async request(slots: LimitFunction, request: Request, caller: Caller): Promise<Reply> {
    if (request.words.some((word) => String(word).includes("\0"))) {
      throw new Error("a path or command cannot hold a NUL character");
    }
    const release = this.hold();
    const start = caller.queue();
    try {
      return await slots(() => {
        start();
        caller.signal.throwIfAborted();
        return this.link.send(request, caller);
      });
    } finally {
      release();
    }
  }
}

/** A path as a shell word. One that is not absolute starts at the home folder. */
function quotePath(path: string): string {
  if (path.startsWith("/")) return shellQuote(path);
  return `"\${HOME%/}"${shellQuote(`/${path.replace(/^~($|\/)/, "")}`)}`;
}

/** The last arguments of `fm_run`: the environment, the input, the program and its arguments. */
function commandWords({ env = {}, stdin = "", program, args }: Command): string[] {
  const setup: string[] = [];
  // A shell cannot set a variable with just any name, but env can.
  const others: string[] = [];
  for (const [name, value] of Object.entries(env)) {
    const isSet = typeof value === "string";
    if (SHELL_NAME.test(name)) {
      setup.push(isSet ? `export ${name}=${shellQuote(value)}` : `unset ${name}`);
    } else if (isSet) others.push(`${name}=${value}`);
    else others.unshift("-u", name);
  }
  const input = stdin.replaceAll("\\", "\\\\").replaceAll("\0", "\\0000");
  const launcher = others.length > 0 ? ["/usr/bin/env", ...others] : [];
  return [setup.join(";"), input, ...launcher, program, ...args].map(shellQuote);
}
