import type { Machine } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { toError } from "../base/errors.js";
import { pauseByCost } from "../base/pause.js";
import type { CacheSlot } from "../engine/cache.js";
import { unwrap, type Job, type JobResult, type Work } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Timeouts } from "../engine/timeouts.js";
import { PluginCalls } from "../plugins/plugin-calls.js";
import { Registry, type RegisteredProvider } from "../plugins/registry.js";
import type { StandIn } from "../watch/token-group.js";
import { Inspections } from "./inspections.js";
import { askProvider, type Observation } from "./providers.js";

/**
 * Busy agents write their transcripts all the time, but one that stops to ask must show soon.
 * Comparing each workspace's part takes about as long again as reading the sessions did.
 */
const restAfter = pauseByCost(25, { longest: 700 });

export interface PartialUse {
  observations: Observation[];
  /** Keeps the job's result fresh for as long as later observations pass this test. */
  dependOnPart: (isSame: (later: Observation[]) => boolean) => void;
}

/** Asks every status provider for its sessions, once for each machine. */
@service()
export class Observer {
  constructor(
    @inject(Registry) private readonly registry: Registry,
    @inject(Runner) private readonly runner: Runner,
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(Inspections) private readonly inspections: Inspections,
    @inject(Environment) private readonly environment: Environment,
  ) {}

  /** A provider that fails has an `error` and no sessions, and does not affect the others. */
  observe(job: Job, machine: Machine): Promise<Observation[]> {
    return this.runner.value(job, this.slotOf(machine), this.work(machine));
  }

  /** Like {@link observe}, for a job that needs only a part of what the machine's providers found. */
  async observePart(job: Job, machine: Machine): Promise<PartialUse> {
    const slot = this.slotOf(machine);
    const result = await this.runner.untracked(job, slot, this.work(machine));
    return {
      observations: unwrap(result),
      dependOnPart(isSame) {
        if (isWorthComparing(result))
          job.freshness.dependOn(new DerivedToken(slot, result, isSame));
        else job.freshness.include(result.freshness);
      },
    };
  }

  /** Renews this machine's observations, so that results whose part is unchanged stay cached. */
  async catchUp(job: Job): Promise<void> {
    const { local } = this.inspections;
    const { result } = this.slotOf(local);
    if (result && isWorthComparing(result)) await this.observe(job, local);
  }

  private slotOf(machine: Machine): CacheSlot<Observation[]> {
    return this.inspections.slot(machine, "sessions");
  }

  private work(machine: Machine): Work<Observation[]> {
    const run = (job: Job) => {
      const providers = [...this.registry.statusProviders.values()].filter(
        ({ provider }) => provider.sessions !== undefined,
      );
      return Promise.all(providers.map((provider) => this.ask(job, machine, provider)));
    };
    return { cacheable: true, run };
  }

  private async ask(job: Job, machine: Machine, registered: RegisteredProvider) {
    const { program, plugin } = registered;
    const nothing: Observation = { program, installed: false, sessions: [], notUnderstood: [] };
    const slot = this.inspections.slot<Observation>(machine, `sessions of ${program}`);
    const work = this.calls.work({
      plugin,
      timeout: this.timeouts.collect,
      cacheable: true,
      restAfter,
      invoke: async (own) => {
        const env = await this.inspections.variables(own, machine);
        const call = {
          ...{ job: own, machine, env },
          inspector: this.inspections.open(own, machine),
          local: machine === this.inspections.local,
          redact: (text: string) => this.environment.redact(text),
        };
        const read = async () => (await askProvider(registered, call)) ?? nothing;
        const found = await read();
        // A session that ended its turn and exited while it was being read looks as if it had died.
        const known = deathsIn(slot.result?.value ?? nothing);
        return deathsIn(found).every((id) => known.includes(id)) ? found : read();
      },
      // The sessions have been checked already, before their processes were looked for.
      check: (observation) => observation as Observation,
    });
    return this.runner
      .value(job, slot, work)
      .catch((error: unknown) => ({ ...nothing, error: toError(error) }));
  }
}

/** The ids of the sessions whose process is gone although their turn has not ended. */
function deathsIn({ sessions }: Observation): string[] {
  return sessions.flatMap(({ id, status, liveness }) =>
    liveness === "dead" && (status === "busy" || status === "waiting") ? id : [],
  );
}

/** Not if they cannot be cached, as on another machine, or if no program is there to change them. */
function isWorthComparing({ value, freshness, finishedAt }: JobResult<Observation[]>): boolean {
  return freshness.expiresAt > finishedAt && (value ?? []).some(({ installed }) => installed);
}

/**
 * The token of a value that was derived from a shared result. It counts as changed while that
 * result is outdated, and as unchanged again if the slot's next result gives the same value.
 */
class DerivedToken<T> implements StandIn {
  readonly isPolled = true;
  private differs = false;

  constructor(
    private readonly slot: CacheSlot<T>,
    private compared: JobResult<T>,
    private readonly givesSameValue: (shared: T) => boolean,
  ) {}

  changedBefore(time: number, paced: boolean): boolean {
    const latest = this.slot.result ?? this.compared;
    if (latest !== this.compared && !this.differs) {
      this.differs = latest.error !== undefined || !this.givesSameValue(latest.value);
      this.compared = latest;
    }
    if (this.differs) return true;
    const { startedAt, freshness, request } = latest;
    // Even an outdated result answers the requests that arrived before it was started. A listener's
    // may be made of older ones, so it does that only for listeners.
    if (startedAt >= time && (paced || !request.repeated)) return false;
    return freshness.expiresAt < time || freshness.changedBefore(time, paced);
  }
}
