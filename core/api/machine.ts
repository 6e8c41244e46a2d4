/** How to run a program. */
export interface ExecOptions {
  /** Variables to add; undefined removes one. */
  env?: Readonly<Record<string, string | undefined>>;
  /** The program's whole input. By default it has none. */
  stdin?: string;
  /** The most bytes of output to accept; 1 MiB by default. */
  maxOutput?: number;
  /**
   * Promises that the program is brief and leaves no process behind. It may then run in a shell
   * that is already open, which costs far less than starting a process group.
   */
  brief?: boolean;
}

/** How a program ended. One ended by a signal has 128 plus the signal's number. */
export interface ExecResult {
  stdout: string;
  stderr: string;
  exitCode: number;
}

/** A program to run on a machine. */
export interface Command extends ExecOptions {
  /** An absolute folder, or `~`. */
  cwd: string;
  program: string;
  args: readonly string[];
}

/** Whoever waits for a machine's answer. */
export interface Caller {
  /** When aborted, end the work and everything that it started. */
  readonly signal: AbortSignal;
  /** Stops the caller's clock while it waits for a turn. Call the result when the turn comes. */
  queue(): () => void;
  /** The milliseconds left on the caller's clock, for a machine that must set a limit in advance. */
  timeLeft?(): number;
}

/** Where workspaces live. Every method rejects when the machine cannot be reached. */
export interface Machine {
  /** The same for all workspaces that share a file system. */
  readonly id: string;
  /** Rejects when the folder is missing or the output passes its limit. */
  exec(command: Command, caller: Caller): Promise<ExecResult>;
  /**
   * Undefined when there is no regular file at the path. Rejects when the path or a link leads
   * outside `root`, or the file is over 1 MiB.
   */
  readFile(root: string, path: string, caller: Caller): Promise<string | undefined>;
  /** The real path of a folder, with a leading `~` expanded. Undefined when there is no such folder. */
  resolveFolder(path: string, caller: Caller): Promise<string | undefined>;
  /** The names of a folder's subfolders, links to folders included. None when it is missing. */
  subfolders(path: string, caller: Caller): Promise<string[]>;
  /** Called as a collection starts; its result is called as that collection ends. */
  hold?(): () => void;
}

/** A machine reached through a POSIX shell; see {@link PluginHost.remoteMachine}. */
export interface RemoteMachine extends Machine {
  /** Ends the connection and whatever still runs over it. */
  close(): Promise<void>;
}

/** A connection that stays open and carries many commands at once. */
export interface StreamTransport {
  /**
   * The local program that runs `remoteCommand` on the far side, with its input and output joined.
   * If it ends, the last lines that it printed are given as the cause.
   */
  connect(remoteCommand: string): {
    program: string;
    args: readonly string[];
    /** Variables to add. The program inherits no fleetmeta, Coder or GitHub token. */
    env?: Readonly<Record<string, string | undefined>>;
    /** The local folder to run it in. */
    cwd?: string;
  };
  /** How long to stay connected after the last collection ends, in milliseconds; 0 by default. */
  linger?: number;
}

/** One call for each script, with no input, and with both output streams merged. */
export interface CallTransport {
  /**
   * Runs the command in the far side's shell and gives all that it printed. `timeout` is how many
   * milliseconds it may need there. A rejection's message says why the machine cannot be reached.
   */
  call(remoteCommand: string, options: { signal: AbortSignal; timeout: number }): Promise<string>;
}

/** How to reach a remote machine. */
export interface RemoteOptions {
  /** See {@link Machine.id}. */
  id: string;
  /** What messages call the machine; by default its id. */
  name?: string;
  transport: StreamTransport | CallTransport;
}
