/** How to run a program. */
export interface ExecOptions {
  /** Variables to add; null or undefined removes one. */
  env?: Readonly<Record<string, string | null | undefined>>;
  /** The program's whole input. By default it has none. */
  stdin?: string;
  /** The most bytes of output to accept; 1 MiB by default. */
  maxOutput?: number;
  /**
   * Set it only for a program that ends quickly and leaves no process behind. It may then run in a
   * shell that is already open, which costs far less than starting a process group.
   */
  brief?: boolean;
}

/** The output and exit code of a program. */
export interface ExecResult {
  /** The standard output, decoded as UTF-8. */
  stdout: string;
  /** The standard error, decoded as UTF-8. */
  stderr: string;
  /** 127 for a missing program; 128 plus the signal's number for one killed by a signal. */
  exitCode: number;
}

/** A program to run on a machine. */
export interface Command extends ExecOptions {
  /** The working directory: an absolute path, or `~`. */
  cwd: string;
  /** A path, or a name to look up on the machine's `PATH`. */
  program: string;
  /** The arguments, which no shell expands. */
  args: readonly string[];
}

/** The cancellation signal and timeout of the code that calls a {@link Machine}. */
export interface Caller {
  /** When this is aborted, stop the work and kill every process that it started. */
  readonly signal: AbortSignal;
  /** Pauses the caller's timeout while its work is queued. Call the returned function to resume. */
  queue(): () => void;
  /**
   * The milliseconds until the caller times out, for a machine that must set a limit in advance.
   */
  timeLeft?(): number;
}

/** A folder of a machine that is really a folder of another, such as a container's bind mount. */
export interface Mount {
  /** The real path of the mount point. */
  path: string;
  /** The {@link Machine.id} of the machine that holds the folder. */
  machineId: string;
  /** The folder's real path on that machine. */
  source: string;
}

/** Where workspaces live. Every method rejects when the machine cannot be reached. */
export interface Machine {
  /** The same for all workspaces that share a file system. */
  readonly id: string;
  /** The folders that it shares with other machines. */
  readonly mounts?: readonly Mount[];
  /** Runs a program. Rejects when the folder is missing or the output exceeds its limit. */
  exec(command: Command, caller: Caller): Promise<ExecResult>;
  /**
   * Reads a file, or returns undefined when there is no regular file at the path. Rejects when the
   * path or a link leads outside `root`, or the file is over 1 MiB.
   */
  readFile(root: string, path: string, caller: Caller): Promise<string | undefined>;
  /** The real path of a folder, with a leading `~` expanded. Undefined when there is no such folder. */
  resolveFolder(path: string, caller: Caller): Promise<string | undefined>;
  /** The names of a folder's subfolders, links to folders included. None when it is missing. */
  subfolders(path: string, caller: Caller): Promise<string[]>;
  /**
   * Called when a collection starts, for example to keep a connection open. The returned function
   * is called when that collection ends.
   */
  hold?(): () => void;
  /**
   * Returns the local program that runs a shell command on the machine with a terminal, for
   * `fleetmeta attach`. Without it, a person is told what to run there.
   */
  interactive?: (remoteCommand: string) => {
    program: string;
    args: readonly string[];
    cwd?: string;
  };
}

/** A machine reached through a POSIX shell; see {@link PluginHost.remoteMachine}. */
export interface RemoteMachine extends Machine {
  /** Ends the connection and whatever still runs over it. */
  close(): Promise<void>;
}

/**
 * A connection that stays open and carries many commands at once. The host pings it, and the far
 * side ends its commands when it is lost.
 */
export interface StreamTransport {
  /**
   * Returns the local program that runs the shell command `remoteCommand` on the remote machine and
   * forwards its stdin and stdout. If the program exits, its last lines become the error.
   */
  connect(remoteCommand: string): {
    program: string;
    args: readonly string[];
    /** Variables to add. The program inherits none of the tokens that fleetmeta keeps on this machine. */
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
   * Runs the command in the remote shell and returns all its output. `timeout` is how many
   * milliseconds the command may take. A rejection's message says why the machine is unreachable.
   */
  call(remoteCommand: string, options: { signal: AbortSignal; timeout: number }): Promise<string>;
}

/** How to reach a remote machine. */
export interface RemoteOptions {
  /** See {@link Machine.id}. */
  id: string;
  /** What messages call the machine; by default its id. */
  name?: string;
  /** How commands get to the machine. */
  transport: StreamTransport | CallTransport;
  /** See {@link Machine.mounts}. */
  mounts?: readonly Mount[];
  /** See {@link Machine.interactive}. */
  interactive?: Machine["interactive"];
}

/**
 * The error for a {@link Machine} to reject with when it cannot be reached. The host then serves the
 * workspace's last known values, marked as stale.
 */
export function unreachable(message: string): Error {
  return Object.assign(new Error(message), { name: "UnreachableError" });
}
