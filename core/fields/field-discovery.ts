import { statSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import {
  defineFields,
  type Awaitable,
  type Collector,
  type Field,
  type Fields,
  type TrustRequest,
  type Workspace,
} from "../api/index.js";
import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { failureOf, isUnreachable, messageOf, TimeoutError } from "../base/errors.js";
import { after, all } from "../base/promises.js";
import type { CacheSlot } from "../engine/cache.js";
import { Freshness } from "../engine/freshness.js";
import type { Job, Input, Work } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Timeouts } from "../engine/timeouts.js";
import { Trackers } from "../engine/trackers.js";
import { PluginCalls } from "../plugins/plugin-calls.js";
import { Registry, type RegisteredCollector } from "../plugins/registry.js";
import type { Redact } from "../plugins/results.js";
import { PLACE_REQUEST } from "../workspaces/found.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import { checkFields } from "./checks.js";
import { FieldSet, type CollectorResult } from "./field-set.js";
import { LastKnown } from "./last-known.js";

/** A `collect` call that is under way. */
type ActiveCollect = Pick<CollectorResult, "collector" | "trust">;

/** A workspace, and the object through which plugins use it. */
export interface Subject {
  readonly workspace: WorkspaceState;
  readonly handle: Workspace;
}

const NO_FIELDS = defineFields({});
const WITHHELD: Field = { type: "json", read: () => null };

const isFleetWide = (returned: unknown): returned is Fields =>
  Object.prototype.toString.call(returned) === "[object fleetmeta.Fields]";

/**
 * Learns which fields a workspace has, and reads none of them. What does not differ between
 * workspaces is worked out once: the check of fields from `defineFields`, each `offerFields`, and so the
 * whole {@link FieldSet} of workspaces that are alike.
 */
@service()
export class FieldDiscovery {
  private readonly empty = new FieldSet();
  private readonly activeCollects = new WeakMap<Job, ActiveCollect>();
  private readonly fleetWide = new WeakMap<Fields, Map<string, CollectorResult>>();
  /** What the next collector offers on top of each set. Null where its `collect` decides. */
  private readonly offers = new WeakMap<FieldSet, CollectorResult | null>();
  private readonly redact: Redact = (text) => this.environment.redact(text);
  private lastVersion = 0;

  constructor(
    @inject(Registry) private readonly registry: Registry,
    @inject(Runner) private readonly runner: Runner,
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(Trackers) private readonly trackers: Trackers,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(LastKnown) private readonly lastKnown: LastKnown,
    @inject(Environment) private readonly environment: Environment,
    @inject(Clock) private readonly clock: Clock,
  ) {}

  /** The fields that the job may read: all of them or, inside a `collect`, those of lower collectors. */
  fieldSet(job: Job, subject: Subject): Awaitable<FieldSet> {
    return this.below(job, subject, this.activeCollects.get(job)?.collector);
  }

  /** The results of one plugin's collectors, lowest first. */
  resultsOf(job: Job, subject: Subject, plugin: string): Awaitable<CollectorResult[]> {
    const own = this.registry.collectors.filter((collector) => collector.plugin === plugin);
    return all(
      own.map((collector) =>
        collector.collector.offerFields
          ? after(this.below(job, subject, collector), (lower) =>
              this.onTopOf(lower, job, subject, collector),
            )
          : this.collect(job, subject, collector),
      ),
    );
  }

  /** Records that the fields of the job's `collect` need trust. */
  recordTrust(job: Job, request: TrustRequest, granted: boolean): void {
    const active = this.activeCollects.get(job);
    if (!active) throw new Error("requireTrust belongs in collect itself");
    active.trust = { request, granted };
  }

  /** The fields of the collectors below `top`, or of all. */
  private below(job: Job, subject: Subject, top?: RegisteredCollector): Awaitable<FieldSet> {
    const { collectors } = this.registry;
    const count = top ? collectors.indexOf(top) : collectors.length;
    // Started together, so that their calls to a remote machine share a round trip.
    const started = collectors
      .slice(0, count)
      .map((each) => (each.collector.offerFields ? undefined : this.collect(job, subject, each)));
    return after(all(started), (results) => {
      const stackOn = (lower: FieldSet): Awaitable<FieldSet> => {
        const index = lower.results.length;
        const collector = collectors[index];
        if (!collector || index === count) return lower;
        const collected = results[index] ?? this.onTopOf(lower, job, subject, collector);
        return after(collected, (result) => stackOn(lower.with(result)));
      };
      return stackOn(this.empty);
    });
  }

