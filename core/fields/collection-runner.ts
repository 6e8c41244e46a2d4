import { describeFailure, type AgentState, type Failure } from "../api/index.js";
import { Clock } from "../base/clock.js";
import { inject, service } from "../base/di.js";
import { isUnreachable, failureOf, messageOf } from "../base/errors.js";
import { all } from "../base/promises.js";
import type { CacheSlot } from "../engine/cache.js";
import type { Job, Work } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Timeouts } from "../engine/timeouts.js";
import { renew } from "../watch/change-token.js";
import { NOT_ENTERED } from "../workspaces/replay.js";
import { holding, type WorkspaceState } from "../workspaces/workspace-state.js";
import { AgentStatus } from "../status/agent-status.js";
import { PLACE_REQUEST } from "../workspaces/found.js";
import { untrustedError, type Definition, type FieldSet } from "./field-set.js";
import type { FieldResult } from "./checks.js";
import { WorkspaceHandles } from "./workspace-handles.js";

const BRANCH_FIELD = "git_branch";

/** One field of a collection. */
export interface Reading extends FieldResult {
  definition: Definition;
}

/** What collecting one workspace found. */
export interface Collection {
  workspace: WorkspaceState;
  agent: AgentState;
  fieldSet: FieldSet;
  readings: ReadonlyMap<string, Reading>;
  /** What kept a collector from returning or running its fields. */
  problems: { source: string; message: string; failure: Failure; staleSince?: string }[];
}

/** Chooses the fields to read. Names that the workspace does not have are ignored. */
export type Selection = (fieldSet: FieldSet) => Iterable<string>;

/** Collects one workspace: discovers its fields, and reads the selected ones in parallel. */
@service()
export class CollectionRunner {
  constructor(
    @inject(WorkspaceHandles) private readonly handles: WorkspaceHandles,
    @inject(AgentStatus) private readonly agentStatus: AgentStatus,
    @inject(Runner) private readonly runner: Runner,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(Clock) private readonly clock: Clock,
  ) {}

  /** Collects a workspace for one answer, which is cached under `key`. */
  answer<T>(
    job: Job,
    workspace: WorkspaceState,
    { key, select, present }: { key: string; select: Selection; present: (all: Collection) => T },
  ): Promise<T> {
    return this.runner.value(
      job,
      this.slotFor<T>(workspace, key),
      this.work(workspace, select, present),
    );
  }

  /** The branch that a list would show for a workspace. */
  branchOf(job: Job, workspace: WorkspaceState): Promise<string | undefined> {
    return this.answer(job, workspace, {
      key: "branch",
      select: () => [BRANCH_FIELD],
      present: ({ readings }) => {
        const value = readings.get(BRANCH_FIELD)?.value;
        return typeof value === "string" ? value : undefined;
      },
    });
  }

  slotFor<T>(workspace: WorkspaceState, key: string): CacheSlot<T> {
    return workspace.answers.slot(key);
  }

  /** The work of collecting the selected fields. Its value is what `present` makes of them. */
  work<T>(
    workspace: WorkspaceState,
    select: Selection,
    present: (collection: Collection) => T,
  ): Work<T> {
    return {
      scope: workspace,
      timeout: this.timeouts.collection,
      partialOnTimeout: true,
      cacheable: true,
      run: (job) =>
        holding(workspace.machine, () => this.collect(job, workspace, select)).then(present),
    };
  }

  private async collect(job: Job, workspace: WorkspaceState, select: Selection) {
    const { forceRefresh } = job.request;
    if (!forceRefresh) job.freshness.dependOn(workspace.refreshed);
    if (!workspace.located) await this.locate(job, workspace);
    const agent = this.agentStatus.ofOrReported(job, workspace);
    const lookup = this.handles.fieldsOf(workspace);
    const fieldSet = await lookup.fieldSet(job);
    const selected = [...new Set(select(fieldSet))].flatMap(
      (name) => fieldSet.fields.get(name) ?? [],
    );
    const results = await all(selected.map((definition) => lookup.read(job, definition)));
    const readings = selected.map((definition, index): Reading => {
      const { value, error, staleSince, note } = results[index] as FieldResult;
      return { definition, value, error, staleSince, note };
    });
    if (forceRefresh) this.outdateOtherAnswers(job, workspace);
    return {
      workspace,
      agent: await agent,
      fieldSet,
      readings: new Map(readings.map((reading) => [reading.definition.name, reading])),
      problems: [...problemsOf(workspace, fieldSet, readings), ...replayProblems(job, workspace)],
    };
  }

  /** They are put together again from the cached fields, so none shows an older value than this one. */
  private outdateOtherAnswers(job: Job, workspace: WorkspaceState): void {
    workspace.refreshed = renew(workspace.refreshed, this.clock);
    job.freshness.dependOn(workspace.refreshed);
  }

  private async locate(job: Job, workspace: WorkspaceState): Promise<void> {
    const run = (own: Job) => workspace.locate(own);
    // It rejects only when the collection times out, which the collectors then report.
    await this.runner
      .once(job, { scope: workspace, holdsBatches: true, cacheable: false, run })
      .catch(() => undefined);
  }
}

/**
 * Marks an answer that repeats the machine's earlier ones. A listener is not told while the agent
 * rests, since the agent's next move changes the revision.
 */
function replayProblems(job: Job, { source, spec }: WorkspaceState): Collection["problems"] {
  const staleSince = spec.replay?.startedAt;
  const rests = spec.agent?.status === "idle" || spec.agent?.status === "waiting";
  if (!job.freshness.replayed || (job.request.background && rests)) return [];
  const message = `stale since ${staleSince}: ${describeFailure(NOT_ENTERED)}`;
  return [{ source, message, failure: NOT_ENTERED, staleSince }];
}

/** A cause that stops several collectors is given once. */
function problemsOf(
  workspace: WorkspaceState,
  { results }: FieldSet,
  readings: readonly Reading[],
): Collection["problems"] {
  const sources = new Map<string, Collection["problems"][number]>();
  const add = (source: string, problem: Error | string | undefined) => {
    const message = problem && messageOf(problem);
    if (message && !sources.has(message))
      sources.set(message, { source, message, failure: failureOf(problem) });
  };
  const { agent } = workspace.spec;
  add(workspace.source, workspace.unavailableError());
  if (agent?.unreadable) add(workspace.source, agent.detail);
  for (const collected of results) {
    const { plugin } = collected.collector;
    add(isUnreachable(collected.failure) ? workspace.source : plugin, collected.failure);
    for (const problem of collected.problems) add(plugin, problem);
    if (collected.fields.size > 0 || collected.trust?.request === PLACE_REQUEST)
      add(plugin, untrustedError(collected, workspace));
  }
  // Some mistakes in a file show only when one of its fields is read.
  for (const { definition, error } of readings) {
    if (error?.name === "ConfigError") add(definition.collected.collector.plugin, error);
  }
  return [...sources.values()];
}
