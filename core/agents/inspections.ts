import type { Machine, MachineVariables } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { Cache, type CacheSlot } from "../engine/cache.js";
import type { Job } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Timeouts } from "../engine/timeouts.js";
import { Watcher } from "../engine/watcher.js";
import type { Inspector } from "./inspector.js";
import { LocalInspector } from "./local-inspector.js";
import { ShellInspector } from "./shell-inspector.js";
import { LocalMachine } from "../machines/local/local-machine.js";
import { Registry } from "../plugins/registry.js";
import { Dependencies } from "./polling.js";

const STANDARD_VARIABLES = [
  "HOME",
  ...["CONFIG", "DATA", "STATE", "CACHE"].map((kind) => `XDG_${kind}_HOME`),
];
const SLOTS_PER_MACHINE = 256;

/** Looks at whole machines for jobs, and shares the results among each machine's workspaces. */
@service()
export class Inspections {
  private readonly caches = new WeakMap<Machine, Cache>();

  constructor(
    @inject(Runner) private readonly runner: Runner,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(Watcher) private readonly watcher: Watcher,
    @inject(Registry) private readonly registry: Registry,
    @inject(Environment) private readonly environment: Environment,
    @inject(LocalMachine) readonly local: LocalMachine,
  ) {}

  /** An inspector that makes the job's result depend on what it reads. */
  open(job: Job, machine: Machine): Inspector {
    const shell = new ShellInspector(countedFor(job, machine), job);
    if (machine !== this.local) {
      job.freshness.cannotWatch("the workspace is on another machine");
      return shell;
    }
    const dependencies = new Dependencies(job.startedAt);
    job.freshness.dependOn(dependencies);
    // Such a host's requests do not wait for a new turn of the event loop, which the token needs.
    if (this.watcher.unavailable !== undefined) job.freshness.restOnHints();
    const watch = (folder: string) => this.watcher.tryToWatchFolder(job, machine, folder);
    return new LocalInspector(dependencies, shell, watch);
  }

  slot<T>(machine: Machine, key: string): CacheSlot<T> {
    let cache = this.caches.get(machine);
    if (!cache) this.caches.set(machine, (cache = new Cache(SLOTS_PER_MACHINE)));
    return cache.slot(key);
  }

  /** Runs `work` once for all of a machine's workspaces, and leaves them time for their fields. */
  share<T>(
    job: Job,
    machine: Machine,
    key: string,
    run: (own: Job) => Promise<T>,
    restAfter?: () => number,
  ): Promise<T> {
    const timeout = this.timeouts.collect;
    return this.runner.value(job, this.slot<T>(machine, key), {
      timeout,
      cacheable: true,
      run,
      restAfter,
    });
  }

  /** Only the variables that providers need, since the others may hold secrets. */
  async variables(job: Job, machine: Machine): Promise<MachineVariables> {
    if (machine === this.local) return this.localVariables();
    return this.share(job, machine, "variables", async (own) => {
      const names = this.variableNames();
      const values = await new ShellInspector(countedFor(own, machine), own).variables(names);
      return toVariables(names, values);
    });
  }

  localVariables(): MachineVariables {
    const names = this.variableNames();
    const { variables, home } = this.environment;
    const values = names.map((name) => (name === "HOME" ? home : variables[name]));
    return toVariables(names, values);
  }

  private variableNames(): string[] {
    const providers = [...this.registry.statusProviders.values()];
    return [
      ...STANDARD_VARIABLES,
      ...providers.flatMap(({ provider }) => provider.variables ?? []),
    ];
  }
}

function toVariables(names: string[], values: (string | undefined)[]): MachineVariables {
  const set = names.map((name, index) => [name, values[index]] as const).filter(([, it]) => it);
  return { HOME: "/", ...Object.fromEntries(set) };
}

/** The machine, with each call counted as the job's, so that time in a queue pauses its timeout. */
function countedFor(job: Job, machine: Machine): Machine {
  return {
    id: machine.id,
    exec: (...args) => job.call(() => machine.exec(...args)),
    readFile: (...args) => job.call(() => machine.readFile(...args)),
    resolveFolder: (...args) => job.call(() => machine.resolveFolder(...args)),
    subfolders: (...args) => job.call(() => machine.subfolders(...args)),
  };
}