  private onTopOf(
    lower: FieldSet,
    job: Job,
    subject: Subject,
    collector: RegisteredCollector,
  ): Awaitable<CollectorResult> {
    if (!this.offers.has(lower)) this.offers.set(lower, this.offer(lower, collector));
    return this.offers.get(lower) ?? this.collect(job, subject, collector);
  }

  private offer({ fields }: FieldSet, collector: RegisteredCollector): CollectorResult | null {
    const freshness = new Freshness(this.clock);
    try {
      const offered = collector.collector.offerFields?.((name) => fields.has(name));
      if (!offered && collector.collector.collect) return null;
      return this.shared(collector, offered ?? NO_FIELDS, freshness);
    } catch (thrown) {
      return this.failed(collector, new Error(this.redact(messageOf(thrown))));
    }
  }

  /** Never fails. */
  private collect(
    job: Job,
    subject: Subject,
    collector: RegisteredCollector,
  ): Awaitable<CollectorResult> {
    const slot = subject.workspace.cache.slot<CollectorResult>(collector.key);
    const cached = this.runner.cached(job, slot)?.value;
    if (cached) return cached;
    const fail = (failure: Error) => {
      const noAnswer = isUnreachable(failure) || failure instanceof TimeoutError;
      const known = noAnswer
        ? this.lastKnown.fields(subject.workspace, collector.key, failureOf(failure))
        : undefined;
      return this.failed(collector, failure, known);
    };
    return this.runner.obtain(job, slot, this.work(subject, collector, slot), {
      onResult: (result) => (result.error ? fail(result.error) : result.value),
      onInterrupt: fail,
    });
  }

  private work(
    { workspace, handle }: Subject,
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
        if (this.lacksFiles(job, workspace, collector.collector)) return undefined;
        if (workspace.spec.restricted && !collector.builtIn) {
          // Its `collect` may itself run a command, so only the names that it declares are known.
          active.trust = { request: PLACE_REQUEST, granted: false };
          return Object.fromEntries((collector.collector.names ?? []).map((it) => [it, WITHHELD]));
        }
        this.activeCollects.set(job, active);
        return collector.collector.collect?.(handle);
      },
      check: (returned, redact, job) => {
        const fields = returned ?? NO_FIELDS;
        if (isFleetWide(fields) && !active.trust) return this.shared(collector, fields);
        const earlier = slot.result;
        const unchanged = earlier?.value && sameInputs(earlier.inputs, job.inputs);
        return {
          ...checkFields(fields, redact),
          collector,
          trust: active.trust,
          version: unchanged ? earlier.value.version : ++this.lastVersion,
          freshness: job.freshness,
          fieldFreshness: collector.builtIn ? undefined : new Map(),
        };
      },
    });
  }

  /** Whether none of the collector's files exists. On another machine `collect` finds that out. */
  private lacksFiles(
    job: Job,
    workspace: WorkspaceState,
    { onlyWithFiles: files }: Collector,
  ): boolean {
    if (!files || !workspace.isAtHand) return false;
    void this.trackers.watch(
      job,
      workspace,
      files.map((path) => ({ path, depth: "entry" })),
    );
    return files.every((file) => isAbsent(`${workspace.path}/${file}`));
  }

  /** The one result for these fields. An offered one has its `freshness`, which nothing ends. */
  private shared(
    collector: RegisteredCollector,
    fields: Fields,
    freshness?: Freshness,
  ): CollectorResult {
    const results = this.fleetWide.get(fields) ?? new Map<string, CollectorResult>();
    const key = freshness ? `offer of ${collector.key}` : collector.key;
    let result = results.get(key);
    if (!result) {
      const version = ++this.lastVersion;
      result = { ...checkFields(fields, this.redact), collector, version, freshness };
      this.fleetWide.set(fields, results.set(key, result));
    }
    return result;
  }

  private failed(
    collector: RegisteredCollector,
    failure: Error,
    fields = new Map<string, Field>(),
  ): CollectorResult {
    const freshness = new Freshness(this.clock);
    return { collector, fields, problems: [], failure, version: ++this.lastVersion, freshness };
  }
}

/** False where the system cannot say, so that `collect` meets the error and reports it. */
function isAbsent(path: string): boolean {
  try {
    return !statSync(path, { throwIfNoEntry: false });
  } catch {
    return false;
  }
}

/** Ignores order, because reads that run in parallel finish in any order. */
function sameInputs(before: readonly Input[], after: readonly Input[]): boolean {
  const alike = (a: Input, b: Input) =>
    a.kind === b.kind && a.name === b.name && isDeepStrictEqual(a.seen, b.seen);
  const within = (some: readonly Input[], all: readonly Input[]) =>
    some.every((input) => all.some((other) => alike(input, other)));
  return within(before, after) && within(after, before);
}
