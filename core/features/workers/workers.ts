import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { FleetUpdate, LiveFleet, Worker } from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { messageOf } from "../../base/errors.js";
import { withTimeout } from "../../base/promises.js";
import { Log } from "../../config/log.js";
import { Changes } from "../../fleet/changes.js";
import { PluginCalls } from "../../plugins/plugin-calls.js";
import { Registry } from "../../plugins/registry.js";
import { FleetReaders } from "../queries/fleet-readers.js";

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 5 * 60_000;
/** How long a worker has to return once it is told to stop. */
const STOP_TIMEOUT_MS = 3000;

export interface NamedWorker {
  plugin: string;
  name: string;
  worker: Worker;
}

/** Neither promise rejects. */
export interface RunningWorkers {
  /** Tells them to stop, and waits a few seconds for that. */
  stop: () => Promise<unknown>;
  /** Resolves when the last has returned, however late. */
  returned: Promise<unknown>;
}

/** Runs the work that plugins do for as long as a server does. */
@service()
export class Workers {
  constructor(
    @inject(Registry) private readonly registry: Registry,
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(FleetReaders) private readonly readers: FleetReaders,
    @inject(Changes) private readonly changes: Changes,
    @inject(Log) private readonly log: Log,
  ) {}

  get all(): NamedWorker[] {
    return this.registry.plugins.flatMap(({ plugin, contributions: { workers = {} } }) =>
      Object.entries(workers).map(([name, worker]) => ({ plugin: plugin.name, name, worker })),
    );
  }

  start(): RunningWorkers {
    const all = this.all.map((worker) => this.startOne(worker));
    return {
      stop: () => Promise.all(all.map(({ stop }) => stop())),
      returned: Promise.all(all.map(({ returned }) => returned)),
    };
  }

  /** One call of a worker's `run`. What it leaves behind is told to stop when the call ends. */
  async runOnce({ plugin, worker }: NamedWorker, stopping: AbortSignal): Promise<void> {
    const ending = new AbortController();
    const signal = AbortSignal.any([stopping, ending.signal]);
    setMaxListeners(0, signal);
    const fleet = this.liveFleet(plugin, signal);
    try {
      await this.calls.runUntilStopped(plugin, () => worker.run({ fleet, signal }), signal);
    } finally {
      ending.abort();
    }
  }

  private startOne(worker: NamedWorker): RunningWorkers {
    const log = this.log.child({ plugin: worker.plugin, worker: worker.name });
    const stopping = new AbortController();
    const { signal } = stopping;

    const keepRunning = async () => {
      for (let pause = FIRST_PAUSE_MS; !signal.aborted; pause *= 2) {
        const startedAt = performance.now();
        try {
          await this.runOnce(worker, signal);
          return;
        } catch (error) {
          const ranLong = performance.now() - startedAt > LONGEST_PAUSE_MS;
          pause = ranLong ? FIRST_PAUSE_MS : Math.min(pause, LONGEST_PAUSE_MS);
          log.error("a plugin's worker failed", { error: messageOf(error), retry_in_ms: pause });
        }
        await sleep(pause, null, { signal }).catch(() => undefined);
      }
    };
    const returned = keepRunning();

    const stop = () => {
      stopping.abort();
      return withTimeout(STOP_TIMEOUT_MS, () => returned).catch((error: unknown) =>
        log.warn("a plugin's worker did not stop", { error: messageOf(error) }),
      );
    };
    return { stop, returned };
  }

  private liveFleet(plugin: string, signal: AbortSignal): LiveFleet {
    return {
      ...this.readers.create(plugin, { background: true }),
      follow: ({ where, fields, extraFields } = {}) =>
        this.changes.follow(
          { where, fields, extraFields, withRuledOut: true },
          signal,
        ) as AsyncIterable<FleetUpdate>,
    };
  }
}
