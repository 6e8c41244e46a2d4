import type { Check, Listing, PluginHost, RemoteMachine, WorkspaceSpec } from "fleetmeta/plugin";

/** How to reach a host, as configured. */
interface Address {
  destination: string;
  args: readonly string[];
  /** Where relative paths in `args` start. */
  dir: string;
}

/** ssh keeps the first value that an option is given, so nothing overrides these. */
const ALWAYS = ["BatchMode=yes", "RemoteCommand=none", "EscapeChar=none"];
/**
 * These override the user's files, and `ssh_args` overrides them. ssh uses a master connection that
 * the user has open, but never becomes one: closing it would end the user's other sessions.
 */
const BY_DEFAULT = [
  "RequestTTY=no",
  "ControlMaster=no",
  "ClearAllForwardings=yes",
  "ForwardX11=no",
  "ForwardAgent=no",
  "PermitLocalCommand=no",
  // OpenSSH before 8.7 lacks the next three. Only the first IgnoreUnknown counts, so naming
  // just them would cancel the user's own, such as the common one for macOS's UseKeychain.
  "IgnoreUnknown=*",
  "SessionType=default",
  "StdinNull=no",
  "ForkAfterAuthentication=no",
];
/** A list releases the connection for a moment, between finding its workspaces and reading them. */
const MIN_LINGER_MS = 100;

const asOptions = (options: string[]) => options.flatMap((option) => ["-o", option]);

/** One host, and the one connection that all its entries and workspaces share. */
export class SshHost {
  /** Includes the arguments, which can point one destination at another machine. */
  readonly id: string;
  private machine?: Promise<RemoteMachine>;

  constructor(
    private readonly address: Address,
    private readonly linger: number,
    private readonly host: PluginHost,
  ) {
    const { destination, args, dir } = address;
    this.id = `ssh:${destination}${args.length > 0 ? JSON.stringify([dir, ...args]) : ""}`;
  }

  /** `host:folder`, without the destination's scheme, user or port. */
  label(folder: string): string {
    const name = this.address.destination
      .replace(/^ssh:\/\/(.*?)(:\d+)?\/?$/, "$1")
      .replace(/^.*@/, "");
    return `${name}:${folder}`;
  }

  /** Without a path, the workspaces where the host's agents are found. */
  async list(listing: Listing, path: string | undefined): Promise<WorkspaceSpec[]> {
    const machine = await this.open();
    const found = await (path === undefined
      ? listing.listFound(machine)
      : listing.listOn(machine, path));
    return found.map((spec) => {
      const names = spec.names.map((folder) => this.label(folder));
      return { ...spec, names: [...names, `${this.address.destination}:${spec.path}`] };
    });
  }

  /** Logs in, and looks for the entry's folder and for git. */
  async check(path: string): Promise<Check[]> {
    const name = `ssh ${this.label(path)}`;
    const machine = await this.open();
    // The machine has its own timeout for a silent host; this one is for a git that hangs.
    const signal = AbortSignal.timeout(Math.ceil(2 * this.host.timeouts.collection));
    const caller = { signal, queue: () => () => undefined };
    const start = path.replace(/[^/]*[*?[{].*/s, "") || "~";
    try {
      const [folder, git] = await Promise.all([
        machine.resolveFolder(start, caller),
        machine.exec({ cwd: "/", program: "git", args: ["--version"], brief: true }, caller),
      ]);
      if (folder === undefined) {
        return [{ name, result: "failure", message: `connected, but ${start} is not a folder` }];
      }
      if (git.exitCode !== 0) {
        const message = "connected, but git is not on the PATH that ssh commands get there";
        return [{ name, result: "warning", message }];
      }
      return [{ name, result: "ok", message: `connected; ${git.stdout.trim()}` }];
    } catch (error) {
      const { destination, args } = this.address;
      const advice = `"${["ssh", ...args, destination].join(" ")}" must log in without a prompt`;
      return [{ name, result: "failure", message: `${(error as Error).message} (${advice})` }];
    }
  }

  async close(): Promise<void> {
    await (await this.machine)?.close();
  }

  private open(): Promise<RemoteMachine> {
    const { destination, args, dir } = this.address;
    const options = [...asOptions(ALWAYS), ...args, ...asOptions(BY_DEFAULT)];
    return (this.machine ??= this.host.remoteMachine({
      id: this.id,
      name: destination,
      interactive: (command) => ({
        program: "ssh",
        args: ["-t", "-o", "RemoteCommand=none", ...args, "--", destination, command],
        cwd: args.length > 0 ? dir : undefined,
      }),
      transport: {
        linger: Math.max(this.linger, MIN_LINGER_MS),
        connect: (command) => ({
          program: "ssh",
          args: [...options, "--", destination, command],
          cwd: dir,
          // A jump host's ssh does not inherit BatchMode.
          env: { SSH_ASKPASS_REQUIRE: "never" },
        }),
      },
    }));
  }
}
