import type { Check, Failure } from "../../api/index.js";
import { causeOf, fewOf, groupByCause } from "../../base/causes.js";
import { inject, service } from "../../base/di.js";
import { Environment } from "../../base/environment.js";
import { failureOf } from "../../base/errors.js";
import { CacheSlot } from "../../engine/cache.js";
import { unwrap, type Job } from "../../engine/job.js";
import { Requests } from "../../engine/requests.js";
import { Runner } from "../../engine/runner.js";
import { Watcher } from "../../engine/watcher.js";
import { CollectionRunner, type Collection } from "../../fields/collection-runner.js";
import { Notes } from "../../fleet/notes.js";
import { Registry } from "../../plugins/registry.js";
import { WorkspaceIndex } from "../../workspaces/workspace-index.js";
import type { WorkspaceState } from "../../workspaces/workspace-state.js";

/** A workspace, collected with each collector's `probe` field. */
interface Inspection extends Collection {
  /** Why its files could not be watched, if they could not. */
  unwatched: string | undefined;
}

/** The part of `fleetmeta doctor` that tries every workspace: can it be read, trusted and watched? */
@service()
export class FleetChecks {
  constructor(
    @inject(Registry) private readonly registry: Registry,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(Requests) private readonly requests: Requests,
    @inject(Runner) private readonly runner: Runner,
    @inject(CollectionRunner) private readonly collections: CollectionRunner,
    @inject(Notes) private readonly notes: Notes,
    @inject(Watcher) private readonly watcher: Watcher,
    @inject(Environment) private readonly environment: Environment,
  ) {}

  async run(): Promise<Check[]> {
    // Forced, so that it tries the connection of a workspace whose answers are recorded.
    const { inspections, advice } = await this.requests.run({ forceRefresh: true }, async (job) => {
      const workspaces = await this.index.list(job);
      const inspections = await Promise.all(workspaces.map((each) => this.inspect(job, each)));
      return { inspections, advice: await this.notes.onFleet(job) };
    });
    return [
      ...checkWorkspaces(inspections),
      ...advice.map((message): Check => ({ name: "workspaces", result: "warning", message })),
      ...checkTrust(inspections),
      ...this.checkWatching(inspections),
    ];
  }

  private async inspect(job: Job, workspace: WorkspaceState): Promise<Inspection> {
    const probes = this.registry.collectors.flatMap(({ collector }) => collector.probe ?? []);
    const work = this.collections.work(
      workspace,
      () => probes,
      (collection) => collection,
    );
    const result = await this.runner.result(job, new CacheSlot<Collection>(), work);
    const { unwatched } = result.freshness;
    return { ...unwrap(result), unwatched: unwatched && this.environment.redact(unwatched) };
  }

  private checkWatching(inspections: Inspection[]): Check[] {
    const name = "watching";
    const { obstacle, budget, count } = this.watcher;
    if (obstacle !== undefined) {
      const message = `a running server reads each workspace on every request: ${obstacle}`;
      return [{ name, result: "ok", message }];
    }
    const local = inspections.filter(
      ({ workspace }) => !workspace.remote && workspace.spec.unavailable === undefined,
    );
    const watched = local.filter(({ unwatched }) => unwatched === undefined).length;
    const remote = inspections.filter(({ workspace }) => workspace.remote).length;
    const message = [
      `a running server watches the files of ${watched} of ${local.length} local workspaces, with ${count} of the ${budget} watches that it may use`,
      ...(remote > 0 ? [`it asks ${remote} on other machines each time`] : []),
    ].join("; ");
    return [
      { name, result: "ok", message },
      ...byCause(name, "warning", local, ({ unwatched }) =>
        unwatched === undefined
          ? []
          : [{ code: "unwatched", message: `read on every request: ${unwatched}` }],
      ),
    ];
  }
}

function checkWorkspaces(inspections: Inspection[]): Check[] {
  const name = "workspaces";
  if (inspections.length === 0) {
    return [{ name, result: "warning", message: "none found; check the workspaces setting" }];
  }
  const names = inspections.map(({ workspace }) => workspace.name);
  const atLevel = (level: Check["result"]) => inspections.filter((each) => levelOf(each) === level);
  return [
    { name, result: "ok", message: `${names.length} found: ${fewOf(names)}` },
    ...byCause(name, "failure", atLevel("failure"), problemsIn),
    ...byCause(name, "warning", atLevel("warning"), problemsIn),
  ];
}

/**
 * How serious a workspace's problems are. One that cannot be entered is no failure while its source
 * knows the agent's status: it is stopped, or the agent runs outside it.
 */
function levelOf({ workspace: { spec } }: Inspection): Check["result"] {
  const status = spec.agent?.status ?? "unknown";
  if (spec.unavailable === undefined || status === "unknown") return "failure";
  return status === "offline" ? "ok" : "warning";
}

/** Leaves out what awaits approval, which has a check of its own. */
function problemsIn({ problems, readings }: Inspection): Failure[] {
  return [
    ...problems.map(({ failure }) => failure),
    ...[...readings.values()].flatMap(({ error }) => (error ? failureOf(error) : [])),
  ].filter(({ code }) => code !== "untrusted");
}

function checkTrust(inspections: Inspection[]): Check[] {
  const warnings = byCause("trust", "warning", inspections, untrustedReasons);
  return warnings.length > 0
    ? warnings
    : [{ name: "trust", result: "ok", message: "nothing awaits approval" }];
}

function untrustedReasons({ problems }: Inspection): Failure[] {
  return problems.map(({ failure }) => failure).filter(({ code }) => code === "untrusted");
}

/** One check for each cause, which names the workspaces that it affects. */
function byCause(
  name: string,
  result: Check["result"],
  inspections: Inspection[],
  causesOf: (inspection: Inspection) => Failure[],
): Check[] {
  const affected = inspections.flatMap((inspection) =>
    causesOf(inspection).map((cause) => ({ ...cause, name: inspection.workspace.name })),
  );
  return groupByCause(affected).map((group) => ({
    name,
    result,
    message: `${fewOf(group.map((each) => each.name))}: ${causeOf(group)}`,
  }));
}
