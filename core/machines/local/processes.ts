import { spawn, type ChildProcess, type ChildProcessWithoutNullStreams } from "node:child_process";
import { inject, service } from "../../base/di.js";
import { Environment, type VariableChanges, type Variables } from "../../base/environment.js";
import { hasCode } from "../../base/errors.js";

/** Starts every process of a host, and ends those that are left when the host ends. */
@service()
export class Processes {
  private readonly groups = new Set<ProcessGroup>();
  private readonly observers = new Set<Set<number | undefined>>();
  private readonly watchdog = new Watchdog();
  private disposed = false;

  constructor(@inject(Environment) private readonly environment: Environment) {}

  /** When the program exits, whatever it left running in its group is ended. */
  start(
    program: string,
    args: readonly string[],
    cwd: string,
    env?: VariableChanges,
  ): ProcessGroup {
    if (this.disposed) throw new Error("fleetmeta is shutting down");
    this.watchdog.start();
    const group = new ProcessGroup(program, args, { cwd, env: this.environment.forCommand(env) });
    const { pid } = group.child;
    // Without a pid it did not start, and its `error` event says why.
    if (pid === undefined) return group;

    this.groups.add(group);
    this.watchdog.add(pid);
    for (const seen of this.observers) seen.add(pid);
    group.child.once("exit", () => {
      void group.end().then(() => {
        this.groups.delete(group);
        this.watchdog.remove(pid);
      });
    });
    return group;
  }

  /** Runs `work`, and gives the id of every process group that this host had at some time meanwhile. */
  async groupsDuring<T>(work: () => Promise<T>) {
    const groups = new Set([...this.groups].map(({ child }) => child.pid));
    this.observers.add(groups);
    try {
      return { value: await work(), groups };
    } finally {
      this.observers.delete(groups);
    }
  }

  async dispose(): Promise<void> {
    this.disposed = true;
    await Promise.all([...this.groups].map((group) => group.end()));
    await this.watchdog.stop();
  }
}

/** How long a process has between SIGTERM and SIGKILL. */
const KILL_GRACE_MS = 200;

/** A failure to spawn, reworded where the system has run out of something. */
export function explainSpawnError(error: Error): Error {
  if (!hasCode(error, "EAGAIN")) return error;
  return new Error("cannot start a process: too many processes; raise the limit (ulimit -u)");
}

/** A process that leads a group of its own, so that its descendants can be ended with it. */
export class ProcessGroup {
  readonly child: ChildProcessWithoutNullStreams;
  private ending?: Promise<void>;

  constructor(program: string, args: readonly string[], options: { cwd: string; env: Variables }) {
    // Leaving the terminal's session also makes a prompt on /dev/tty fail at once.
    this.child = spawn(program, args, { ...options, detached: true });
    // Out of file descriptors, Node makes no pipes, and emits the error only on the next tick.
    if (!(this.child as ChildProcess).stdin) {
      this.child.once("error", () => undefined);
      throw new Error("cannot start a process: too many open files; raise the limit (ulimit -n)");
    }
    // A program may exit without reading its input.
    this.child.stdin.on("error", () => undefined);
  }

  /** Sends the whole group SIGTERM, and SIGKILL if that is not enough. */
  end(): Promise<void> {
    return (this.ending ??= this.terminate());
  }

  private async terminate(): Promise<void> {
    const deadline = performance.now() + KILL_GRACE_MS;
    let alive = this.signal("SIGTERM");
    while (alive && performance.now() < deadline) {
      // The leader usually exits last, so its exit cuts the wait short.
      await new Promise((resolve) => {
        this.child.once("exit", resolve);
        setTimeout(resolve, 25);
      });
      alive = this.signal(0);
    }
    if (alive) this.signal("SIGKILL");
  }

  /** False when nothing of the group is left. */
  private signal(signal: NodeJS.Signals | 0): boolean {
    try {
      return this.child.pid !== undefined && process.kill(-this.child.pid, signal);
    } catch {
      return false;
    }
  }
}

/** Reads `add ID` and `remove ID` lines. At the end of its input, it ends the groups that are left. */
const SCRIPT = `
groups=' '
while read -r change id; do
  case $change$groups in
    add*) groups="$groups$id " ;;
    remove*" $id "*) groups="\${groups%% $id *} \${groups#* $id }" ;;
  esac
done
alive=
for id in $groups; do kill -TERM "-$id" && alive="$alive $id"; done
[ -n "$alive" ] || exit 0
command -p sleep ${KILL_GRACE_MS / 1000}
for id in $alive; do kill -KILL "-$id"; done
`;

/**
 * Ends a host's process groups when this process dies without ending them, as on SIGKILL or a crash.
 * It is a small shell that reads a pipe, which the kernel closes however this process ends.
 */
export class Watchdog {
  private readonly groups = new Set<number>();
  private shell?: ChildProcess;

  /** Starts the shell unless it is running. Call it before starting a group, to leave no gap. */
  start(): void {
    if (this.shell) return;
    // In a session of its own, it survives a signal that is sent to this process's whole group.
    const shell = spawn("/bin/sh", ["-c", SCRIPT, "fleetmeta-watchdog"], {
      cwd: "/",
      env: {},
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    // If it cannot start or is killed, commands still run, and the next one starts another.
    shell.on("error", () => undefined);
    if (shell.pid === undefined) return;
    this.shell = shell.once("exit", () => (this.shell = undefined));
    shell.unref();
    shell.stdin.on("error", () => undefined);
    for (const id of this.groups) this.send("add", id);
  }

  add(id: number): void {
    this.groups.add(id);
    this.send("add", id);
  }

  /** Call it as soon as the group is gone, since the system may give its id to another. */
  remove(id: number): void {
    if (this.groups.delete(id)) this.send("remove", id);
  }

  /** Call it once every group has been ended. */
  async stop(): Promise<void> {
    const { shell } = this;
    if (!shell) return;
    shell.ref();
    shell.kill("SIGKILL");
    await new Promise((resolve) => shell.once("exit", resolve));
  }

  private send(change: "add" | "remove", id: number): void {
    this.shell?.stdin?.write(`${change} ${id}\n`);
  }
}
