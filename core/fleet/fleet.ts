import type { Json } from "../api/index.js";
import type { Catalog } from "../collection/catalog.js";
import { Collections, type Collection } from "../collection/collections.js";
import { RESERVED_NAMES } from "../collection/definitions.js";
import type { Site } from "../collection/site.js";
import { inject, service } from "../di.js";
import { Cells } from "../engine/cells.js";
import type { Job } from "../engine/job.js";
import { Questions, type QuestionOptions } from "../engine/questions.js";
import { Runner } from "../engine/runner.js";
import { handled } from "../engine/trackers.js";
import { Environment } from "../environment.js";
import { messageOf, NotFoundError } from "../errors.js";
import { LocalMachine } from "../exec/local-machine.js";
import type { Agent, AgentDetail, AgentList, Metadata } from "../shapes.js";
import { Directory } from "./directory.js";
import { toAgent, toAgentDetail, toMetadata } from "./present.js";
import { refuseImpossibleValues, refuseUnknownFields } from "./typos.js";
import { holds, parseWhere, type Term } from "./where.js";

/**
 * A workspace's name or id; or, for the command line alone, a path or either. A path means the
 * workspace around it, or with `exact` that very folder.
 */
export type Target = string | { path: string } | { nameOrPath: string; exact?: boolean };

export interface MetadataQuery extends QuestionOptions {
  /** By default all of them. */
  fields?: readonly string[];
}

export interface ListQuery extends QuestionOptions {
  /** By default those marked `include_in_list`. */
  fields?: readonly string[];
  /** More fields to show where they are offered; none of them has to be. */
  extraFields?: readonly string[];
  where?: string;
  /** Told as each workspace is done. */
  onProgress?(done: number, total: number): void;
}

interface Row {
  agent: Agent;
  catalog: Catalog;
  /** Undefined when a failed or stale value leaves it open. */
  matches: boolean | undefined;
}

/** How many different lists are kept. */
const LISTS = 32;

const everyField = (catalog: Catalog) => catalog.fields.keys();

/**
 * Answers questions about the fleet, for every front door. An answer that nothing has outdated is
 * the very same object as before, so it must not be changed.
 */
@service()
export class Fleet {
  private readonly lists = new Cells(LISTS);

  constructor(
    @inject(Questions) private readonly questions: Questions,
    @inject(Runner) private readonly runner: Runner,
    @inject(Directory) private readonly directory: Directory,
    @inject(Collections) private readonly collections: Collections,
    @inject(Environment) private readonly environment: Environment,
    @inject(LocalMachine) private readonly local: LocalMachine,
  ) {}

  async list(query: ListQuery = {}): Promise<AgentList> {
    const terms = query.where ? parseWhere(query.where) : [];
    const key = JSON.stringify(["row", query.fields, query.extraFields, query.where]);
    // A list that may reuse older answers must not wait behind one that is asking a slow host.
    const cell = this.lists.at<AgentList>(query.asOf === undefined ? key : `${key} as of`);
    return this.questions.ask(query, (root) =>
      this.runner.value(root, cell, {
        kind: "list",
        keep: true,
        run: (job) => this.makeList(job, key, query, terms),
      }),
    );
  }

  metadata(target: Target, query: MetadataQuery = {}): Promise<Metadata> {
    const { fields } = query;
    return this.questions.ask(query, async (job) => {
      const site = await this.resolve(job, target);
      const { metadata, catalog } = await this.runner.value(
        job,
        site.cells.at<{ metadata: Metadata; catalog: Catalog }>(
          JSON.stringify(["metadata", fields]),
        ),
        this.collections.work(site, fields ? () => fields : everyField, (collection) => ({
          metadata: toMetadata(collection),
          catalog: collection.catalog,
        })),
      );
      const missing = fields?.filter((name) => !catalog.fields.has(name)) ?? [];
      if (missing.length > 0) await this.refuseUnknownAnywhere(job, missing, catalog);
      return metadata;
    });
  }

  agent(target: Target, options: QuestionOptions = {}): Promise<AgentDetail> {
    return this.questions.ask(options, async (job) => {
      const site = await this.resolve(job, target);
      const [agent, details] = await Promise.all([
        this.runner.value(
          job,
          site.cells.at<ReturnType<typeof toAgentDetail>>("detail"),
          this.collections.work(site, everyField, toAgentDetail),
        ),
        this.detailsOf(site),
      ]);
      const errors =
        details.error === undefined ? {} : { errors: { ...agent.errors, spec: details.error } };
      return { ...agent, ...errors, workspace_id: details.workspaceId, spec: details.spec };
    });
  }

