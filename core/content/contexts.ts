import {
  ChainMap,
  type ContextLayer,
  type ExtractRequest,
  type Extractor,
  type FieldReadings,
  type Json,
} from "../api/index.js";
import { Collections } from "../collection/collections.js";
import type { Site } from "../collection/site.js";
import { Workspaces } from "../collection/workspaces.js";
import { Settings } from "../config/settings.js";
import { inject, service } from "../di.js";
import type { Job } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { handled } from "../engine/trackers.js";
import { Registry } from "../registry/registry.js";
import { toReadings, withoutWorkspace } from "./fields.js";
import { remember } from "./remember.js";
import type { Report } from "./report.js";
import { toVariables } from "./variables.js";

/** What tells one document of a request from another. */
export type Subject = Pick<ExtractRequest, "category" | "collection" | "file">;

/** What all the documents of a request share. */
export interface Occasion extends Pick<ExtractRequest, "client" | "project" | "now" | "names"> {
  job: Job;
  site: Site | undefined;
  report: Report;
}

/** What one extractor does to its layer. */
type Edit = (layer: ChainMap<Json>) => void;

/** The layers, lowest first, with what each is told. It runs once for each such subject. */
const LAYERS: [ContextLayer, (keyof Subject)[]][] = [
  ["system", []],
  ["agent", []],
  ["project", []],
  ["metadata", []],
  ["category", ["category"]],
  ["collection", ["category", "collection"]],
  ["file", ["category", "collection", "file"]],
  ["transient", ["category", "collection", "file"]],
];

/** Runs the extractors, all at once, and stacks what they give. One that fails gives nothing. */
@service()
export class Contexts {
  constructor(
    @inject(Registry) private readonly registry: Registry,
    @inject(Runner) private readonly runner: Runner,
    @inject(Workspaces) private readonly workspaces: Workspaces,
    @inject(Collections) private readonly collections: Collections,
    @inject(Settings) private readonly settings: Settings,
  ) {}

  /** Gives a function that makes each document's context. */
  prepare(occasion: Occasion): (subject: Subject) => Promise<ChainMap<Json>> {
    const made = new Map<string, Promise<ChainMap<Json>>>();
    return (whole) =>
      LAYERS.reduce(
        (below, [layer, told]) => {
          const key = [layer, ...told.map((part) => whole[part]?.name)].join("/");
          return remember(made, key, async () => {
            const subject = Object.fromEntries(told.map((part) => [part, whole[part]]));
            const running = this.registry.extractors
              .filter(({ extractor }) => extractor.layer === layer)
              .map(({ plugin, extractor }) => this.extract(plugin, extractor, occasion, subject));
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
    occasion: Occasion,
    subject: Subject,
  ): Promise<Edit[]> {
    const { job, site, report, ...facts } = occasion;
    const run = async (own: Job) => {
      const edits: Edit[] = [];
      const variables = await extractor.extract(
        {
          ...facts,
          ...subject,
          workspace: site && this.workspaces.handle(site),
          readFields: (names) => handled(this.readFields(own, occasion, names)),
        },
        {
          softDelete: (key) => void edits.push((layer) => layer.softDelete(key)),
          hardDelete: (key) => void edits.push((layer) => layer.hardDelete(key)),
        },
      );
      for (const [key, value] of toVariables(variables ?? {}, report.clean)) {
        edits.push((layer) => layer.set(key, value));
      }
      return edits;
    };
    try {
      const limit = this.settings.timeouts.field;
      return await this.runner.once(job, {
        kind: "field",
        plugin,
        subject: site,
        limit,
        keep: false,
        run,
      });
    } catch (error) {
      report.other(plugin, error);
      return [];
    }
  }

  private async readFields(
    job: Job,
    { site, report }: Occasion,
    names?: readonly string[],
  ): Promise<FieldReadings> {
    const readings = site
      ? await this.runner.once(
          job,
          this.collections.work(
            site,
            (catalog) => names ?? catalog.fields.keys(),
            (collection) => toReadings(collection, names),
          ),
        )
      : withoutWorkspace(names);
    for (const [name, error] of Object.entries(readings.errors)) report.field(name, error);
    return readings;
  }
}
