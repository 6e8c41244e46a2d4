import { toMilliseconds, type Awaitable, type Field, type Json } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { digest } from "../base/digest.js";
import { isUnreachable, messageOf } from "../base/errors.js";
import { Log } from "../config/log.js";
import type { CacheSlot } from "../engine/cache.js";
import type { Job, Work } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Timeouts } from "../engine/timeouts.js";
import { Trackers } from "../engine/trackers.js";
import { PluginCalls } from "../plugins/plugin-calls.js";
import { isOperators, restrictedError } from "../workspaces/found.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import {
  untrustedError,
  type CollectorResult,
  type Definition,
  type FieldSet,
} from "./field-set.js";
import type { Subject } from "./field-discovery.js";
import { LastKnown } from "./last-known.js";
import { isSlow, type FieldCalls } from "./slow-field.js";
import { SlowFields } from "./slow-fields.js";
import { toFieldResult, type FieldResult } from "./checks.js";

/** A workspace, and the way to the other fields that one of its fields depends on. */
export interface Lookup extends Subject {
  fieldSet(job: Job): Awaitable<FieldSet>;
  /** Reads a field, records it as an input of the job, and gives what the input's `seen` holds. */
  observe(job: Job, name: string, from: string | undefined): Promise<Json>;
}

interface Run {
  startedAt: number;
  finishedAt: number;
  inputs: readonly { name: string }[];
}

/** Calls a field's `read`, and caches the value as the field asks. */
@service()
export class FieldReader {
  constructor(
    @inject(Runner) private readonly runner: Runner,
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(Trackers) private readonly trackers: Trackers,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(LastKnown) private readonly lastKnown: LastKnown,
    @inject(SlowFields) private readonly slowFields: SlowFields,
    @inject(Log) private readonly log: Log,
  ) {}

  /** Requests that do not wait for a background field have a slot of their own. */
  slotOf(
    workspace: WorkspaceState,
    { name, collected }: Definition,
    waits = true,
  ): CacheSlot<FieldResult> {
    return workspace.cache.slot(`${collected.version} ${name}${waits ? "" : " meanwhile"}`);
  }

  /** When the field's `read` last ran, as readings of the clock, and what it read. */
  lastRun(workspace: WorkspaceState, definition: Definition): Run | undefined {
    return isSlow(definition.field)
      ? this.slowFields.get(workspace, definition).last
      : this.slotOf(workspace, definition).result;
  }

  /** Never fails. */
  read(job: Job, lookup: Lookup, definition: Definition): Awaitable<FieldResult> {
    const { workspace } = lookup;
    const withheld = workspace.spec.restricted && isOperators(definition.collected.collector);
    const untrusted = withheld
      ? restrictedError(workspace)
      : untrustedError(definition.collected, workspace);
    if (untrusted) return { value: null, error: untrusted };

    const waits = this.slowFields.waits(job.request, definition);
    const slot = this.slotOf(workspace, definition, waits);
    const cached = this.runner.cached(job, slot)?.value;
    if (cached) return cached;

    const previous = slot.result?.error;
    const fail = (error: Error): FieldResult => {
      if (error.message !== previous?.message) {
        const about = { workspace: workspace.name, field: definition.name };
        this.log.warn("a field failed", { ...about, error: messageOf(error) });
      }
      return isUnreachable(error)
        ? this.lastKnown.resultOf(workspace, definition, error)
        : { value: null, error };
    };
    return this.runner.obtain(job, slot, this.work(lookup, definition, waits), {
      onResult: (result) => (result.error ? fail(result.error) : result.value),
      onInterrupt: fail,
    });
  }

  private work(lookup: Lookup, definition: Definition, waits: boolean): Work<FieldResult> {
    const { name, field, collected } = definition;
    const read = this.readWork(lookup, definition);
    if (!isSlow(field)) return read;
    const { workspace } = lookup;
    const { plugin } = collected.collector;
    const calls: FieldCalls = {
      definition,
      read,
      fingerprint: field.fingerprint && this.fingerprintWork(workspace, definition),
      observe: (job, other, from) => lookup.observe(job, other, from),
      readAgain: (job) => lookup.observe(job, name, plugin),
    };
    const slow = this.slowFields.get(workspace, definition);
    // As the plugin's work, it keeps the plugin's batches open while the last run is checked.
    return {
      plugin,
      scope: workspace,
      cacheable: true,
      run: (job) => slow.read(job, calls, waits),
    };
  }

