import type { TrustRequest, Workspace } from "../api/index.js";
import { Settings } from "../config/settings.js";
import { inject, service } from "../di.js";
import type { Cell } from "../engine/cells.js";
import { Freshness } from "../engine/freshness.js";
import type { Input, Job, Work } from "../engine/job.js";
import { Runner } from "../engine/runner.js";
import { messageOf, TimeoutError, toError, UnreachableError } from "../errors.js";
import { Registry, type RegisteredCollector } from "../registry/registry.js";
import { Catalog } from "./catalog.js";
import { checkFields, type Offer } from "./definitions.js";
import { LastKnown } from "./last-known.js";
import type { Site } from "./site.js";

/** Asks the collectors what they offer in a workspace. */
@service()
export class Catalogs {
  private readonly empty = new Catalog();
  private editions = 0;
  private readonly naming = new WeakMap<Job, Pick<Offer, "collector" | "trust">>();

  constructor(
    @inject(Registry) private readonly registry: Registry,
    @inject(Runner) private readonly runner: Runner,
    @inject(Settings) private readonly settings: Settings,
    @inject(LastKnown) private readonly lastKnown: LastKnown,
  ) {}

  /** The fields in the job's reach: all of them, or for a `collect` those of lower collectors. */
  async catalog(job: Job, site: Site, workspace: Workspace): Promise<Catalog> {
    const { collectors } = this.registry;
    const own = this.naming.get(job)?.collector;
    const inReach = own ? collectors.slice(0, collectors.indexOf(own)) : collectors;
    const offers = await Promise.all(inReach.map((each) => this.offer(job, site, workspace, each)));
    return offers.reduce((catalog, offer) => catalog.with(offer), this.empty);
  }

  /** What one plugin offers, lowest first. */
  offersOf(job: Job, site: Site, workspace: Workspace, plugin: string): Promise<Offer[]> {
    const own = this.registry.collectors.filter((collector) => collector.plugin === plugin);
    return Promise.all(own.map((collector) => this.offer(job, site, workspace, collector)));
  }

  /** Marks the offer that the job is making as one that needs trust. */
  noteTrust(job: Job, request: TrustRequest, granted: boolean): void {
    const naming = this.naming.get(job);
    if (!naming) throw new Error("requireTrust belongs in collect itself");
    naming.trust = { request, granted };
  }

  private async offer(
    job: Job,
    site: Site,
    workspace: Workspace,
    collector: RegisteredCollector,
  ): Promise<Offer> {
    const cell = site.cells.at<Offer>(collector.key);
    try {
      return await this.runner.value(job, cell, this.work(site, workspace, collector, cell));
    } catch (thrown) {
      const failure = toError(thrown);
      const silent = failure instanceof UnreachableError || failure instanceof TimeoutError;
      const fields = silent
        ? this.lastKnown.fields(site, collector.key, messageOf(failure))
        : new Map();
      const basis = new Freshness();
      return { collector, fields, problems: [], failure, edition: ++this.editions, basis };
    }
  }

  private work(
    site: Site,
    workspace: Workspace,
    collector: RegisteredCollector,
    cell: Cell<Offer>,
  ): Work<Offer> {
    const { field, collection } = this.settings.timeouts;
    return {
      kind: "collect",
      label: collector.plugin,
      plugin: collector.plugin,
      subject: site,
      // Fields start once every collector has answered, and one that hangs must leave them time.
      limit: Math.min(field, collection / 2),
      keep: collector.collector.watch === true,
      run: async (job) => {
        const naming: Pick<Offer, "collector" | "trust"> = { collector };
        this.naming.set(job, naming);
        const { fields, problems } = checkFields(await collector.collector.collect(workspace));
        const earlier = cell.result;
        const same = earlier?.value && sameInputs(earlier.inputs, job.inputs);
        const edition = same ? earlier.value.edition : ++this.editions;
        return { collector, trust: naming.trust, fields, problems, edition, basis: job.freshness };
      },
    };
  }
}

/** In any order, since reads that run in parallel finish in any. */
function sameInputs(before: readonly Input[], after: readonly Input[]): boolean {
  const alike = (a: Input, b: Input) => a.kind === b.kind && a.name === b.name && a.seen === b.seen;
  const within = (some: readonly Input[], all: readonly Input[]) =>
    some.every((input) => all.some((other) => alike(input, other)));
  return within(before, after) && within(after, before);
}
