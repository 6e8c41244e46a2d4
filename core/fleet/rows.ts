import type { Json } from "../api/index.js";
import { inject, service } from "../base/di.js";
import { Environment } from "../base/environment.js";
import { handled } from "../base/promises.js";
import type { Job, Work } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { CollectionRunner, type Collection } from "../fields/collection-runner.js";
import type { FieldSet } from "../fields/field-set.js";
import { LocalMachine } from "../machines/local/local-machine.js";
import { isAgentKey } from "../shapes/values.js";
import type { Agent } from "../shapes/fleet.js";
import { holding, shownPath, type WorkspaceState } from "../workspaces/workspace-state.js";
import { describedAs, isDescribed, matches, type Term } from "./where.js";
import { toAgent } from "./present.js";

/** One collection of a workspace for a list. Lists that agree on `key` share its cached row. */
interface Step {
  key: string;
  /** The fields to show; undefined for those marked `include_in_list`. */
  fields: readonly string[] | undefined;
  extraFields: readonly string[];
  /** The fields that `terms` compare or, in the last step, that are tracked. */
  compared: readonly string[];
  terms: readonly Term[];
}

type Selection = Partial<Pick<Step, "fields" | "extraFields"> & { tracked: readonly string[] }>;

/** The order in which a list reads each workspace: cheap conditions first, and shown fields last. */
export class RowPlan {
  /** Steps that only compare, cheapest first. A workspace that one rules out goes no further. */
  readonly filters: readonly Step[];
  readonly shown: Step;
  private readonly described: readonly Term[];

  /** `builtIn` has the fields of built-in collectors, which cost less than users' commands. */
  constructor(
    { fields, extraFields = [], tracked }: Selection,
    terms: readonly Term[],
    builtIn: readonly string[],
  ) {
    const costOf = ({ field }: Term) => (isAgentKey(field) ? 0 : builtIn.includes(field) ? 1 : 2);
    const collected = terms.filter((term) => !isDescribed(term));
    this.described = terms.filter(isDescribed);
    this.filters = [0, 1, 2]
      .map((cost) => collected.filter((term) => costOf(term) === cost))
      .filter((group) => group.length > 0)
      .map((group) => stepOf([], [], group));
    this.shown = stepOf(fields, extraFields, [], tracked);
  }

  /** False when the workspace's name, project or role already rules it out. */
  admits(workspace: WorkspaceState): boolean {
    return this.described.every((term) => describedAs(workspace, term));
  }
}

function stepOf(
  fields: Step["fields"],
  extraFields: Step["extraFields"],
  terms: Term[],
  tracked: readonly string[] = [],
): Step {
  const compared = [...new Set([...terms.map(({ field }) => field), ...tracked])].sort();
  const key = JSON.stringify(["row", fields, extraFields, compared]);
  return { key, fields, extraFields, compared, terms };
}

/** An agent of a list with `tracked` fields. A value that failed or is stale is undefined. */
export interface TrackedAgent extends Agent {
  tracked?: Record<string, Json | undefined>;
}

/** One workspace's part of a list. */
export interface Row {
  /** Only for a workspace that matches. */
  agent?: TrackedAgent;
  /** Whether a failed or stale value left it open whether the workspace matches. */
  undetermined?: boolean;
  /** Its id, if it fails a condition that it would fail whatever an `unknown` value turned out to be. */
  ruledOutId?: string;
  fieldSet: FieldSet;
  /** Those of the values that it shows or was judged by. */
  notes: readonly ValueNote[];
}

export interface ValueNote {
  note: string;
  field: string;
  workspace: string;
}

/** What one step of a plan read. */
interface StepResult {
  agent: Agent;
  fieldSet: FieldSet;
  /** The compared values. Undefined for one that failed, is stale, or whose collector failed. */
  compared: ReadonlyMap<string, Json | undefined>;
  /** Whether the status is `unknown` because it could not be read. */
  statusFailed: boolean;
  notes: ValueNote[];
}

/** Collects a row for each workspace of a list. */
@service({ perClient: true })
export class RowCollector {
  constructor(
    @inject(Runner) private readonly runner: Runner,
    @inject(CollectionRunner) private readonly collections: CollectionRunner,
    @inject(LocalMachine) private readonly local: LocalMachine,
    @inject(Environment) private readonly environment: Environment,
  ) {}