  private fingerprintWork(workspace: WorkspaceState, definition: Definition): Work<string> {
    const { name, field, collected } = definition;
    return this.calls.work({
      label: name,
      plugin: collected.collector.plugin,
      scope: workspace,
      timeout: this.timeouts.ofField(field.timeout),
      cacheable: true,
      invoke: () => field.fingerprint?.(),
      check: (returned, _redact, { freshness }) => {
        if (typeof returned !== "string") throw new Error("fingerprint must return a string");
        // It may rest on anything, unless it told the host what to watch.
        if (freshness.isEmpty) freshness.expireNow();
        return digest(returned);
      },
    });
  }

  private readWork(lookup: Lookup, definition: Definition): Work<FieldResult> {
    const { workspace, handle } = lookup;
    const { name, field, collected } = definition;
    const ttl = toMilliseconds(field.ttl ?? 0);
    const needsPreparing =
      ttl > 0 || typeof field.watch === "object" || Boolean(field.watch && field.dependsOn);
    return this.calls.work({
      label: name,
      plugin: collected.collector.plugin,
      scope: workspace,
      timeout: this.timeouts.ofField(field.timeout),
      cacheable: Boolean(field.watch) || ttl > 0,
      lowPriority: field.background,
      invoke: (job) => {
        collected.fieldFreshness?.set(name, job.freshness);
        if (field.watch && !collected.freshness) dependOnLatestCollect(job, workspace, collected);
        if (!needsPreparing) return field.read(handle);
        return this.prepare(job, lookup, field).then(() => field.read(handle));
      },
      check: (returned, redact, job) => {
        const result = toFieldResult(returned, field, redact);
        if (field.watch) inheritDependencies(job, definition);
        if (ttl > 0) {
          job.freshness.expireAt(job.startedAt + ttl);
          job.freshness.expireForOneShotsAt(job.startedAt);
        }
        if (result.error) job.freshness.expireNow();
        else this.lastKnown.remember(workspace, definition, result.value);
        return result;
      },
    });
  }

  /** Records what the field declares that it depends on, first, so that a change during `read` counts. */
  private async prepare(job: Job, lookup: Lookup, field: Field): Promise<void> {
    if (typeof field.watch === "object")
      await this.trackers.watch(job, lookup.workspace, field.watch);
    const hasTtl = toMilliseconds(field.ttl ?? 0) > 0;
    const anchors = hasTtl
      ? (await lookup.fieldSet(job)).anchors().filter((anchor) => anchor.field !== field)
      : [];
    await Promise.all([
      ...anchors.map(({ name, collected }) =>
        lookup.observe(job, name, collected.collector.plugin),
      ),
      ...(field.dependsOn ?? []).map((name) => lookup.observe(job, name, undefined)),
    ]);
  }
}

/**
 * A watched field depends on what its `collect` read. One that read nothing itself may have awaited
 * a promise that a sibling field started, whose reads were recorded on the sibling alone, so it
 * depends on what its siblings read too. Built-in plugins use `share` instead.
 */
function inheritDependencies({ freshness }: Job, { collected }: Definition): void {
  if (freshness.isEmpty) {
    for (const sibling of collected.fieldFreshness?.values() ?? []) freshness.include(sibling);
  }
  if (collected.freshness) freshness.include(collected.freshness);
}

/** A result that workspaces share does not say what `collect` read in this one. */
function dependOnLatestCollect(
  { freshness }: Job,
  workspace: WorkspaceState,
  { collector }: CollectorResult,
): void {
  const { result } = workspace.cache.slot(collector.key);
  if (result && !result.error) freshness.include(result.freshness);
  else freshness.expireNow();
}
