import {
  ChainMap,
  type ContextLayer,
  type ExtractRequest,
  type Extractor,
  type FieldReadings,
  type Json,
} from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { handled } from "../../base/promises.js";
import { didYouMean } from "../../base/format.js";
import type { Job } from "../../engine/job.js";
import { Runner } from "../../engine/runner.js";
import { Timeouts } from "../../engine/timeouts.js";
import { CollectionRunner, type Collection } from "../../fields/collection-runner.js";
import type { FieldSet } from "../../fields/field-set.js";
import { WorkspaceHandles } from "../../fields/workspace-handles.js";
import { toAgent } from "../../fleet/present.js";
import { PluginCalls } from "../../plugins/plugin-calls.js";
import { Registry } from "../../plugins/registry.js";
import type { WorkspaceState } from "../../workspaces/workspace-state.js";
import { toVariables, type FailureReport } from "./variables.js";
import { remember } from "./root.js";

/** What tells one document of a request from another. */
export type DocumentFacts = Pick<ExtractRequest, "category" | "collection" | "file">;

/** What all the documents of a request share. */
interface RequestFacts extends Pick<ExtractRequest, "client" | "project" | "now" | "names"> {
  job: Job;
  workspace: WorkspaceState | undefined;
  report: FailureReport;
}

/** What one extractor does to its layer. */
type Edit = (layer: ChainMap<Json>) => void;

/** The layers, lowest first, with the facts that each is given. It runs once for each distinct set. */
const LAYERS: [ContextLayer, (keyof DocumentFacts)[]][] = [
  ["system", []],
  ["agent", []],
  ["project", []],
  ["metadata", []],
  ["category", ["category"]],
  ["collection", ["category", "collection"]],
  ["file", ["category", "collection", "file"]],
  ["transient", ["category", "collection", "file"]],
];

/** Runs the extractors in parallel, and stacks their variables. One that fails adds none. */
@service({ perClient: true })
export class Contexts {
  constructor(
    @inject(Registry) private readonly registry: Registry,
    @inject(Runner) private readonly runner: Runner,
    @inject(WorkspaceHandles) private readonly handles: WorkspaceHandles,
    @inject(CollectionRunner) private readonly collections: CollectionRunner,
    @inject(PluginCalls) private readonly calls: PluginCalls,
    @inject(Timeouts) private readonly timeouts: Timeouts,
  ) {}

  /** Gives a function that makes each document's context. */
  prepare(request: RequestFacts): (document: DocumentFacts) => Promise<ChainMap<Json>> {
    const made = new Map<string, Promise<ChainMap<Json>>>();
    return (whole) =>
      LAYERS.reduce(
        (below, [layer, given]) => {
          const key = [layer, ...given.map((part) => whole[part]?.name)].join("/");
          return remember(made, key, async () => {
            const document = Object.fromEntries(given.map((part) => [part, whole[part]]));
            const running = this.registry.extractors
              .filter(({ extractor }) => extractor.layer === layer)
              .map(({ plugin, extractor }) => this.extract(plugin, extractor, request, document));
            const context = (await below).child(layer);
            for (const edit of (await Promise.all(running)).flat()) edit(context);
            return context;
          });
        },
        Promise.resolve(new ChainMap<Json>("none")),
      );
  }

  private async extract(
    plugin: string,
    extractor: Extractor,
    request: RequestFacts,
    document: DocumentFacts,
  ): Promise<Edit[]> {
    const { job, workspace, report, ...facts } = request;
    const edits: Edit[] = [];
    const work = this.calls.work({
      plugin,
      scope: workspace,
      timeout: this.timeouts.field,
      invoke: (own) =>
        extractor.extract(
          {
            ...facts,
            ...document,
            workspace: workspace && this.handles.handle(workspace),
            readFields: (names) => handled(this.readFields(own, request, names)),
          },
          {
            softDelete: (key) => void edits.push((layer) => layer.softDelete(key)),
            hardDelete: (key) => void edits.push((layer) => layer.hardDelete(key)),
          },
        ),
      // `report.clean` hides absolute paths as well as secrets.
      check: (variables) => toVariables(variables ?? {}, report.clean),
    });
    try {
      for (const [key, value] of await this.runner.once(job, work)) {
        edits.push((layer) => layer.set(key, value));
      }
      return edits;
    } catch (error) {
      report.other(plugin, error);
      return [];
    }
  }

  private async readFields(
    job: Job,
    { workspace, report }: RequestFacts,
    names?: readonly string[],
  ): Promise<FieldReadings> {
    const readings = workspace
      ? await this.runner.once(
          job,
          this.collections.work(
            workspace,
            (fieldSet) => names ?? fieldSet.usual.map(({ name }) => name),
            (collection) => toReadings(collection, names),
          ),
        )
      : withoutWorkspace(names);
    for (const [name, error] of Object.entries(readings.errors)) report.field(name, error);
    return readings;
  }
}

/** Shorter names, such as `lint` and `list`, resemble each other by chance. */
const SHORTEST_TYPO = 5;

/** The named fields of a collection, or all of them, each with its own error. */
function toReadings(collection: Collection, names?: readonly string[]): FieldReadings {
  const { fieldSet, readings, problems, workspace } = collection;
  const { metadata: values, errors = {} } = toAgent(collection, [...readings.keys()]);
  if (!names) return { values, errors };

  // An undefined field has no value. It is an error if a collector that might define it has failed.
  const uncertain =
    workspace.spec.unavailable !== undefined ||
    fieldSet.results.some((collected) => collected.failure ?? collected.problems.length > 0);
  const causes = uncertain ? problems.map(({ message }) => message).join("; ") : undefined;
  const errorOf = (name: string) => {
    const reading = readings.get(name);
    return reading ? reading.error && errors[name] : (causes ?? describeTypo(name, fieldSet));
  };
  return { values, errors: byName(names, errorOf) };
}

/** One document serves workspaces with different fields, so only a likely typo is an error. */
function describeTypo(name: string, { fields, results }: FieldSet): string | undefined {
  const known = [
    ...fields.keys(),
    ...results.flatMap((collected) => collected.collector.collector.names ?? []),
  ];
  if (name.length < SHORTEST_TYPO || known.includes(name)) return undefined;
  const hint = didYouMean(name, known);
  return hint ? `there is no such field${hint}` : undefined;
}

function withoutWorkspace(names: readonly string[] = ["*"]): FieldReadings {
  return { values: {}, errors: byName(names, () => "unknown, because no workspace was named") };
}

function byName(names: readonly string[], errorOf: (name: string) => string | undefined) {
  const errors = names.flatMap((name): [string, string][] => {
    const error = errorOf(name);
    return error ? [[name, error]] : [];
  });
  return Object.fromEntries(errors);
}