  /**
   * Starts local workspaces only as fast as their commands can run. The first ones then keep the
   * other cores busy while the next are prepared, and few are half done at any time.
   */
  async collectAll(
    job: Job,
    workspaces: readonly WorkspaceState[],
    plan: RowPlan,
    onProgress?: (done: number, total: number) => void,
  ): Promise<Row[]> {
    const rows = new Map<WorkspaceState, Promise<Row>>();
    let done = 0;
    const finish = (row: Row) => {
      onProgress?.(++done, workspaces.length);
      return row;
    };
    const start = (workspace: WorkspaceState) =>
      rows.set(workspace, handled(this.collect(job, workspace, plan).then(finish)));
    const startAll = async () => {
      for (const workspace of workspaces) if (workspace.remote) start(workspace);
      for (const workspace of workspaces) {
        if (workspace.remote) continue;
        const cached = this.cached(job, workspace, plan);
        if (cached) {
          rows.set(workspace, Promise.resolve(finish(cached)));
        } else {
          start(workspace);
          await this.local.room();
        }
      }
    };
    await this.runner.once(job, { holdsBatches: true, cacheable: true, run: startAll });
    return Promise.all(workspaces.flatMap((workspace) => rows.get(workspace) ?? []));
  }

  /** The workspace's row, if every step that it needs is cached and fresh. */
  cached(job: Job, workspace: WorkspaceState, plan: RowPlan): Row | undefined {
    const steps = followPlan(plan);
    let next = steps.next();
    while (!next.done) {
      const slot = this.collections.slotFor<StepResult>(workspace, next.value.key);
      const result = this.runner.cached(job, slot)?.value;
      if (!result) return undefined;
      next = steps.next(result);
    }
    return next.value;
  }

  /** Uses one connection for all the steps. */
  collect(job: Job, workspace: WorkspaceState, plan: RowPlan): Promise<Row> {
    return holding(workspace.machine, async () => {
      const steps = followPlan(plan);
      let next = steps.next();
      while (!next.done) {
        const slot = this.collections.slotFor<StepResult>(workspace, next.value.key);
        next = steps.next(await this.runner.value(job, slot, this.work(workspace, next.value)));
      }
      return next.value;
    });
  }

  private work(workspace: WorkspaceState, step: Step): Work<StepResult> {
    const { fields, extraFields, compared } = step;
    const shown = (fieldSet: FieldSet) => [...(fields ?? fieldSet.listedNames), ...extraFields];
    const needsPath = [fields, extraFields, compared].some((names) => names?.includes("path"));
    const work = this.collections.work(
      workspace,
      (fieldSet) => [...shown(fieldSet), ...compared],
      (collection) => {
        const { fieldSet } = collection;
        const agent = toAgent(collection, shown(fieldSet));
        if (needsPath) agent.path = shownPath(workspace, this.environment);
        const values = compared.map(
          (name) => [name, comparedValue(name, agent, collection)] as const,
        );
        return {
          agent,
          fieldSet,
          compared: new Map(values),
          statusFailed: hasFailedStatus(collection),
          notes: [...collection.readings].flatMap(([field, { note }]) =>
            note === undefined ? [] : { note, field, workspace: agent.name },
          ),
        };
      },
    );
    // A workspace that passes a filter may still add a key to a batch.
    return step.terms.length > 0 ? { ...work, holdsBatches: true } : work;
  }
}

/** Yields each step that a workspace needs, is given its result, and returns the row. */
function* followPlan({ filters, shown }: RowPlan): Generator<Step, Row, StepResult> {
  let undetermined: Row | undefined;
  const notes: ValueNote[] = [];
  for (const step of filters) {
    const { agent, compared, fieldSet, statusFailed, notes: own } = yield step;
    notes.push(...own);
    const verdict = matches(step.terms, (name) => compared.get(name));
    if (verdict === false) {
      const known = (name: string) =>
        compared.get(name) === "unknown" ? undefined : compared.get(name);
      if (matches(step.terms, known) === false) return { fieldSet, notes, ruledOutId: agent.id };
      if (!statusFailed) return { fieldSet, notes };
    }
    if (verdict !== true) undetermined = { fieldSet, notes, undetermined: true };
  }
  if (undetermined) return undetermined;
  const result = yield shown;
  const row = notes.length > 0 ? { ...result, notes: [...notes, ...result.notes] } : result;
  if (shown.compared.length === 0) return row;
  return { ...row, agent: { ...row.agent, tracked: Object.fromEntries(row.compared) } };
}

function hasFailedStatus({ agent, workspace }: Collection): boolean {
  const failed = agent.unreadable === true || workspace.spec.unavailable !== undefined;
  return failed && agent.status === "unknown";
}

function comparedValue(
  name: string,
  agent: Agent,
  { readings, fieldSet, workspace }: Collection,
): Json | undefined {
  const reading = readings.get(name);
  if (reading) return reading.error ? undefined : reading.value;
  if (isAgentKey(name)) return agent[name] ?? null;
  return fieldSet.incomplete || workspace.spec.unavailable !== undefined ? undefined : null;
}
