import type { TrustRequest, Workspace } from "../api/index.js";
import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { failureOf, isUnreachable, TimeoutError, toError } from "../base/errors.js";
import type { CacheSlot } from "../engine/cache.js";
import { Freshness } from "../engine/freshness.js";
import type { Job, Input, Work } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Timeouts } from "../engine/timeouts.js";
import { PluginCalls } from "../plugins/plugin-calls.js";
import { Registry, type RegisteredCollector } from "../plugins/registry.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import { checkFields } from "./checks.js";
import { FieldSet, type CollectorResult } from "./field-set.js";
import { LastKnown } from "./last-known.js";

/** A `collect` call that is under way. */
type ActiveCollect = Pick<CollectorResult, "collector" | "trust">;

/** Calls each collector's `collect`, to learn which fields a workspace has. It reads none of them. */
@service()
export class FieldDiscovery {
  private readonly empty = new FieldSet();
  private readonly activeCollects = new WeakMap<Job, ActiveCollect>();
  private lastVersion = 0;

  constructor(
    @inject(Registry) private readonly registry: Registry,
    @inject(Runner) private readonly runner: Runner,
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(LastKnown) private readonly lastKnown: LastKnown,
    @inject(Clock) private readonly clock: Clock,
  ) {}

  /** The fields that the job may read: all of them or, inside a `collect`, those of lower collectors. */
  async fieldSet(job: Job, workspace: WorkspaceState, handle: Workspace): Promise<FieldSet> {
    const { collectors } = this.registry;
    const own = this.activeCollects.get(job)?.collector;
    const visible = own ? collectors.slice(0, collectors.indexOf(own)) : collectors;
    const results = await Promise.all(
      visible.map((collector) => this.collect(job, workspace, handle, collector)),
    );
    return results.reduce((fieldSet, collected) => fieldSet.with(collected), this.empty);
  }

  /** The results of one plugin's collectors, lowest first. */
  resultsOf(
    job: Job,
    workspace: WorkspaceState,
    handle: Workspace,
    plugin: string,
  ): Promise<CollectorResult[]> {
    const own = this.registry.collectors.filter((collector) => collector.plugin === plugin);
    return Promise.all(own.map((collector) => this.collect(job, workspace, handle, collector)));
  }

  /** Records that the fields of the job's `collect` need trust. */
  recordTrust(job: Job, request: TrustRequest, granted: boolean): void {
    const active = this.activeCollects.get(job);
    if (!active) throw new Error("requireTrust belongs in collect itself");
    active.trust = { request, granted };
  }

  /** Never rejects. */
  private async collect(
    job: Job,
    workspace: WorkspaceState,
    handle: Workspace,
    collector: RegisteredCollector,
  ): Promise<CollectorResult> {
    const slot = workspace.cache.slot<CollectorResult>(collector.key);
    try {
      return (
        this.runner.cached(job, slot)?.value ??
        (await this.runner.value(job, slot, this.work(workspace, handle, collector, slot)))
      );
    } catch (thrown) {
      const failure = toError(thrown);
      const noAnswer = isUnreachable(failure) || failure instanceof TimeoutError;
      const fields = noAnswer
        ? this.lastKnown.fields(workspace, collector.key, failureOf(failure))
        : new Map();
      const freshness = new Freshness(this.clock);
      return { collector, fields, problems: [], failure, version: ++this.lastVersion, freshness };
    }
  }

  private work(
    workspace: WorkspaceState,
    handle: Workspace,
    collector: RegisteredCollector,
    slot: CacheSlot<CollectorResult>,
  ): Work<CollectorResult> {
    const active: ActiveCollect = { collector };
    return this.calls.work({
      label: collector.plugin,
      plugin: collector.plugin,
      scope: workspace,
      timeout: this.timeouts.collect,
      cacheable: collector.collector.watch === true,
      holdsBatches: true,
      invoke: (job) => {
        this.activeCollects.set(job, active);
        return collector.collector.collect(handle);
      },
      check: (returned, redact, job) => {
        const { fields, problems } = checkFields(returned, redact);
        const earlier = slot.result;
        const unchanged = earlier?.value && sameInputs(earlier.inputs, job.inputs);
        return {
          collector,
          trust: active.trust,
          fields,
          problems,
          version: unchanged ? earlier.value.version : ++this.lastVersion,
          freshness: job.freshness,
          fieldFreshness: collector.builtIn ? undefined : new Map(),
        };
      },
    });
  }
}

/** Ignores order, because reads that run in parallel finish in any order. */
function sameInputs(before: readonly Input[], after: readonly Input[]): boolean {
  const alike = (a: Input, b: Input) => a.kind === b.kind && a.name === b.name && a.seen === b.seen;
  const within = (some: readonly Input[], all: readonly Input[]) =>
    some.every((input) => all.some((other) => alike(input, other)));
  return within(before, after) && within(after, before);
}
