import type { AgentState } from "../api/index.js";
import { Settings } from "../config/settings.js";
import { inject, service } from "../di.js";
import type { Job, Work } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { Environment } from "../environment.js";
import { messageOf } from "../errors.js";
import { awaitedTrust, type Catalog } from "./catalog.js";
import type { Definition } from "./definitions.js";
import type { Site } from "./site.js";
import type { Outcome } from "./values.js";
import { Workspaces } from "./workspaces.js";

/** A field's outcome, ready to be shown. */
export interface Reading extends Omit<Outcome, "error"> {
  definition: Definition;
  error?: string;
}

/** What one look at a workspace found. */
export interface Collection {
  site: Site;
  agent: AgentState;
  catalog: Catalog;
  readings: ReadonlyMap<string, Reading>;
  /** What kept a collector from naming or running its fields. */
  problems: { source: string; message: string }[];
}

/** Chooses the fields to read. Names that are not on offer are passed over. */
export type Selection = (catalog: Catalog) => Iterable<string>;

/** Collects one workspace's fields in parallel, within the collection's time limit. */
@service()
export class Collections {
  constructor(
    @inject(Workspaces) private readonly workspaces: Workspaces,
    @inject(Runner) private readonly runner: Runner,
    @inject(Settings) private readonly settings: Settings,
    @inject(Environment) private readonly environment: Environment,
  ) {}

  /** The work of collecting the selected fields and making `present`'s answer of them. */
  work<T>(site: Site, select: Selection, present: (collection: Collection) => T): Work<T> {
    return {
      kind: "collection",
      subject: site,
      limit: this.settings.timeouts.collection,
      keep: true,
      run: async (job) => {
        const release = site.machine.hold?.();
        try {
          return present(await this.collect(job, site, select));
        } finally {
          release?.();
        }
      },
    };
  }

  private async collect(job: Job, site: Site, select: Selection): Promise<Collection> {
    const agent = await this.workspaces.agent(job, site);
    if (!site.located) await this.locate(job, site);
    const catalog = await this.workspaces.catalog(job, site);
    const selected = [...new Set(select(catalog))].flatMap(
      (name) => catalog.fields.get(name) ?? [],
    );
    const outcomes = await Promise.all(
      selected.map(async (definition) => ({
        definition,
        outcome: await this.workspaces.read(job, site, definition),
      })),
    );
    const readings = outcomes.map(
      ({ definition, outcome: { value, error, staleSince } }): [string, Reading] => [
        definition.name,
        { definition, value, staleSince, error: error && this.show(error) },
      ],
    );
    return {
      site,
      agent,
      catalog,
      readings: new Map(readings),
      problems: this.problems(site, catalog, outcomes),
    };
  }

  /** Counts as naming fields, so that batches wait for the workspace. */
  private async locate(job: Job, site: Site): Promise<void> {
    const run = (own: Job) => site.locate(own);
    // When the collection's time runs out, the collectors say so.
    await this.runner
      .once(job, { kind: "collect", subject: site, keep: false, run })
      .catch(() => undefined);
  }

  /** A cause that stops every collector is given once. */
  private problems(
    site: Site,
    { offers }: Catalog,
    outcomes: readonly { definition: Definition; outcome: Outcome }[],
  ): Collection["problems"] {
    const sources = new Map<string, string>();
    const note = (source: string, problem: Error | string | undefined) => {
      const message = problem && this.show(problem);
      if (message && !sources.has(message)) sources.set(message, source);
    };
    note(site.source, site.spec.unavailable);
    for (const offer of offers) {
      const { plugin } = offer.collector;
      note(offer.failure?.name === "UnreachableError" ? site.source : plugin, offer.failure);
      for (const problem of offer.problems) note(plugin, problem);
      if (offer.fields.size > 0) note(plugin, awaitedTrust(offer, site));
    }
    // Some mistakes in a file come to light only when one of its fields is read.
    for (const {
      definition,
      outcome: { error },
    } of outcomes) {
      if (error?.name === "ConfigError") note(definition.offer.collector.plugin, error);
    }
    return [...sources].map(([message, source]) => ({ source, message }));
  }

  private show(problem: Error | string): string {
    return this.environment.redact(messageOf(problem));
  }
}
