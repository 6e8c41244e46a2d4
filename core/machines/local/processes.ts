import { inject, service } from "../../base/di.js";
import { Environment, type Variables } from "../../base/environment.js";
import { ProcessGroup } from "./process-group.js";
import { Watchdog } from "./watchdog.js";

/** Starts every process of a host, and ends those that are left when the host ends. */
@service()
export class Processes {
  private readonly groups = new Set<ProcessGroup>();
  private readonly observers = new Set<Set<number | undefined>>();
  private readonly watchdog = new Watchdog();
  private disposed = false;

  constructor(@inject(Environment) private readonly environment: Environment) {}

  /** When the program exits, whatever it left running in its group is ended. */
  start(program: string, args: readonly string[], cwd: string, env?: Variables): ProcessGroup {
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