  async resolve(job: Job, target: Target): Promise<Site> {
    if (typeof target === "string") return this.directory.find(job, target);
    if ("path" in target) return this.directory.around(job, target.path);
    const { nameOrPath, exact } = target;
    const asPath = () => this.directory.around(job, nameOrPath, exact);
    if (/^(\.\.?|~)?\/|^(\.\.?|~)$/.test(nameOrPath)) return asPath();
    try {
      return await this.directory.find(job, nameOrPath);
    } catch (error) {
      if (!(error instanceof NotFoundError)) throw error;
      return asPath().catch(() => Promise.reject(error));
    }
  }

  private async detailsOf({ spec }: Site) {
    const none = { workspaceId: null, spec: null, error: undefined };
    try {
      return { ...none, ...(await spec.details?.()) };
    } catch (error) {
      return { ...none, error: this.environment.redact(messageOf(error)) };
    }
  }

  private async makeList(
    job: Job,
    key: string,
    query: ListQuery,
    terms: Term[],
  ): Promise<AgentList> {
    const sites = await this.directory.list(job);
    const rows = await this.collectRows(job, sites, key, query, terms);
    const catalogs = rows.map(({ catalog }) => catalog);
    refuseUnknownFields([...(query.fields ?? []), ...terms.map(({ field }) => field)], catalogs);
    for (const term of terms) refuseImpossibleValues(term, catalogs);
    const agents = rows.filter(({ matches }) => matches).map(({ agent }) => agent);
    const undetermined = rows.filter(({ matches }) => matches === undefined).length;
    return {
      agents,
      total_count: agents.length,
      ...(terms.length > 0 && { undetermined_count: undetermined }),
    };
  }

  /**
   * Starts local workspaces only as fast as their commands can run. The first then keep the other
   * cores busy while the next are prepared, and few are half done at any time.
   */
  private async collectRows(
    job: Job,
    sites: readonly Site[],
    key: string,
    query: ListQuery,
    terms: Term[],
  ): Promise<Row[]> {
    const rows = new Map<Site, Promise<Row>>();
    let done = 0;
    const finish = (row: Row) => {
      query.onProgress?.(++done, sites.length);
      return row;
    };
    const start = (site: Site) => {
      const row = this.runner.value(job, site.cells.at<Row>(key), this.rowWork(site, query, terms));
      rows.set(site, handled(row.then(finish)));
    };
    const startAll = async () => {
      for (const site of sites) if (site.remote) start(site);
      for (const site of sites) {
        if (site.remote) continue;
        const kept = this.runner.reuse(job, site.cells.at<Row>(key))?.value;
        if (kept) {
          rows.set(site, Promise.resolve(finish(kept)));
        } else {
          start(site);
          await this.local.room();
        }
      }
    };
    // As a `collect`, it tells batches that more workspaces may join.
    await this.runner.once(job, { kind: "collect", keep: true, run: startAll });
    return Promise.all(sites.flatMap((site) => rows.get(site) ?? []));
  }

  private rowWork(site: Site, { fields, extraFields = [] }: ListQuery, terms: Term[]) {
    const shown = (catalog: Catalog) => [
      ...(fields ??
        [...catalog.fields.values()]
          .filter(({ field }) => field.includeInList)
          .map(({ name }) => name)),
      ...extraFields,
    ];
    return this.collections.work(
      site,
      (catalog) => [...shown(catalog), ...terms.map(({ field }) => field)],
      (collection): Row => {
        const { catalog } = collection;
        const agent = toAgent(collection, shown(catalog));
        return {
          agent,
          catalog,
          matches: holds(terms, (name) => valueOf(name, agent, collection)),
        };
      },
    );
  }

  /** One workspace may lack a field that others have. Remote ones are not entered to find out. */
  private async refuseUnknownAnywhere(job: Job, names: string[], own: Catalog): Promise<void> {
    if (!this.directory.entries.every((entry) => entry.local)) return;
    const catalogs = (await this.directory.list(job)).map((site) =>
      this.runner.value(
        job,
        site.cells.at<Catalog>("catalog"),
        this.collections.work(
          site,
          () => [],
          ({ catalog }) => catalog,
        ),
      ),
    );
    refuseUnknownFields(names, [own, ...(await Promise.all(catalogs))]);
  }
}

/** What `where` compares: undefined for a value that failed, is stale, or may have gone unnamed. */
function valueOf(
  name: string,
  agent: Agent,
  { readings, catalog, site }: Collection,
): Json | undefined {
  const reserved = RESERVED_NAMES.find((key) => key === name);
  if (reserved) return agent[reserved];
  const reading = readings.get(name);
  if (reading) return reading.error === undefined ? reading.value : undefined;
  return catalog.incomplete || site.spec.unavailable !== undefined ? undefined : null;
}
