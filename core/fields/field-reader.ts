import { toMilliseconds } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { digest } from "../base/digest.js";
import { isUnreachable, messageOf, toError } from "../base/errors.js";
import { Log } from "../config/log.js";
import type { CacheSlot } from "../engine/cache.js";
import type { Job, FieldInput, Input, Work } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Timeouts } from "../engine/timeouts.js";
import { Trackers } from "../engine/trackers.js";
import { PluginCalls } from "../plugins/plugin-calls.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import { untrustedError, type Definition } from "./field-set.js";
import { LastKnown } from "./last-known.js";
import { isSlow, type FieldCalls } from "./slow-field.js";
import { SlowFields } from "./slow-fields.js";
import { toFieldResult, type FieldResult } from "./checks.js";

/** How a field with a `ttl` reads the other fields of its workspace that it depends on. */
export interface OtherFields {
  anchors(job: Job): Promise<Definition[]>;
  /** Reads a field, records it as an input of the job, and gives what the input's `seen` holds. */
  observe(job: Job, name: string, from: string | undefined): Promise<string>;
}

interface RunTimes {
  startedAt: number;
  finishedAt: number;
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

  /** When the field's `read` last ran, as readings of the clock. */
  lastRun(workspace: WorkspaceState, definition: Definition): RunTimes | undefined {
    return isSlow(definition.field)
      ? this.slowFields.get(workspace, definition).last
      : this.slotOf(workspace, definition).result;
  }

  /** Never rejects. */
  async read(
    job: Job,
    workspace: WorkspaceState,
    definition: Definition,
    others: OtherFields,
  ): Promise<FieldResult> {
    const untrusted = untrustedError(definition.collected, workspace);
    if (untrusted) return { value: null, error: untrusted };

    const waits = this.slowFields.waits(job.request, definition);
    const slot = this.slotOf(workspace, definition, waits);
    const previous = slot.result?.error;
    try {
      return (
        this.runner.cached(job, slot)?.value ??
        (await this.runner.value(job, slot, this.work(workspace, definition, others, waits)))
      );
    } catch (thrown) {
      const error = toError(thrown);
      if (error.message !== previous?.message) {
        const { name } = workspace;
        this.log.warn("a field failed", {
          workspace: name,
          field: definition.name,
          error: messageOf(error),
        });
      }
      return isUnreachable(error)
        ? this.lastKnown.resultOf(workspace, definition, error)
        : { value: null, error };
    }
  }

  private work(
    workspace: WorkspaceState,
    definition: Definition,
    others: OtherFields,
    waits: boolean,
  ): Work<FieldResult> {
    const { name, field, collected } = definition;
    const read = this.readWork(workspace, definition, others);
    if (!isSlow(field)) return read;
    const calls: FieldCalls = {
      definition,
      read,
      fingerprint: field.fingerprint && this.fingerprintWork(workspace, definition),
      observe: (job, other, from) => others.observe(job, other, from),
      readAgain: (job) => others.observe(job, name, collected.collector.plugin),
    };
    const slow = this.slowFields.get(workspace, definition);
    return { scope: workspace, cacheable: true, run: (job) => slow.read(job, calls, waits) };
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

  private readWork(
    workspace: WorkspaceState,
    definition: Definition,
    others: OtherFields,
  ): Work<FieldResult> {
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
      revalidate: (job, inputs) => readTheSame(job, inputs, others),
      invoke: (job) => {
        collected.fieldFreshness?.set(name, job.freshness);
        if (!needsPreparing) return field.read();
        return this.prepare(job, workspace, definition, others).then(() => field.read());
      },
      check: (returned, redact, job) => {
        const result = toFieldResult(returned, field, redact);
        if (field.watch) inheritDependencies(job, definition);
        if (ttl > 0) {
          job.freshness.expireAt(job.startedAt + ttl);
          job.freshness.expireForOneShotsAt(job.startedAt);
        }
        if (result.error) {
          job.freshness.expireNow();
        } else {
          this.lastKnown.remember(workspace, definition, result.value);
          // Files are not among a field's revalidated inputs, so `watch` rules that out.
          if (ttl > 0 && !field.watch && !job.freshness.replayed)
            job.ttlEndsAt = Math.min(job.startedAt + ttl, job.freshness.chosenExpiry);
        }
        return result;
      },
    });
  }

  /** Records what the field declares that it depends on, first, so that a change during `read` counts. */
  private async prepare(
    job: Job,
    workspace: WorkspaceState,
    { field }: Definition,
    others: OtherFields,
  ): Promise<void> {
    if (typeof field.watch === "object") await this.trackers.watch(job, workspace, field.watch);
    const hasTtl = toMilliseconds(field.ttl ?? 0) > 0;
    const anchors = hasTtl
      ? (await others.anchors(job)).filter((anchor) => anchor.field !== field)
      : [];
    await Promise.all([
      ...anchors.map(({ name, collected }) =>
        others.observe(job, name, collected.collector.plugin),
      ),
      ...(field.dependsOn ?? []).map((name) => others.observe(job, name, undefined)),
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
  freshness.include(collected.freshness);
}

/** Whether the fields among the inputs still have the values that they had. */
async function readTheSame(job: Job, inputs: readonly Input[], others: OtherFields) {
  if (inputs.some(({ kind }) => kind === "peers")) return false;
  const fields = inputs.filter((input): input is FieldInput => input.kind === "field");
  const unique = [...new Map(fields.map((input) => [JSON.stringify(input), input])).values()];
  const now = await Promise.all(unique.map(({ name, from }) => others.observe(job, name, from)));
  return unique.every(({ seen }, index) => seen === now[index]);
}
